// Keeps the conversation page live. The stream says what changed, and the server draws it.

import { Composer } from "./composer.js";
import { messageDialogs } from "./dialogs.js";
import { keepLive } from "./live.js";
import { Log, showLocalTime } from "./log.js";
import { Outbox } from "./outbox.js";
import { call, chat, fragment, report } from "./requests.js";
import { follow } from "./stream.js";

const TYPING_MILLISECONDS = 3000;
// The width below which a thread covers the room.
const narrow = matchMedia("(max-width: 70rem)");

const find = (selector) => chat.querySelector(selector);
const [roomPane, threadPane, latest, typingLine] = [".chat-room", ".chat-thread", ".chat-latest", ".chat-typing"].map(find);
const room = new Log(roomPane, onArrival);
const thread = threadPane && new Log(threadPane, onArrival);
const logOf = (threadId) => (threadId ? (thread?.query.thread === threadId ? thread : null) : room);
const refreshStatus = keepLive("status/");

// Reading

let positionRead = Number(chat.dataset.positionRead);
let lastReplyRead;

function markRoomRead() {
  const last = room.messages.at(-1)?.dataset;
  const unread = Number(last?.position) > positionRead;
  latest.hidden = !unread || room.atEnd;
  if (!unread) return;
  if (!room.atEnd || document.hidden || roomPane.inert) return room.markNewAfter(positionRead);
  const before = positionRead;
  positionRead = Number(last.position);
  call("PUT", "read-state", { lastSeenId: last.id }).catch(() => (positionRead = before));
}

function markThreadRead() {
  const [threadId, last] = [thread?.query.thread, thread?.messages.at(-1)?.dataset.id];
  if (!threadId || !last || last === lastReplyRead || !thread.atEnd || document.hidden) return;
  lastReplyRead = last;
  const marked = () => {
    room.redraw(threadId);
    refreshStatus();
  };
  call("PUT", `threads/${threadId}/read-state`, { lastSeenId: last }).then(marked, () => (lastReplyRead = null));
}

function markRead() {
  markRoomRead();
  markThreadRead();
}

// A hidden tab has no stream, so what it missed arrives just after it is shown again.
let away = false;

function onArrival() {
  outbox.draw();
  if (away) room.markNewAfter(positionRead);
  away = false;
  markRead();
}

// Writing

let typedAt = 0;

function announceTyping() {
  if (Date.now() - typedAt < TYPING_MILLISECONDS) return;
  typedAt = Date.now();
  call("POST", "typing").catch(() => {});
}

const outbox = new Outbox({
  holderFor: (threadId) => logOf(threadId)?.scroller.querySelector(".chat-outbox"),
  onSent: (threadId) => logOf(threadId).loadNewer(),
  onEdit: (unsent) => (unsent.threadId ? replyComposer : composer)?.takeBack(unsent),
});

function composerIn(pane, log, onTyping) {
  const form = pane?.querySelector(".chat-composer");
  const onSend = (draft) => {
    typedAt = 0;
    outbox.add({ ...draft, threadId: log.query.thread });
    log.scrollToEnd();
  };
  const onEditLast = () => [...log.entries.querySelectorAll("[data-action=edit]")].at(-1)?.click();
  return form && new Composer(form, { onSend, onTyping, onEditLast });
}

const composer = composerIn(roomPane, room, announceTyping);
const replyComposer = composerIn(threadPane, thread, () => {});

const dialogs = messageDialogs({
  onChanged: (id) => room.redraw(id),
  onPosted: () => {
    room.scrollToEnd();
    room.loadNewer();
  },
});

chat.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.dataset.block) return;
  event.preventDefault();
  const { id } = form.closest(".chat-message").dataset;
  const answer = submitter?.name ? submitter.value : form.elements.answer.value;
  const nearest = threadPane?.contains(form) ? replyComposer : composer;
  const error = await call("POST", `messages/${id}/blocks/${form.dataset.block}/responses`, { answer }).then(() => null, (error) => error);
  report(nearest.form, error);
  if (!error) room.redraw(id);
});

// Threads. The open one is in the address, so that Back closes it and a reload keeps it.

const coverRoom = () => (roomPane.inert = narrow.matches && Boolean(thread?.query.thread));

