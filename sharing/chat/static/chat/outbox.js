// Messages on their way. Each is kept in the browser until the server has it, and any conversation page sends it.

import { call, chat, randomId } from "./requests.js";
import { allKept, keep, keepFiles, kept, keptFiles } from "./storage.js";

// An older message waits for Retry, since its writer may no longer want it sent.
const RESEND_MILLISECONDS = 10 * 60 * 1000;

const keyOf = ({ clientId }) => `unsent ${clientId}`;

class Unsent {
  // `stored` is { clientId, room, api, threadId, text, attachments: [{ name, blobId }], writtenAt, held }.
  constructor(stored, files) {
    Object.assign(this, { stored, files: files ?? (stored.attachments.length ? keptFiles(keyOf(stored)) : []) });
    this.node = chat.querySelector("[data-pending]").content.firstElementChild.cloneNode(true);
    this.node.querySelector(".chat-text").textContent = stored.text;
    this.node.querySelector(".chat-pending-files").textContent = stored.attachments.map(({ name }) => name).join(", ");
  }

  // `state` is "waiting", "uploading", "sent" or "failed".
  show(state, words) {
    this.node.dataset.state = this.state = state;
    this.node.querySelector("[role=status]").textContent = words;
  }

  async deliver() {
    const { api, attachments, clientId, text, threadId } = this.stored;
    for (const [place, attachment] of attachments.entries()) {
      if (attachment.blobId) continue;
      const [file, body] = [(await this.files)[place], new FormData()];
      if (!file) throw Object.assign(new Error(`Choose Edit, and attach ${attachment.name} again.`), { status: 400 });
      body.append("file", file);
      this.show("uploading", `Uploading ${attachment.name}…`);
      this.upload = new AbortController();
      attachment.blobId = (await call("POST", "blobs", body, { api, signal: this.upload.signal })).id;
      this.save();
    }
    this.show("waiting", "Sending…");
    const parts = [...(text ? [{ kind: "text", text }] : []), ...attachments.map(({ blobId }) => ({ kind: "file", blobId }))];
    // The `clientId` makes a second try harmless, in case only the answer was lost.
    await call("POST", threadId ? "threads" : "messages", { parts, clientId, ...(threadId && { messageId: threadId }) }, { api });
  }

  save() {
    if (kept(keyOf(this.stored))) keep(keyOf(this.stored), this.stored);
  }

  forget() {
    keep(keyOf(this.stored), null);
    if (this.stored.attachments.length) keepFiles(keyOf(this.stored), []);
  }
}

export class Outbox {
  #unsent = new Map();
  // By room, so that its messages arrive in the order in which they were written.
  #queues = new Map();

  // `holderFor(threadId)` gives the element that shows them, if there is one now.
  constructor({ holderFor, onSent, onEdit }) {
    Object.assign(this, { holderFor, onSent, onEdit });
    for (const stored of allKept("unsent ").sort((one, other) => one.writtenAt - other.writtenAt)) {
      this.#track(new Unsent(stored)).show("failed", "Not sent.");
    }
    // Another tab has sent or discarded one.
    addEventListener("storage", ({ key, newValue }) => {
      for (const unsent of this.#unsent.values()) {
        if (unsent.state === "failed" && !newValue && key?.endsWith(keyOf(unsent.stored))) this.#drop(unsent);
      }
    });
  }

  add({ threadId, text, files }) {
    const { room, api } = chat.dataset;
    const stored = { clientId: randomId(), room, api, threadId, text, attachments: files.map(({ name }) => ({ name })), writtenAt: Date.now() };
    keep(keyOf(stored), stored);
    if (files.length) keepFiles(keyOf(stored), files);
    this.#send(this.#track(new Unsent(stored, files)));
    this.draw();
  }

  // Tries again what the server has not refused, nor the writer cancelled.
  resend() {
    for (const unsent of this.#unsent.values()) {
      const recent = Date.now() - unsent.stored.writtenAt < RESEND_MILLISECONDS;
      if (unsent.state === "failed" && recent && !unsent.stored.held) this.#send(unsent);
    }
  }

  // Puts each in its place, unless the message itself has arrived.
  draw() {
    for (const unsent of this.#unsent.values()) {
      const { clientId, room, threadId } = unsent.stored;
      const holder = room === chat.dataset.room && this.holderFor(threadId);
      if (chat.querySelector(`[data-client-id="${clientId}"]`)) this.#drop(unsent);
      else if (!holder) unsent.node.remove();
      else if (unsent.node.parentElement !== holder) holder.append(unsent.node);
    }
  }

  #track(unsent) {
    const buttons = {
      retry: () => this.#send(unsent),
      cancel: () => unsent.upload.abort(),
      discard: () => this.#drop(unsent),
      edit: async () => {
        this.onEdit({ ...unsent.stored, files: await unsent.files });
        this.#drop(unsent);
      },
    };
    unsent.node.addEventListener("click", ({ target, detail: clicks }) => {
      // The second half of a double click would land on whichever button took the first one's place.
      if (!buttons[target.name] || clicks > 1) return;
      // The button is about to go, and would take the keyboard's focus with it.
      unsent.node.closest(".chat-pane").querySelector(".chat-input")?.focus();
      buttons[target.name]();
    });
    this.#unsent.set(unsent.stored.clientId, unsent);
    return unsent;
  }

  #drop(unsent) {
    unsent.forget();
    unsent.node.remove();
    this.#unsent.delete(unsent.stored.clientId);
  }

  #send(unsent) {
    const { room } = unsent.stored;
    unsent.show("waiting", "Sending…");
    this.#queues.set(room, (this.#queues.get(room) ?? Promise.resolve()).then(() => this.#attempt(unsent)));
  }

  async #attempt(unsent) {
    if (unsent.state !== "waiting") return;
    const { stored } = unsent;
    unsent.upload = null;
    try {
      await unsent.deliver();
    } catch (error) {
      const cancelled = unsent.upload?.signal.aborted;
      stored.held = cancelled || (error.status < 500 && error.status !== 429);
      unsent.save();
      unsent.show("failed", cancelled ? "Not sent." : `Not sent. ${error.message}`);
      // It will be tried again, so those behind it must not overtake it.
      for (const later of stored.held ? [] : this.#unsent.values()) {
        if (later.state === "waiting" && later.stored.room === stored.room) later.show("failed", "Not sent.");
      }
      return;
    }
    unsent.forget();
    unsent.show("sent", "Sent.");
    const inView = stored.room === chat.dataset.room && this.holderFor(stored.threadId);
    // It stays in view until the message itself is drawn, but the next one need not wait for that.
    Promise.resolve(inView && this.onSent(stored.threadId)).then(() => this.#drop(unsent));
  }
}
