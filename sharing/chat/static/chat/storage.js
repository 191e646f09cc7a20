// Keeps drafts and unsent messages in the browser, apart for each person. Files are too large for localStorage.
// site.js empties both stores on signing out.

import { chat } from "./requests.js";

const prefix = `chat ${chat.dataset.person} `;

export function keep(key, value) {
  try {
    if (value) localStorage.setItem(prefix + key, JSON.stringify(value));
    else localStorage.removeItem(prefix + key);
  } catch {
    // The storage is full. The page still works, and only forgets on leaving.
  }
}

export const kept = (key) => JSON.parse(localStorage.getItem(prefix + key));

export const allKept = (start) => Object.keys(localStorage).filter((key) => key.startsWith(prefix + start)).map((key) => kept(key.slice(prefix.length)));

const settled = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

let database;

async function withFiles(use) {
  database ??= settled(Object.assign(indexedDB.open("chat"), { onupgradeneeded: ({ target }) => target.result.createObjectStore("files") }));
  return settled(use((await database).transaction("files", "readwrite").objectStore("files")));
}

export const keepFiles = (key, files) => withFiles((store) => (files.length ? store.put(files, prefix + key) : store.delete(prefix + key))).catch(() => {});
export const keptFiles = async (key) => (await withFiles((store) => store.get(prefix + key)).catch(() => null)) ?? [];
