// A scrolling list of messages: the room's, or a thread's.

import { fragment } from "./requests.js";

const RUN_MILLISECONDS = 5 * 60 * 1000;
const RETRY_MILLISECONDS = 2000;

const sentAt = (message) => new Date(message.querySelector("time").dateTime);

function dayName(date) {
  const yesterday = new Date();
  yesterday.setDate(yesterday.getDate() - 1);
  if (date.toDateString() === new Date().toDateString()) return "Today";
  if (date.toDateString() === yesterday.toDateString()) return "Yesterday";
  return date.toLocaleDateString([], { dateStyle: "full" });
}

function divider(text, extraClass = "") {
  return Object.assign(document.createElement("div"), { className: `chat-divider ${extraClass}`, textContent: text });
}

export function showLocalTime(message) {
  const time = message.querySelector("time");
  time.textContent = sentAt(message).toLocaleTimeString([], { timeStyle: "short" });
  time.title = sentAt(message).toLocaleString();
}

export class Log {
  // Narrows requests to one thread. It is replaced, never changed, so that a late answer can tell that it is stale.
  query = {};
  #updates = Promise.resolve();
  #queued = false;
  #newLine = divider("New", "chat-new");
  #newAfter = Infinity;

  constructor(pane, onArrival = () => {}) {
    this.scroller = pane.querySelector(".chat-log");
    this.entries = pane.querySelector(".chat-entries");
    this.onArrival = onArrival;
    this.#decorate(this.messages);
    this.scroller.addEventListener("keydown", (event) => this.#moveFocus(event));
    const earlier = pane.querySelector("[data-action=earlier]");
    earlier.addEventListener("click", () => this.loadEarlier());
    new IntersectionObserver(([seen]) => seen.isIntersecting && this.loadEarlier()).observe(earlier);
  }

  get messages() {
    return [...this.entries.querySelectorAll(".chat-message")];
  }

  get atEnd() {
    return this.scroller.scrollTop > -60;
  }

  scrollToEnd() {
    this.scroller.scrollTop = 0;
  }

  // Draws the "New" line above the first message of someone else's after this position.
  markNewAfter(position) {
    const first = this.messages.find(({ dataset }) => Number(dataset.position) > position && !("mine" in dataset));
    if (!first) return;
    this.#newAfter = position;
    if (first.previousElementSibling !== this.#newLine) first.before(this.#newLine);
    first.classList.remove("chat-continued");
  }

  scrollToNew() {
    const above = this.#newLine.isConnected && this.#newLine.getBoundingClientRect().top < this.scroller.getBoundingClientRect().top;
    if (above) this.#newLine.scrollIntoView();
  }

  // The arrow keys move between messages, so that Tab need not pass through the buttons of every one.
  #moveFocus(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || event.target.matches("input")) return;
    const messages = [...this.scroller.querySelectorAll(".chat-message")];
    const place = messages.indexOf(event.target.closest(".chat-message"));
    const next = place < 0 ? messages.at(-1) : messages[place + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }

  // Dividers and runs depend on the reader's time zone, so the server cannot draw them.
  #decorate(messages, previous) {
    for (const message of messages) {
      showLocalTime(message);
      const newDay = !previous || sentAt(previous).toDateString() !== sentAt(message).toDateString();
      if (newDay && !this.query.thread) message.before(divider(dayName(sentAt(message))));
      const sameSender = previous?.dataset.sender === message.dataset.sender;
      message.classList.toggle("chat-continued", !newDay && sameSender && sentAt(message) - sentAt(previous) < RUN_MILLISECONDS);
      previous = message;
    }
  }

  // One at a time, so that no message is added twice or out of order.
  #inTurn(update) {
    const retry = (error) => this.entries.isConnected && !(error.status < 500) && setTimeout(() => this.#inTurn(update), RETRY_MILLISECONDS);
    return (this.#updates = this.#updates.then(update).catch(retry));
  }

  show(query) {
    this.query = query;
    this.entries.replaceChildren();
    this.entries.removeAttribute("data-more");
    return this.loadNewer();
  }

  loadNewer() {
    if (this.#queued) return this.#updates;
    this.#queued = true;
    return this.#inTurn(async () => {
      this.#queued = false;
      if (this.scroller.closest("[hidden]")) return;
      const [query, last] = [this.query, this.messages.at(-1)];
      const page = await fragment(last ? { ...query, after: last.dataset.number } : query);
      if (query !== this.query) return;
      const [arrived, wasAtEnd, more] = [[...page.children], this.atEnd, page.hasAttribute("data-more")];
      this.entries.append(...arrived);
      this.#decorate(arrived, last);
      if (wasAtEnd) this.scrollToEnd();
      if (!last) this.entries.toggleAttribute("data-more", more);
      else if (more) this.loadNewer();
      if (arrived.length) this.onArrival();
    });
  }

  loadEarlier() {
    return this.#inTurn(async () => {
      if (!this.entries.hasAttribute("data-more")) return;
      const [query, first] = [this.query, this.messages[0]];
      const page = await fragment({ ...query, before: first.dataset.number });
      if (query !== this.query) return;
      const earlier = [...page.children];
      this.entries.querySelector(".chat-divider:first-child:not(.chat-new)")?.remove();
      this.entries.prepend(...earlier);
      this.entries.toggleAttribute("data-more", page.hasAttribute("data-more"));
      this.#decorate([...earlier, first]);
      this.markNewAfter(this.#newAfter);
    });
  }

  // Draws a message again wherever it is shown, after a vote, a reply, an edit or its deletion.
  redraw(id) {
    return this.#inTurn(async () => {
      const shown = () => document.querySelectorAll(`.chat-message[data-id="${id}"] .chat-body`);
      if (!shown().length) return;
      const fresh = (await fragment({ only: id })).firstElementChild;
      showLocalTime(fresh);
      for (const body of shown()) {
        const replacement = fresh.querySelector(".chat-body").cloneNode(true);
        const controls = (within) => [...within.querySelectorAll("input, button")];
        const old = controls(body);
        const focused = old.indexOf(document.activeElement);
        // Someone else's answer must not wipe one that is half typed.
        controls(replacement).forEach((control, place) => {
          if (control.matches("input") && old[place]?.matches("input") && old[place].value !== old[place].defaultValue) control.value = old[place].value;
        });
        // The message takes the focus first, since its buttons show only while it has it.
        if (focused >= 0) body.parentElement.focus({ preventScroll: true });
        body.replaceWith(replacement);
        controls(replacement)[focused]?.focus({ preventScroll: true });
      }
    });
  }
}
