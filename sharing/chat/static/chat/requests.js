// Calls the conversation's API, and fetches messages as the server draws them.

export const chat = document.querySelector(".chat");

// Without an end, a dead connection would leave a message pending for ever.
const TIMEOUT_MILLISECONDS = 30_000;

async function checked(request) {
  const response = await request.catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  if (response.ok && !response.redirected) return response;
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? "That did not work. Try again."), { status: response.status });
}

export async function call(method, route, body, { api = chat.dataset.api, signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS) } = {}) {
  const headers = { "X-CSRFToken": chat.dataset.csrf };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const text = await (await checked(fetch(`${api}/${route}`, { method, headers, body, signal }))).text();
  return text ? JSON.parse(text) : null;
}

export async function fragment(query) {
  const holder = document.createElement("template");
  holder.innerHTML = await (await checked(fetch(`messages/?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) }))).text();
  return holder.content.firstElementChild;
}

// `crypto.randomUUID` exists only on https and on loopback.
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function report(form, error) {
  const note = form.querySelector("[role=alert]");
  note.textContent = error?.message ?? "";
  note.hidden = !error;
}
