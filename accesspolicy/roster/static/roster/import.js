// Confirms an import so that a cut line loses nothing, and shows how far it has come.

const POLL_MILLISECONDS = 700;

async function confirmImport(form) {
  const button = form.querySelector("button");
  const status = form.querySelector("[role=status]");
  const body = new FormData(form);
  button.disabled = true;
  status.textContent = "Starting the import.";
  try {
    const response = await fetch(form.action, { method: "POST", body, redirect: "manual" });
    // A preview that has been confirmed leads to its import.
    if (response.type === "opaqueredirect") return location.reload();
    const content = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("content");
    if (response.status >= 500 || !content) throw new Error();
    document.getElementById("content").replaceWith(content);
  } catch {
    status.textContent = "The hub did not answer. Try again: nobody is imported twice.";
    button.disabled = false;
  }
}

async function followProgress(bar) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    const response = await fetch(bar.dataset.follows, { redirect: "manual" }).catch(() => null);
    if (!response || response.status >= 429) continue;
    const state = response.ok ? await response.json().catch(() => ({})) : {};
    if (state.status !== "running") return location.reload();
    bar.value = state.percent;
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-confirms-import]")) return;
  event.preventDefault();
  confirmImport(event.target);
});

// Unfold listens to every file input, and fails on one that is not its own widget.
document.addEventListener("change", (event) => event.target.matches(".wb-file") && event.stopPropagation(), true);

document.querySelectorAll("[data-follows]").forEach(followProgress);
