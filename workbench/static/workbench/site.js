// Small behaviours that any page can ask for with a data attribute.

async function copy(button) {
  const input = button.previousElementSibling;
  const label = button.lastElementChild;
  input.select();
  // The clipboard API exists only on https and on loopback.
  if (navigator.clipboard) await navigator.clipboard.writeText(input.value);
  else document.execCommand("copy");
  label.textContent = "Copied";
  setTimeout(() => (label.textContent = "Copy"), 2000);
}

function expand(button) {
  const branch = button.parentElement.nextElementSibling;
  branch.hidden = !branch.hidden;
  button.setAttribute("aria-expanded", !branch.hidden);
}

// data-when="role=one" shows a field only while another field has that value.
function showDependentFields() {
  for (const input of document.querySelectorAll("[data-when]")) {
    const [name, value] = input.dataset.when.split("=");
    const field = input.closest(".wb-field");
    field.hidden = input.form.elements[name].value !== value && !field.querySelector(".wb-error");
  }
}

function previewIcon(form) {
  const avatar = form?.querySelector("#icon-preview .wb-avatar");
  if (!avatar) return;
  const { monogram, color } = form.elements;
  avatar.textContent = monogram.value.trim() || monogram.placeholder;
  avatar.className = `wb-avatar wb-large wb-${color.value}`;
}

function closeDropdowns(except) {
  for (const dropdown of document.querySelectorAll(".wb-dropdown[open]")) {
    if (!dropdown.contains(except)) dropdown.open = false;
  }
}

document.addEventListener("click", ({ target }) => {
  closeDropdowns(target);
  const button = target.closest("button");
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-expands]")) expand(button);
});

document.addEventListener("keydown", ({ key }) => key === "Escape" && closeDropdowns(null));

document.addEventListener("input", ({ target }) => {
  showDependentFields();
  previewIcon(target.form);
  if (target.matches("[data-submits]")) target.form.submit();
});

for (const field of document.querySelectorAll("[data-zone]")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;

const switcher = document.getElementById("switcher");
switcher?.addEventListener("toggle", () => switcher.open && switcher.querySelector("input").focus());

// The server acts once however often a form is sent, so after a long wait the button may be tried again.
const BUSY_MILLISECONDS = 15000;

function setBusy(button, busy) {
  // `disabled` would take away the focus, and leave the button's own value out of the form.
  button.ariaBusy = button.ariaDisabled = busy ? "true" : null;
}

// On the window, so that a page's own script has had its turn.
window.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.querySelector("[aria-busy=true]")) return event.preventDefault();
  const button = event.submitter ?? form.querySelector("button");
  if (!button) return;
  setBusy(button, true);
  setTimeout(() => setBusy(button, false), BUSY_MILLISECONDS);
});

// Conversations keep drafts and unsent messages in the browser, where its next user must not find them.
document.addEventListener("submit", ({ target }) => {
  if (!target.getAttribute("action")?.endsWith("/logout/")) return;
  for (const key of Object.keys(localStorage)) if (key.startsWith("chat ")) localStorage.removeItem(key);
  indexedDB.deleteDatabase("chat");
});

// Back can bring a page from the browser's memory, as it was left.
window.addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("button[aria-busy=true]")) setBusy(button, false);
});

showDependentFields();

// A form that comes back starts at its first mistake, which on a phone may be far down.
const mistake = document.querySelector("form [aria-invalid=true]");
if (mistake) {
  for (let details = mistake.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
  mistake.focus();
}
