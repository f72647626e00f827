// A student's work, in the browser's storage and in a file. Under a cell's key is its text, and
// beside that is a note of when it was typed and how it was marked.

import { saveAs, storageOf } from "./page.js";

export const { read, write, keys } = storageOf("localStorage");
export const keysFrom = (start) => keys().filter((key) => key.startsWith(start));
export const noteOn = (key) => JSON.parse(read(`note ${key}`)) ?? {};
export const hasPassed = (note) => note.verdict === "passed" && !note.isStale;

export function store(key, text, note) {
  const isKept = write(key, text) && write(`note ${key}`, JSON.stringify(note));
  return isKept && write("unsaved", "yes");
}

// Of two versions the newer takes the cell. The other is set aside, under a key that no cell has.
export function merge(key, text, note = {}) {
  const [mine, myNote] = [read(key), noteOn(key)];
  if (mine === null || (mine === text && hasPassed(note))) return store(key, text, note);
  if (mine === text) return true;
  if (!(note.time > (myNote.time ?? 0))) return merge(`${key} *`, text, note);
  return merge(`${key} *`, mine, myNote) && store(key, text, note);
}

export function download(name, content) {
  saveAs(name, JSON.stringify(content));
  return `Saved “${name}”.`;
}

export function save() {
  const work = [...keysFrom("lesson="), ...keysFrom("code=")];
  const progress = work.map((key) => [key, read(key), noteOn(key)]);
  write("unsaved", null);
  return download(`progress ${new Date().toLocaleDateString("sv")}.json`, { progress });
}

export async function load(file) {
  const { progress } = (await new Response(file).json().catch(() => null)) ?? {};
  const isWork = (x) => /^(lesson|code)=/.test(x?.[0]) && typeof x[1] === "string" && x[2];
  if (!(Array.isArray(progress) && progress.every(isWork))) {
    return `“${file.name}” is damaged, or is not from Save my progress. Nothing was changed.`;
  }
  const unsaved = read("unsaved");
  const isLoaded = progress.every((entry) => merge(...entry));
  write("unsaved", unsaved); // as what came from a file is saved already
  return isLoaded
    ? "Loaded. Where two versions differ, the older is kept at the top of its lesson."
    : "This browser's storage is full or switched off, so not all was loaded. Keep the file.";
}
