// The Expression tab. Python sends a new walk for each change, and the explorer shows it.

import { built, changed, make, partsOf, setOptions } from "./page.js";
import { latest, python } from "./python.js";

const OPTIONS = ["held-fixed", "with-respect-to", "learning-rate"]; // no name has a hyphen

const { section, find, on, onPress } = partsOf("#expression");
const { text, rate, example } = find("form").elements;
const wrt = find("#wrt");
const rows = new Map(); // A name that is edited away keeps its row, should it return.
let inUse = []; // the names whose rows are on show
let stepsWanted = 0;
let opened = 0; // counts the fresh starts, as a reply may be for an earlier one

export function open(fields) {
  const [[, given] = [], ...rest] = fields;
  const options = Object.fromEntries(rest);
  forgetVariables();
  text.value = given || built.first.text;
  rate.value = options["learning-rate"] ?? "0.01";
  setOptions(wrt, [options["with-respect-to"] ?? ""]);
  if (!given) showVariables(built.first.variables);
  for (const [name, value] of rest) {
    if (name === "held-fixed") rowFor({ name: value }).isFixed.checked = true;
    else if (!OPTIONS.includes(name)) rowFor({ name }).fill(value);
  }

  Object.assign(find(".player input"), { value: 0 }).dispatchEvent(new Event("input"));
  // The page comes with the first example's walk. Any other must wait for Python.
  if (!given && opened === 1) show(built.first);
  else section.classList.add("stale");
  update();
}

function forgetVariables() {
  rows.clear();
  showVariables([]);
  find(".result").textContent = "";
  opened++;
  stepsWanted = 0;
}

function state(names = [...rows.keys()]) {
  const values = Object.fromEntries(names.map((name) => [name, rows.get(name).typed.value]));
  const fixed = names.filter((name) => rows.get(name).isFixed.checked);
  return { text: text.value, values, fixed };
}

export function address() {
  const { values, fixed } = inUse.length ? state(inUse) : state();
  return [
    ["expression", text.value],
    ...Object.entries(values).filter(([name]) => !OPTIONS.includes(name)),
    ...fixed.map((name) => ["held-fixed", name]),
    ...(wrt.selectedIndex > 0 ? [["with-respect-to", wrt.value]] : []),
    ["learning-rate", rate.value],
  ];
}

const update = latest(async () => {
  const askedFor = opened;
  let step = {};
  for (; stepsWanted > 0 && !step.error; stepsWanted--) {
    step = await python.ask("expression", "descend", { ...state(), rate: rate.value });
    if (askedFor !== opened) return;
    for (const [name, value] of Object.entries(step.values ?? {})) rowFor({ name }).fill(value);
  }
  stepsWanted = step.error ? 0 : stepsWanted;
  const reply = await python.ask("expression", "show", { ...state(), wrt: wrt.value });
  if (askedFor !== opened) return;
  show(reply);
  find(".error").textContent = reply.error ?? step.error ?? "";
  changed();
});

function show(reply) {
  section.classList.toggle("stale", "error" in reply);
  if (reply.variables) showVariables(reply.variables);
  if (reply.error) return;
  find(".result").textContent = reply.result;
  find(".read").textContent = reply.read;
  find(".derivation pre").textContent = reply.derivation;
  find(".derivation").hidden = !reply.wrt;
  const learned = reply.variables.filter((variable) => !variable.fixed).map(({ name }) => name);
  setOptions(wrt, learned, reply.wrt);
  if (reply.walk) renew(reply.walk);
  // At the start and the end, show the whole graph, unless it would be too small to read.
  const [stage, canvas] = [find(".stage"), find(".canvas")];
  const fits = ["offsetWidth", "offsetHeight"].every((side) => stage[side] > 0.55 * canvas[side]);
  if (fits && ["Start", "Done"].includes(find(".walk").dataset.phase)) {
    stage.dispatchEvent(new CustomEvent("look", { detail: [] }));
  }
}

function renew(walk) {
  const sent = make("template", { innerHTML: walk }).content;
  const detail = JSON.parse(sent.querySelector("script").textContent);
  const focused = document.activeElement; // a quiz would take the focus from what is being typed
  find(".walk").dispatchEvent(new CustomEvent("renew", { detail }));
  focused.focus({ preventScroll: true });
}

// Rows that stay are left in place, or a slider would be lost in the middle of a drag.
function showVariables(variables) {
  const names = variables.map(({ name }) => name);
  const elements = variables.map((variable) => rowFor(variable).element);
  if (names.join("\n") !== inUse.join("\n")) find(".variables").replaceChildren(...elements);
  for (const { name, gradient } of variables) rows.get(name).slope.textContent = gradient;
  inUse = names;
}

// The value and `fixed` are only for a name that has no row yet.
function rowFor({ name, value = "1", fixed = false }) {
  if (rows.has(name)) return rows.get(name);
  const element = find(":scope > template").content.firstElementChild.cloneNode(true);
  const [label, typed, isFixed, slider, slope] = element.querySelectorAll("b, input");
  const placeSlider = () => {
    const number = Number(typed.value.trim() || Number.NaN);
    element.classList.toggle("list", typed.value.startsWith("["));
    slider.hidden = !Number.isFinite(number);
    if (slider.hidden) return;
    const reach = 5 * 10 ** Math.max(0, Math.ceil(Math.log10(Math.abs(number) / 4)));
    Object.assign(slider, { min: -reach, max: reach, step: reach / 500, value: number });
  };
  const fill = (written) => {
    typed.value = written;
    placeSlider();
  };
  label.textContent = name;
  slider.ariaLabel = `Drag ${name}`;
  Object.assign(isFixed, { ariaLabel: `${name} is fixed`, checked: fixed });
  element.addEventListener("input", ({ target }) => {
    if (target === slider) typed.value = slider.value;
    if (target === typed) placeSlider();
    update();
  });
  fill(value);
  return rows.set(name, { element, typed, isFixed, slope, fill }).get(name);
}

// What is typed over a whole formula is a new one, whose names owe nothing to the old one's.
on("textarea", "beforeinput", () => {
  const kept = text.value.slice(0, text.selectionStart) + text.value.slice(text.selectionEnd);
  if (!/\p{L}/u.test(kept.replace(/^[^=<>!]*=(?!=)/, ""))) forgetVariables();
});
on("textarea", "input", () => {
  example.value = "";
  update();
});
on("textarea", "keydown", (event) => event.key === "Enter" && event.preventDefault());
on("#wrt", "change", update);
on("[name=rate]", "input", changed);
onPress("descend", () => {
  stepsWanted++;
  update();
});
