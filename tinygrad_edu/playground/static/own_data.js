// The reader's own rows, drawn or pasted. After each drawing, #net gets the event "drawn".

import { showPoints } from "./pad.js";
import { keep, recall, setOptions } from "./page.js";
import { python } from "./python.js";

export const KINDS = ["drawn", "pasted"];
const form = document.querySelector("#net form").elements;
let chosenTarget = ""; // unless the reader has chosen a column, it is the last

// An address has been opened. `given` has its fields.
export function open(given) {
  for (const name of KINDS) {
    form[name].value =
      (form.data.value === name && given.rows) || (recall("sessionStorage", name) ?? "");
  }
  chosenTarget = given.target ?? recall("sessionStorage", "target") ?? "";
  showPoints();
}

// What Python gets beside the other settings. It goes into a link only if the reader agrees.
export const fields = () => [
  ["target", form.data.value === "pasted" ? chosenTarget : ""],
  ["rows", form[form.data.value].value],
];

// Before each new run.
export async function prepare() {
  for (const name of KINDS) keep("sessionStorage", name, form[name].value);
  keep("sessionStorage", "target", chosenTarget);
  if (form.data.value !== "pasted") return;
  const { names = [] } = await python.ask("net", "columns", { rows: form.pasted.value });
  setOptions(form.target, names, names.includes(chosenTarget) ? chosenTarget : names.at(-1));
}

form.target.addEventListener("input", () => {
  chosenTarget = form.target.value;
});
