// The Expression tab. Python sends a new walk for each change, and the explorer shows it.

import { built, changed, setOptions } from "./page.js";
import { latest, python } from "./python.js";

const OPTIONS = ["held-fixed", "with-respect-to", "learning-rate"]; // no name has a hyphen

const section = document.querySelector("#expression");
const find = (selector) => section.querySelector(selector);
const { text, rate, descend, example } = find("form").elements;
const wrt = find("#wrt");
const values = new Map(); // as typed. A name that is edited away keeps its value, should it return.
const fixed = new Set();
const rows = new Map(); // of the variables that are in use
let stepsWanted = 0;
let opened = 0; // counts the fresh starts, as a reply may be for an earlier one

export function open(fields) {
  const [[, given] = [], ...rest] = fields;
  const { first } = built;
  const option = (name) => rest.filter(([key]) => key === name).map(([, value]) => value);
  forgetVariables();
  text.value = given || first.text;
  rate.value = option("learning-rate")[0] ?? "0.01";
  setOptions(wrt, [option("with-respect-to")[0] ?? ""]);
  for (const { name, value, fixed: isFixed } of given ? [] : first.variables) {
    values.set(name, value);
    if (isFixed) fixed.add(name);
  }
  for (const [name, value] of rest) values.set(name, value);
  for (const name of option("held-fixed")) fixed.add(name);

  Object.assign(find(".player input"), { value: 0 }).dispatchEvent(new Event("input"));
  // The page comes with the first example's walk. Any other must wait for Python.
  if (!given && opened === 1) show(first);
  else section.classList.add("stale");
  update();
}

function forgetVariables() {
  values.clear();
  fixed.clear();
  showVariables([]);
  find(".result").textContent = "";
  opened++;
  stepsWanted = 0;
}

export function address() {
  const names = [...(rows.size ? rows : values).keys()].filter((name) => !OPTIONS.includes(name));
  return [
    ["expression", text.value],
    ...names.map((name) => [name, values.get(name)]),
    ...names.filter((name) => fixed.has(name)).map((name) => ["held-fixed", name]),
    ...(wrt.selectedIndex > 0 ? [["with-respect-to", wrt.value]] : []),
    ["learning-rate", rate.value],
  ];
}

const update = latest(async () => {
  const state = () => ({ text: text.value, values: Object.fromEntries(values), fixed: [...fixed] });
  const askedFor = opened;
  let step = {};
  for (; stepsWanted > 0 && !step.error; stepsWanted--) {
    step = await python.ask("expression", "descend", { ...state(), rate: rate.value });
    if (askedFor !== opened) return;
    for (const [name, value] of Object.entries(step.values ?? {})) {
      values.set(name, value);
      rows.get(name)?.fill();
    }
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
  const sent = document.createElement("template");
  sent.innerHTML = walk;
  const detail = JSON.parse(sent.content.querySelector("script").textContent);
  const focused = document.activeElement; // a quiz would take the focus from what is being typed
  find(".walk").dispatchEvent(new CustomEvent("renew", { detail }));
  focused.focus({ preventScroll: true });
}

// Rows that stay are left in place, or a slider would be lost in the middle of a drag.
function showVariables(variables) {
  const names = variables.map(({ name }) => name);
  if (JSON.stringify(names) !== JSON.stringify([...rows.keys()])) {
    rows.clear();
    for (const { name, value } of variables) {
      if (!values.has(name)) values.set(name, value);
      rows.set(name, rowFor(name));
    }
    find(".variables").replaceChildren(...[...rows.values()].map((row) => row.element));
  }
  for (const { name, gradient } of variables) {
    rows.get(name).element.querySelector(".slope").textContent = gradient;
  }
}

function rowFor(name) {
  const element = find(":scope > template").content.firstElementChild.cloneNode(true);
  const [typed, isFixed, slider] = element.querySelectorAll("input");
  const placeSlider = () => {
    const number = Number(typed.value.trim() || Number.NaN);
    element.classList.toggle("list", typed.value.startsWith("["));
    slider.hidden = !Number.isFinite(number);
    if (slider.hidden) return;
    const reach = 5 * 10 ** Math.max(0, Math.ceil(Math.log10(Math.abs(number) / 4)));
    Object.assign(slider, { min: -reach, max: reach, step: reach / 500, value: number });
  };
  const fill = () => {
    typed.value = values.get(name);
    placeSlider();
  };
  element.querySelector("b").textContent = name;
  slider.setAttribute("aria-label", `Drag ${name}`);
  isFixed.setAttribute("aria-label", `${name} is fixed`);
  isFixed.checked = fixed.has(name);
  element.addEventListener("input", ({ target }) => {
    if (target === slider) typed.value = slider.value;
    if (target === typed) placeSlider();
    values.set(name, typed.value);
    fixed[isFixed.checked ? "add" : "delete"](name);
    update();
  });
  fill();
  return { element, fill };
}

// What is typed over a whole formula is a new one, whose names owe nothing to the old one's.
text.addEventListener("beforeinput", () => {
  const kept = text.value.slice(0, text.selectionStart) + text.value.slice(text.selectionEnd);
  if (!/\p{L}/u.test(kept.replace(/^[^=<>!]*=(?!=)/, ""))) forgetVariables();
});
text.addEventListener("input", () => {
  example.value = "";
  update();
});
text.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
wrt.addEventListener("change", update);
rate.addEventListener("input", changed);
descend.addEventListener("click", () => {
  stepsWanted++;
  update();
});
