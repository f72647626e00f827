// The Net tab. Python trains for a moment, says what has changed, and is asked again.

import * as own from "./own_data.js";
import { changed, format, offer, parse, partsOf, setOptions } from "./page.js";
import { latest, python } from "./python.js";

const DEFAULTS = parse(
  "net=8, 8&data=moons&activation=tanh&optimizer=Adam&rate=0.03&seed=0&standardise=yes" +
    "&noise=0&held-out=20&extra=&batch=&l1=&l2=&view=weights",
);
const FRAME = 50; // the least time that one is on show, in milliseconds
const STAGE = 1600; // the same, for a step of a point's way through the net

const { section, find, all, on, onPress } = partsOf("#net");
const form = find("form").elements;
const { play, step } = find(".transport").elements;
const examples = find("[name=example]");
const wanted = { start: false, steps: 0 };
let playing = false;
let epoch = 0;
let journey = null; // the timer that moves a point on

function read(name) {
  const fields = all(`[name=${name}]`);
  if (!fields[0].matches("[type=radio], [type=checkbox]")) return fields[0].value;
  const ticked = fields.filter((field) => field.checked).map((field) => field.value);
  return ticked.join(",") || (name === "extra" ? "" : "no");
}

// False if the control has no such value. Capitals and the order of a list do not matter.
function write(name, value) {
  const parts = (text) => text.toLowerCase().replaceAll(" ", "").split(",").sort();
  for (const field of all(`input[name=${name}], [name=${name}] option`)) {
    if (field.matches("[type=text], [type=range]")) field.value = value;
    else field.checked = field.selected = parts(value).includes(field.value.toLowerCase());
  }
  return `${parts(read(name))}` === `${parts(value)}`;
}

export function open(fields) {
  const { rows, target, answers, ...given } = Object.fromEntries(fields);
  for (const [name, usual] of DEFAULTS) {
    if (name in given && write(name, given[name])) delete given[name];
    else write(name, usual);
  }
  if (examples.value !== format(fields)) examples.value = "";
  // After a link, Play is the next stop for the Tab key.
  if (!document.activeElement.closest("#net, nav")) find(".top").focus({ preventScroll: true });
  own.open({ rows, target, answers });
  restart();
  setPlaying(false);
  const unknown = Object.entries(given).map((field) => field.join("="));
  const warning = `This page has no ${unknown.join(" or ")}, so that part of the link is left out.`;
  find(".warning").textContent = unknown.length ? warning : "";
}

export const address = () => DEFAULTS.map(([name]) => [name, read(name)]);
export const hasOwnData = () => own.KINDS.includes(form.data.value);
export const link = (withData) => [...address(), ...(withData && hasOwnData() ? own.fields() : [])];
export const leave = () => setPlaying(false);

function restart() {
  for (const output of all(".pair output")) output.value = `${output.nextSibling.value}%`;
  form.noise.disabled = hasOwnData();
  find(".warning").textContent = "";
  Object.assign(wanted, { start: true, steps: 0 });
  redraw();
}

function redraw() {
  const chosen = [read("data"), read("view")];
  for (const part of all("[data-for]")) part.hidden = !chosen.includes(part.dataset.for);
  clearInterval(journey);
  changed();
  work();
}

function setPlaying(now) {
  playing = now;
  play.textContent = playing ? "Pause" : "Play";
  work();
}

const work = latest(async () => {
  if (wanted.start) await start();
  if (find(".transport").disabled) return;
  // Much happens early on, so the first frames have few epochs each.
  const epochs = playing ? 1 + Math.floor(epoch / 16) : Math.min(1, wanted.steps);
  wanted.steps = Math.max(0, wanted.steps - 1);
  const pause = new Promise((resolve) => setTimeout(resolve, playing ? FRAME : 0));
  const point = Math.max(1, Math.min(Math.round(find("#point").value), find("#point").max)) - 1;
  const stage = find("#stage").valueAsNumber;
  const reply = await python.ask("net", "frame", { epochs, view: read("view"), point, stage });
  if (failed(reply)) return;
  show(reply);
  if (reply.diverged && playing && !wanted.start) setPlaying(false);
  await derive(point);
  if (find(".epoch").classList.toggle("looking", reply.due && !wanted.start)) {
    advise(await python.ask("net", "examine"));
    find(".epoch").classList.remove("looking");
  }
  await pause;
  if (playing || wanted.steps) work();
});

function failed({ error }) {
  find(".error").textContent = error ?? "";
  find(".transport").disabled = form.script.disabled = section.classList.toggle("stale", !!error);
  if (error) setPlaying(false);
  return error;
}

