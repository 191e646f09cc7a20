// The dialogs that post a poll or a question, and that edit or delete a message.

import { sendsOnEnter } from "./composer.js";
import { call, chat, randomId, report } from "./requests.js";

// `act` is given the form's fields. The dialog stays open, with what was typed, until that has worked.
function dialogFor(name, act) {
  const dialog = chat.querySelector(`[data-dialog=${name}]`);
  const form = dialog.querySelector("form");
  const submit = form.querySelector("button");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    try {
      await act(form.elements, { ...dialog.dataset });
      dialog.close();
      form.reset();
    } catch (error) {
      report(form, error);
      // They may have closed it while waiting.
      if (!dialog.open) dialog.showModal();
    }
    submit.ariaBusy = null;
  });
  form.querySelector("[data-action=cancel]").addEventListener("click", () => dialog.close());
  // A message's buttons are hidden while the dialog has the focus, so the browser cannot give it back to one.
  dialog.addEventListener("close", () => {
    const lost = document.activeElement === document.body || dialog.contains(document.activeElement);
    if (lost) chat.querySelector(`.chat-message[data-id="${dialog.dataset.id}"]`)?.focus();
  });
  return Object.assign(dialog, {
    ask(about) {
      Object.assign(dialog.dataset, about);
      report(form, null);
      dialog.showModal();
    },
  });
}

const textOf = (message) => [...message.querySelectorAll(".chat-text")].map((part) => part.textContent).join("\n");
const wording = ({ type, question, options }) => JSON.stringify([type, question, options]);

export function messageDialogs({ onPosted, onChanged }) {
  let clientId;

  const blocks = dialogFor("block", async (fields, { type }) => {
    const block = { kind: "block", id: type, type, question: fields.question.value.trim() };
    if (!block.question) throw new Error("Write a question.");
    if (type === "poll") {
      block.options = [...new Set(fields.options.value.split("\n").map((line) => line.trim()).filter(Boolean))];
      if (block.options.length < 2 || block.options.length > 20) throw new Error("A poll needs from 2 to 20 different options.");
      if (block.options.some((option) => [...option].length > 200)) throw new Error("An option is at most 200 characters.");
    }
    const post = () => call("POST", "messages", { parts: [block], clientId });
    const posted = await post();
    // An earlier try arrived, though its answer did not, and this one corrects it.
    if (wording(posted.parts[0] ?? {}) !== wording(block)) {
      await call("DELETE", `messages/${posted.id}`);
      clientId = randomId();
      await post();
    }
    onPosted();
  });

  const editing = dialogFor("edit", async (fields, { id }) => {
    if (!fields.text.value.trim()) throw new Error("Write something, or delete the message.");
    await call("PATCH", `messages/${id}`, { text: fields.text.value.trimEnd() });
    onChanged(id);
  });
  const editor = editing.querySelector("textarea");
  sendsOnEnter(editor);

  const deleting = dialogFor("delete", async (fields, { id }) => {
    await call("DELETE", `messages/${id}`);
    onChanged(id);
  });

  return {
    block(type) {
      // A dialog opened anew makes another block. Only a change within it corrects the one before.
      clientId = randomId();
      blocks.ask({ type });
    },
    edit(message) {
      editor.value = textOf(message);
      editing.ask({ id: message.dataset.id });
    },
    delete(message) {
      const others = [...message.querySelectorAll("legend, .chat-file strong, .chat-image img")];
      const words = [textOf(message), ...others.map((part) => part.alt ?? part.textContent)];
      deleting.querySelector("blockquote").textContent = words.filter(Boolean).join("\n");
      deleting.ask({ id: message.dataset.id });
      deleting.addEventListener("close", () => deleting.querySelector("blockquote").replaceChildren(), { once: true });
    },
  };
}
