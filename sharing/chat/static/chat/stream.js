// Follows the room's stream, and resumes it after any break.

import { call, chat } from "./requests.js";

const RECONNECT_MILLISECONDS = 1000;

export function follow(handlers, { onOpen, onLostAccess }) {
  const offline = chat.querySelector("[data-offline]");
  let lastEventId = chat.dataset.lastEvent;
  let source, reconnection, lost;

  function disconnect() {
    clearTimeout(reconnection);
    source?.close();
  }

  async function recover() {
    disconnect();
    reconnection = setTimeout(connect, RECONNECT_MILLISECONDS * (1 + Math.random()));
    // A closed stream does not say why, so ask.
    const error = await call("GET", "read-state").then(() => null, (error) => error);
    offline.hidden = !error;
    if (lost || ![401, 403, 404].includes(error?.status)) return;
    lost = true;
    disconnect();
    onLostAccess();
  }

  function connect() {
    disconnect();
    // A browser allows only six connections to a host, so a hidden tab gives up its own and resumes later.
    if (lost || document.hidden) return;
    source = new EventSource(`${chat.dataset.api}/stream?lastEventId=${lastEventId}`);
    source.onerror = recover;
    source.onopen = () => {
      offline.hidden = true;
      onOpen();
    };
    for (const [kind, handle] of Object.entries(handlers)) {
      source.addEventListener(kind, (event) => {
        lastEventId = event.lastEventId || lastEventId;
        handle(JSON.parse(event.data));
      });
    }
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}
