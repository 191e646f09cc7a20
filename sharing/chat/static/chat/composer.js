// The box in which a message is written.

import { report } from "./requests.js";
import { keep, keepFiles, kept, keptFiles } from "./storage.js";

const MAX_FILE_BYTES = 25 * 1024 * 1024;
const MAX_PARTS = 20;
const touchScreen = matchMedia("(pointer: coarse)");

export function sendsOnEnter(input) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || touchScreen.matches) return;
    event.preventDefault();
    input.form.requestSubmit();
  });
}

export class Composer {
  #files = [];
  #draftKey;

  constructor(form, { onSend, onTyping, onEditLast }) {
    Object.assign(this, { form, onSend, input: form.elements.text });
    const { input } = this;
    // Kept out of the page, where Unfold's script would take it for one of its own widgets.
    const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    sendsOnEnter(input);
    input.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowUp" || input.value) return;
      event.preventDefault();
      onEditLast();
    });
    input.addEventListener("input", () => {
      this.#saveText();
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

  // Shows the draft of a room or a thread, by its id, and keeps what is typed from now on as that draft.
  async openDraft(id) {
    const [key, first] = [`draft ${id}`, !this.#draftKey];
    this.#draftKey = key;
    // On a slow line, someone may have begun to type before this script arrived.
    this.#setText([kept(key), first && this.input.value].filter(Boolean).join("\n"));
    this.#showFiles([]);
    report(this.form, null);
    const files = await keptFiles(key);
    if (key === this.#draftKey && !this.#files.length) this.#showFiles(files);
  }

  // Puts an unsent message back in the box.
  takeBack({ text, files }) {
    this.#setText([text, this.input.value].filter(Boolean).join("\n"));
    this.attach(files);
  }

  attach(files) {
    for (const file of files) {
      if (file.size > MAX_FILE_BYTES) report(this.form, new Error(`${file.name} is too large. A file is at most 25 MiB.`));
      else this.#setFiles([...this.#files, file]);
    }
  }

  #fit() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  #showFiles(files) {
    this.#files = files;
    const chips = files.map((file) => {
      const chip = Object.assign(document.createElement("button"), { type: "button", textContent: file.name, ariaLabel: `Remove ${file.name}` });
      chip.addEventListener("click", () => {
        this.#setFiles(this.#files.filter((other) => other !== file));
        this.focus();
      });
      return chip;
    });
    this.form.querySelector(".chat-attachments").replaceChildren(...chips);
  }

  #setFiles(files) {
    this.#showFiles(files);
    keepFiles(this.#draftKey, files);
  }

  #setText(text) {
    this.input.value = text;
    this.#saveText();
  }

  #saveText() {
    keep(this.#draftKey, this.input.value);
    this.#fit();
  }

  // The box empties at once, so that the next message can be typed.
  #submit() {
    const [text, files] = [this.input.value.replace(/^\n+/, "").trimEnd(), this.#files];
    if (!text && !files.length) return;
    const most = MAX_PARTS - (text ? 1 : 0);
    if (files.length > most) return report(this.form, new Error(`Send at most ${most} files in this message.`));
    report(this.form, null);
    this.onSend({ text, files });
    this.#setText("");
    if (files.length) this.#setFiles([]);
  }
}
