// Shows how far an import has come, and saves its result as a file.

const POLL_MILLISECONDS = 500;

async function followProgress(url, bar, isRunning) {
  while (isRunning()) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    const response = await fetch(url).catch(() => null);
    const { percent } = response?.ok ? await response.json() : {};
    if (percent) bar.value = percent;
  }
}

// Posts by script, since some browsers stop a page's requests once it starts to navigate.
async function runImport(form) {
  const panel = form.querySelector(".wb-import-progress");
  const button = form.querySelector("button");
  const warn = (event) => event.preventDefault();
  let running = true;
  button.disabled = true;
  panel.hidden = false;
  addEventListener("beforeunload", warn);
  followProgress(form.dataset.progress, panel.querySelector("progress"), () => running);
  try {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const content = page.getElementById("content");
    if (!response.ok || !content) throw new Error(`The hub answered with status ${response.status}.`);
    document.title = page.title;
    document.getElementById("content").replaceWith(content);
    // The upload is gone, so reloading its address would find nothing.
    if (content.querySelector("[data-shown-once]")) history.replaceState(null, "", "../");
  } catch (error) {
    panel.querySelector("progress").hidden = true;
    panel.querySelector("p").textContent =
      `The import did not finish here. ${error.message} Upload the file again to see who is still missing.`;
  } finally {
    running = false;
    removeEventListener("beforeunload", warn);
  }
}

async function save(button) {
  const packed = new Blob([Uint8Array.from(atob(button.dataset.saves), (char) => char.charCodeAt(0))]);
  const unpacked = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([unpacked], { type: "text/csv" }));
  link.download = button.dataset.filename;
  link.click();
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-progress]")) return;
  event.preventDefault();
  runImport(event.target);
});

// Unfold listens to every file input, and fails on one that is not its own widget.
document.addEventListener("change", (event) => event.target.matches(".wb-file") && event.stopPropagation(), true);

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-saves]");
  if (button) save(button);
});
