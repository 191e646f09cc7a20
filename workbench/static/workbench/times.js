// The server writes times in UTC. This shows them in the reader's own zone.

const readersTime = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

function localizeTimes() {
  for (const time of document.querySelectorAll("time[title]")) time.title = readersTime.format(new Date(time.dateTime));
  for (const time of document.querySelectorAll("time[data-exact]")) time.textContent = readersTime.format(new Date(time.dateTime));
}

// A field takes UTC, so that what it saves does not depend on the browser. A line under it translates.
function translateField(input) {
  if (!input.nextElementSibling?.matches("output")) input.insertAdjacentHTML("afterend", '<output class="wb-help"></output>');
  const moment = new Date(`${input.value}Z`);
  const output = input.nextElementSibling;
  output.hidden = Number.isNaN(+moment) || moment.getTimezoneOffset() === 0;
  output.textContent = output.hidden ? "" : `That is ${readersTime.format(moment)} where you are.`;
}

for (const input of document.querySelectorAll('[type="datetime-local"]')) {
  translateField(input);
  input.addEventListener("input", () => translateField(input));
}
document.addEventListener("htmx:afterSettle", localizeTimes);
localizeTimes();
