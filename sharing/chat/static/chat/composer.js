// The box in which a message is written.

import { call, randomId, report } from "./requests.js";

const MAX_FILE_BYTES = 25 * 1024 * 1024;
const touchScreen = matchMedia("(pointer: coarse)");

export class Composer {
  #attachments = new Map();
  // A retry of the same message reuses its `clientId`, in case only the answer was lost.
  #attempt = {};
  #sending = Promise.resolve();

  constructor(form, post, onTyping = () => {}) {
    Object.assign(this, { form, post, input: form.elements.text });
    const { input } = this;
    // Kept out of the page, where Unfold's script would take it for one of its own widgets.
    const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || touchScreen.matches) return;
      event.preventDefault();
      form.requestSubmit();
    });
    input.addEventListener("input", () => {
      this.#fit();
      if (input.value) onTyping();
    });
    input.addEventListener("paste", ({ clipboardData }) => clipboardData.getData("text") || this.attach(clipboardData.files));
    form.querySelector("[data-action=attach]").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.attach(picker.files);
      picker.value = "";
    });
    const pane = form.closest(".chat-pane");
    pane.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    pane.addEventListener("drop", (event) => {
      if (event.dataTransfer.files.length) event.preventDefault();
      this.attach(event.dataTransfer.files);
    });
  }

  focus() {
    if (!touchScreen.matches) this.input.focus();
  }

  attach(files) {
    for (const file of files) {
      if (file.size > MAX_FILE_BYTES) report(this.form, new Error(`${file.name} is too large. A file is at most 25 MiB.`));
      else this.#showChip({ file });
    }
  }

  #showChip(attachment) {
    const { name } = attachment.file;
    const chip = Object.assign(document.createElement("button"), { type: "button", textContent: name, ariaLabel: `Remove ${name}` });
    chip.addEventListener("click", () => {
      this.#attachments.delete(chip);
      chip.remove();
    });
    this.#attachments.set(chip, attachment);
    this.form.querySelector(".chat-attachments").append(chip);
  }

  #fit() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  // The box empties at once, so that the next message can be typed, and is refilled on a failure.
  #submit() {
    const text = this.input.value.replace(/^\n+/, "").trimEnd();
    const attachments = [...this.#attachments.values()];
    if (!text && !attachments.length) return;
    const post = this.post();
    this.input.value = "";
    this.#attachments.clear();
    this.form.querySelector(".chat-attachments").replaceChildren();
    this.#fit();
    report(this.form, null);
    this.#sending = this.#sending.then(() => this.#send(post, text, attachments)).catch((error) => {
      this.input.value = [text, this.input.value].filter(Boolean).join("\n");
      attachments.forEach((attachment) => this.#showChip(attachment));
      this.#fit();
      report(this.form, error);
    });
  }

  async #send(post, text, attachments) {
    const parts = text ? [{ kind: "text", text }] : [];
    const status = this.form.querySelector("[role=status]");
    try {
      for (const attachment of attachments) {
        status.textContent = `Uploading ${attachment.file.name}…`;
        const body = new FormData();
        body.append("file", attachment.file);
        attachment.blobId ??= (await call("POST", "blobs", body)).id;
        parts.push({ kind: "file", blobId: attachment.blobId });
      }
    } finally {
      status.textContent = "";
    }
    const content = JSON.stringify(parts);
    if (this.#attempt.content !== content) this.#attempt = { content, clientId: randomId() };
    await post({ parts, clientId: this.#attempt.clientId });
    this.#attempt = {};
  }
}