async function start() {
  wanted.start = false;
  await own.prepare();
  const reply = await python.ask("net", "start", { settings: Object.fromEntries(link(true)) });
  find(".about").textContent = reply.about ?? "";
  find(".goal span").textContent = reply.task ?? "";
  find(".goal b").textContent = examples.selectedOptions[0].dataset.watch ?? "";
  find(".epoch").textContent = "";
  if (failed(reply)) return;
  const focused = document.activeElement.id;
  find(".wiring").innerHTML = reply.wiring;
  document.getElementById(focused)?.focus();
  find(".classes").innerHTML = reply.key;
  const [points, inputs] = reply.shape;
  for (const box of form.extra) box.disabled = inputs > 2 || (inputs < 2 && /x2/.test(box.value));
  Object.assign(find("#point"), { max: points, value: Math.min(find("#point").value, points) });
  find("#stage").max = 2 * all(".layer").length;
  const name = (part) => part.getAttribute("name") ?? `the bias of ${part.ariaLabel}`;
  const options = all(".wires [id]").map((part) => [part.id, name(part)]);
  setOptions(find("#weight"), options, find("#weight").value);
  advise({ html: "If training goes wrong, the cause and a remedy appear here." });
  epoch = 0;
}

function show(reply) {
  epoch = reply.epoch;
  play.disabled = step.disabled = reply.diverged;
  find(".epoch").textContent = `${reply.diverged ? "Diverged at epoch" : "Epoch"} ${epoch}`;
  for (const [selector, attribute, values] of reply.changes) {
    all(selector).forEach((part, i) => {
      if (attribute === "html") part.innerHTML = values[i];
      else part.setAttribute(attribute, values[i]);
    });
  }
  paint(all(".square canvas"), reply.maps);
  paint(all(".diagram canvas"), reply.shading);
  own.showAnswer();
}

// The pixels of these canvases lie end to end.
function paint(canvases, pixels) {
  const bytes = Uint8ClampedArray.from(atob(pixels), (byte) => byte.charCodeAt(0));
  canvases.forEach((canvas, i) => {
    const image = new ImageData(canvas.width, canvas.height);
    image.data.set(bytes.subarray(i * image.data.length, (i + 1) * image.data.length));
    canvas.getContext("2d").putImageData(image, 0, 0);
  });
}

// With no `html`, what was said before still holds.
function advise({ html, button, changes, error }) {
  if (failed({ error }) || !html) return;
  const [, words, remedy] = find(".diagnosis").children;
  words.innerHTML = html;
  Object.assign(remedy, { hidden: !button, textContent: button });
  remedy.onclick = () => {
    for (const change of Object.entries(changes)) write(...change);
    edited();
    setPlaying(true);
    play.disabled = false;
    play.focus();
  };
}

async function derive(point) {
  const weight = find("#weight").value;
  const reply = playing ? {} : await python.ask("net", "derive", { weight, point });
  find(".derivation p").textContent = reply.error ?? reply.gist ?? "Pause, to see the working.";
  find(".derivation pre").textContent = reply.text ?? "";
}

function choose(id) {
  find("#weight").value = id;
  for (const part of all(".weight")) part.classList.toggle("chosen", part.id === id);
  work();
}

function edited() {
  examples.value = "";
  restart();
}

function setLayers(change) {
  const sizes = change(form.net.value.match(/\d+/g) ?? []);
  form.net.value = sizes.filter(Number).join(", ");
  edited();
}

// The point goes forward and back by itself, until the reader takes the slider.
function follow() {
  write("view", "point");
  find("#stage").value = 0;
  redraw();
  journey = setInterval(() => {
    find("#stage").stepUp();
    if (find("#stage").value === find("#stage").max) clearInterval(journey);
    work();
  }, STAGE);
  setPlaying(false);
}

on("form", "input", ({ target }) => target.name === "pen" || edited());
onPress("more", () => setLayers((sizes) => [...sizes, sizes.at(-1) ?? 4]));
onPress("fewer", () => setLayers((sizes) => sizes.slice(0, -1)));
on(".top", "change", ({ target }) => setPlaying(!!target.value)); // main.js has opened the example
onPress("play", () => setPlaying(!playing));
on(".views", "input", ({ target }) => (target.value === "point" ? follow() : redraw()));
on(".journey", "input", redraw);
on("#weight", "input", () => choose(find("#weight").value));
on(".wiring", "click", ({ target }) => {
  const { id } = target.closest("[id]");
  const [, layer, by] = id.match(/^n(\d+)_(.*)/) ?? [];
  if (by) setLayers((sizes) => sizes.with(layer, Number(sizes[layer]) + Number(by)));
  if (/^[wb]/.test(id)) choose(id);
  if (id[0] !== "w") return;
  setPlaying(false);
  find(".derivation p").scrollIntoView({ block: "nearest" });
});
on(".the-fit .diagram", "click", async ({ currentTarget, x, y }) => {
  if (find(".transport").disabled) return;
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  const place = { across: (x - left) / width, down: (y - top) / height };
  find("#point").value = (await python.ask("net", "nearest", place)).point + 1;
  follow();
});
onPress("reset", () => {
  restart();
  setPlaying(false);
});
onPress("step", () => {
  wanted.steps += 1;
  setPlaying(false);
});
onPress("script", async () => {
  setPlaying(false);
  const { text, error } = await python.ask("net", "script", { case: own.newCase() });
  const remark =
    "Run this on your computer, or in the Course tab’s page for your own code, and it trains the same net.";
  offer("As Python", remark, () => text ?? error, { rows: 24 });
});
