// Keeps the parts of a page that are marked `data-live` as the server would now draw them.

const POLL_MILLISECONDS = 4000;
const TIMEOUT_MILLISECONDS = 30_000;

function update(part, fresh) {
  if (!fresh || fresh.innerHTML === part.innerHTML) return;
  const address = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceChildren(...fresh.childNodes);
  if (address) part.querySelector(`[href="${address}"]`)?.focus({ preventScroll: true });
}

// Polls while the page is visible. Returns a function that asks at once.
export function keepLive(url) {
  let timer, asking, askAgain;

  async function refresh() {
    clearTimeout(timer);
    askAgain = asking;
    if (asking || document.hidden || !document.querySelector("[data-live]")) return;
    asking = true;
    try {
      const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of document.querySelectorAll("[data-live]")) update(part, page.querySelector(`[data-live="${part.dataset.live}"]`));
    } catch {
      // The next poll tries again.
    }
    asking = false;
    timer = setTimeout(refresh, askAgain ? 0 : POLL_MILLISECONDS);
  }

  timer = setTimeout(refresh, POLL_MILLISECONDS);
  document.addEventListener("visibilitychange", refresh);
  return refresh;
}
