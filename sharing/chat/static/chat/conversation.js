// Keeps the conversation page live. The stream says what changed, and the server draws it.

import { Composer } from "./composer.js";
import { Log, showLocalTime } from "./log.js";
import { call, chat, randomId, report } from "./requests.js";

const TYPING_MILLISECONDS = 3000;
const RECONNECT_MILLISECONDS = 1000;

const find = (selector) => chat.querySelector(selector);
const [roomPane, threadPane, dialog, latest] = [".chat-room", ".chat-thread", "dialog", ".chat-latest"].map(find);
const [typingLine, offline] = [".chat-typing", "[data-offline]"].map(find);
const room = new Log(roomPane, markRead);
const thread = threadPane && new Log(threadPane);

// Reading

let lastSeen = chat.dataset.lastSeen;

function markRead() {
  const last = room.messages.at(-1)?.dataset.id;
  const unseen = Boolean(last) && last !== lastSeen;
  latest.hidden = !unseen || room.atEnd;
  if (!unseen || !room.atEnd || document.hidden) return;
  lastSeen = last;
  call("PUT", "read-state", { lastSeenId: last }).catch(() => (lastSeen = ""));
}

const seenAt = room.messages.findIndex((message) => message.dataset.id === lastSeen);
const firstUnread = seenAt >= 0 && room.messages.slice(seenAt + 1).find((message) => !("mine" in message.dataset));
if (firstUnread) room.markNewFrom(firstUnread);
room.scroller.addEventListener("scroll", markRead, { passive: true });

// Writing

let typedAt = 0;

function announceTyping() {
  if (Date.now() - typedAt < TYPING_MILLISECONDS) return;
  typedAt = Date.now();
  call("POST", "typing").catch(() => {});
}

async function postToRoom(draft) {
  await call("POST", "messages", draft);
  typedAt = 0;
  room.scrollToEnd();
  room.loadNewer();
}

const postToThread = (messageId) => async (draft) => {
  await call("POST", "threads", { ...draft, messageId });
  thread.scrollToEnd();
  thread.loadNewer();
};

function composerIn(pane, ...options) {
  const form = pane?.querySelector(".chat-composer");
  return form && new Composer(form, ...options);
}

const composer = composerIn(roomPane, () => postToRoom, announceTyping);
const replyComposer = composerIn(threadPane, () => postToThread(thread.query.thread));
composer?.focus();

function openThread(message) {
  const root = message.cloneNode(true);
  root.classList.remove("chat-continued");
  showLocalTime(root);
  find(".chat-root").replaceChildren(root);
  threadPane.hidden = false;
  thread.show({ thread: message.dataset.id });
  replyComposer?.focus();
}

function openBlockDialog(type) {
  Object.assign(dialog.dataset, { type, clientId: randomId() });
  report(dialog, null);
  dialog.showModal();
}

async function postBlock(form) {
  const { type, clientId } = dialog.dataset;
  const block = { kind: "block", id: type, type, question: form.elements.question.value.trim() };
  if (type === "poll") {
    block.options = [...new Set(form.elements.options.value.split("\n").map((line) => line.trim()).filter(Boolean))];
    if (block.options.length < 2) throw new Error("A poll needs at least two options.");
  }
  await postToRoom({ parts: [block], clientId });
  form.reset();
  dialog.close();
}

async function respond(form, submitter) {
  const { id } = form.closest(".chat-message").dataset;
  const answer = submitter?.name ? submitter.value : form.elements.answer.value;
  await call("POST", `messages/${id}/blocks/${form.dataset.block}/responses`, { answer });
  room.redraw(id);
}

const actions = {
  thread: (button) => openThread(button.closest(".chat-message")),
  "close-thread": () => {
    threadPane.hidden = true;
    composer?.focus();
  },
  poll: () => openBlockDialog("poll"),
  question: () => openBlockDialog("question"),
  cancel: () => dialog.close(),
  latest: () => room.scrollToEnd(),
};

chat.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  actions[button?.dataset.action]?.(button);
});

chat.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (dialog.contains(form)) postBlock(form).catch((error) => report(form, error));
  else if (form.dataset.block) respond(form, event.submitter).catch((error) => report(composer.form, error));
});

// The stream

const typists = new Map();

function setTyping({ principalId, name }, typing) {
  clearTimeout(typists.get(principalId)?.timer);
  typists.delete(principalId);
  if (typing && principalId !== chat.dataset.me) {
    typists.set(principalId, { name, timer: setTimeout(setTyping, TYPING_MILLISECONDS * 1.5, { principalId }, false) });
  }
  const names = [...typists.values()].map((typist) => typist.name);
  const who = names.length > 2 ? "Several people" : names.join(" and ");
  typingLine.textContent = names.length ? `${who} ${names.length > 1 ? "are" : "is"} typing…` : "";
}

const handlers = {
  "chat.message": ({ sender, threadId }) => {
    setTyping(sender, false);
    if (!threadId) return room.loadNewer();
    room.redraw(threadId);
    if (thread.query.thread === threadId) thread.loadNewer();
  },
  "chat.typing": ({ sender }) => setTyping(sender, true),
  "chat.block-response": ({ messageId }) => room.redraw(messageId),
  "chat.settings": ({ name, purpose }) => {
    for (const heading of document.querySelectorAll("[data-name], .chat-here .wb-grow")) heading.textContent = name;
    find("[data-purpose]")?.replaceChildren(purpose ?? "");
  },
};

let lastEventId = chat.dataset.lastEvent;
let source, reconnection;
let gone = false;

function goDark() {
  gone = true;
  disconnect();
  document.querySelector(".chat-here")?.remove();
  document.title = "No access · Workbench";
  chat.replaceChildren(find("[data-gone]").content);
}

function disconnect() {
  clearTimeout(reconnection);
  source?.close();
}

function connect() {
  disconnect();
  // A browser allows only six connections to a host, so a hidden tab gives up its own and resumes later.
  if (gone || document.hidden) return;
  source = new EventSource(`${chat.dataset.api}/stream?lastEventId=${lastEventId}`);
  source.onopen = () => (offline.hidden = true);
  source.onerror = async () => {
    disconnect();
    reconnection = setTimeout(connect, RECONNECT_MILLISECONDS * (1 + Math.random()));
    // A closed stream does not say why, so ask.
    const error = await call("GET", "read-state").then(() => null, (error) => error);
    if ([401, 403, 404].includes(error?.status)) goDark();
    else offline.hidden = !error;
  };
  for (const [kind, handle] of Object.entries(handlers)) {
    source.addEventListener(kind, (event) => {
      lastEventId = event.lastEventId || lastEventId;
      handle(JSON.parse(event.data));
    });
  }
}

function resume() {
  connect();
  markRead();
}

document.addEventListener("visibilitychange", resume);
resume();