async function showRoot(id) {
  const shown = room.messages.find((message) => message.dataset.id === id)?.cloneNode(true);
  const root = shown ?? (await fragment({ only: id }).catch(() => null))?.firstElementChild;
  if (!root || thread.query.thread !== id) return;
  root.classList.remove("chat-continued");
  showLocalTime(root);
  find(".chat-root").replaceChildren(root);
}

function showThreadInAddress() {
  const id = /^#thread=(\w+)$/.exec(location.hash)?.[1];
  if (!thread || !threadPane.isConnected || id === thread.query.thread) return;
  find(".chat-root").replaceChildren();
  threadPane.hidden = !id;
  thread.show(id ? { thread: id } : {});
  coverRoom();
  onArrival();
  if (!id) return composer?.focus();
  showRoot(id);
  replyComposer?.openDraft(id);
  thread.scroller.focus();
  replyComposer?.focus();
}

function openThread(id) {
  if (thread.query.thread) history.replaceState(history.state, "", `#thread=${id}`);
  else history.pushState({ fromRoom: true }, "", `#thread=${id}`);
  showThreadInAddress();
}

function closeThread() {
  const fromRoom = history.state?.fromRoom;
  // Replaced first, so that a second click does not go back twice.
  history.replaceState(null, "", fromRoom ? location.href : location.pathname);
  if (fromRoom) history.back();
  else showThreadInAddress();
}

const actions = {
  thread: (button, message) => openThread(button.dataset.thread ?? message.dataset.id),
  "close-thread": closeThread,
  poll: () => dialogs.block("poll"),
  question: () => dialogs.block("question"),
  edit: (button, message) => dialogs.edit(message),
  delete: (button, message) => dialogs.delete(message),
  latest: () => room.scrollToEnd(),
};

chat.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  actions[button?.dataset.action]?.(button, button.closest(".chat-message"));
});

// The stream

const typists = new Map();

function setTyping({ principalId, name }, typing) {
  clearTimeout(typists.get(principalId)?.timer);
  typists.delete(principalId);
  if (typing && principalId !== chat.dataset.me) {
    // The stream is the same for every reader, so it cannot give an address in place of a missing name.
    if (name === "Unnamed member") name = "Someone";
    typists.set(principalId, { name, timer: setTimeout(setTyping, TYPING_MILLISECONDS * 1.5, { principalId }, false) });
  }
  const names = [...typists.values()].map((typist) => typist.name);
  const who = names.length > 2 ? "Several people" : names.join(" and ");
  typingLine.textContent = names.length ? `${who} ${names.length > 1 ? "are" : "is"} typing…` : "";
}

// In its own log's turn, so that it follows a load that may have read the message as it was.
const redraw = ({ messageId, threadId }) => (logOf(threadId) ?? room).redraw(messageId);

const handlers = {
  "chat.message": ({ sender, threadId }) => {
    setTyping(sender, false);
    logOf(threadId)?.loadNewer();
    if (threadId) room.redraw(threadId);
  },
  "chat.typing": ({ sender }) => setTyping(sender, true),
  "chat.edited": redraw,
  "chat.deleted": redraw,
  "chat.block-response": redraw,
  "chat.settings": ({ name, purpose }) => {
    for (const heading of document.querySelectorAll("[data-name]")) heading.textContent = name;
    find("[data-purpose]").replaceChildren(purpose ?? "");
    refreshStatus();
  },
};

function showNoAccess() {
  document.querySelector(".chat-here")?.remove();
  document.querySelector(".chat-rail")?.removeAttribute("data-live");
  document.title = "No access";
  chat.replaceChildren(find("[data-gone]").content);
}

for (const log of [room, thread]) log?.scroller.addEventListener("scroll", markRead, { passive: true });
threadPane?.addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && closeThread());
document.addEventListener("visibilitychange", () => (document.hidden ? (away = true) : markRead()));
narrow.addEventListener("change", coverRoom);
addEventListener("popstate", showThreadInAddress);
addEventListener("online", () => outbox.resend());

composer?.openDraft(chat.dataset.room);
composer?.focus();
room.markNewAfter(positionRead);
if (positionRead) room.scrollToNew();
showThreadInAddress();
onArrival();
outbox.resend();
follow(handlers, { onOpen: () => outbox.resend(), onLostAccess: showNoAccess });
