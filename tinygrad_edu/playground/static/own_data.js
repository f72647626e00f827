// The reader's own rows, drawn or pasted, and the answer that they give.

import { showPoints } from "./pad.js";
import { make, partsOf, setOptions, storageOf } from "./page.js";
import { latest, python } from "./python.js";

export const KINDS = ["drawn", "pasted"];
const { find, all, on, onPress } = partsOf("#net");
const form = find("form").elements;
// Each kind has a pile of tables, with the one in use on top. A link's goes on top, and spoils none.
const newPile = () => [{ target: "", answers: "", rows: "" }];
const storage = storageOf("sessionStorage");
const piles = JSON.parse(storage.read("tables")) ?? { drawn: newPile(), pasted: newPile() };
let shownBoxes = "";

// An address has been opened, with these fields.
export function open({ rows, target = "", answers = "" }) {
  const pile = piles[form.data.value];
  const others = pile?.filter((table) => table.rows && table.rows !== rows);
  if (pile && rows) pile.splice(0, pile.length, { target, answers, rows }, ...others);
  let remark = "This link has no data in it. Its sender can tick “Put my data in the link”.";
  if (others?.length) remark = "This address has no data in it, so here are your last rows.";
  if (rows) remark = others?.length ? "These rows came in the link. Yours are kept." : "";
  fill(pile ? remark : "");
}

function fill(remark) {
  for (const kind of KINDS) form[kind].value = piles[kind][0].rows;
  showPoints();
  save(remark);
}

function save(remark) {
  storage.write("tables", JSON.stringify(piles));
  form.earlier.hidden = !piles[form.data.value]?.[1];
  find(".whose").textContent = remark;
}

// What Python gets beside the other settings. It goes into a link only if the reader agrees.
export const fields = () => Object.entries(piles[form.data.value][0]);

// Before each new run.
export async function prepare() {
  const isPasted = form.data.value === "pasted";
  const reply = isPasted ? await python.ask("pasted", "controls", piles.pasted[0]) : {};
  const { names = [], target, buttons = [], boxes = [] } = reply;
  setOptions(form.target, names, target);
  find(".choices").replaceChildren(...buttons.map(buttonFor));
  find(".choices").hidden = !buttons.length;
  find(".answer").hidden = !boxes.length;
  if (shownBoxes !== JSON.stringify(boxes)) find(".case").replaceChildren(...boxes.map(boxFor));
  shownBoxes = JSON.stringify(boxes);
}

const restart = () => find("form").dispatchEvent(new Event("input"));

function buttonFor([textContent, answers]) {
  const onclick = () => {
    piles.pasted[0].answers = answers;
    form.target.focus(); // as this button is about to go
    restart();
  };
  return make("button", { type: "button", textContent, onclick });
}

function boxFor({ label, levels, value }) {
  const box = make("label", { textContent: label });
  if (levels) setOptions(box.appendChild(make("select")), levels);
  else box.append(make("input", { type: "number", step: "any", value, placeholder: value }));
  return box;
}

// A number for each input. Each word of a menu but its first is an input of 0 or 1.
export const newCase = () =>
  all(".case :is(input, option + option)").map((part) =>
    Number(part.selected ?? (part.value || part.placeholder)),
  );

export const showAnswer = latest(async () => {
  if (find(".answer").hidden) return;
  const { fit, prediction } = await python.ask("net", "answer", { case: newCase() });
  find(".formula").textContent = fit ?? "";
  find(".prediction").textContent = prediction ?? "";
});

on(".case", "input", (event) => {
  event.stopPropagation(); // a new case is no new setting, and training goes on
  showAnswer();
});
on("form", "input", ({ target }) => {
  if (target === form.target) piles.pasted[0].target = target.value;
  // An answer was about certain cells, so it does not outlast them.
  if (KINDS.includes(target.name)) {
    Object.assign(piles[target.name][0], { rows: target.value, answers: "" });
  }
  save("");
});
onPress("earlier", () => {
  piles[form.data.value].push(piles[form.data.value].shift());
  fill("");
  restart();
});
