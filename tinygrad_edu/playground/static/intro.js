// The first screen. It only draws: each number and each step comes from intro.py.

import { partsOf } from "./page.js";
import { latest, python } from "./python.js";

const GLIDE = 350; // how long the line takes over a step, in milliseconds

const { section, find, all, on } = partsOf("#intro");
const handles = all("input");
const said = find(".action p");
const ends = () => handles.map((handle) => handle.valueAsNumber);
// The line as it is, and after each step to come. The page is built with the first few, so the
// button works before Python has started. After a drag there are none until Python replies.
let states = JSON.parse(find("script").textContent);
let stepsWanted = 0;

export const address = () => [];

function draw(kilograms = ends()) {
  const [left, right] = handles.map((handle, i) => {
    handle.value = kilograms[i];
    return (100 * (handle.max - kilograms[i])) / (handle.max - handle.min);
  });
  find(".fit").setAttribute("y1", `${left}%`);
  for (const line of all(".fit, .miss")) {
    const along = line.x2.baseVal.valueInSpecifiedUnits / 100;
    line.setAttribute("y2", `${left + (right - left) * along}%`);
  }
}

function show({ texts, fits }, words) {
  for (const place of all("[data-shows]")) place.textContent = texts[place.dataset.shows];
  section.className = fits ? "fits" : "";
  const done =
    "The line fits: both gradients are small, so steps hardly move it. Drag an end away, and try again.";
  said.textContent = fits ? done : words;
}

async function glide(from, to) {
  const isStill = matchMedia("(prefers-reduced-motion)").matches;
  for (let part = 0, start = performance.now(); part < 1 && states.length; ) {
    await new Promise(requestAnimationFrame);
    part = isStill ? 1 : Math.min(1, (performance.now() - start) / GLIDE);
    if (states.length) draw(from.map((end, i) => end + (to[i] - end) * part));
  }
}

const work = latest(async () => {
  if (states.length < 1 + stepsWanted) {
    const asked = ends();
    const reply = await python.ask("intro", "descend", { ends: asked, steps: stepsWanted });
    if (reply.error) return;
    show(reply[0], `With this line, the loss is ${reply[0].texts.loss}.`);
    if (String(asked) === String(ends())) states = reply;
  }
  const [before, after] = [states[0], states[stepsWanted]];
  if (!stepsWanted || !after) return;
  states = states.slice(stepsWanted);
  stepsWanted = 0;
  show(after, `The loss fell from ${before.texts.loss} to ${after.texts.loss}. Press again.`);
  await glide(before.ends, after.ends);
});

on("button", "click", () => {
  stepsWanted++;
  work();
});
on(".diagram", "input", () => {
  states = [];
  section.className = "stale";
  if (document.querySelector("#status").textContent) said.textContent = "Waiting for Python…";
  draw();
  work();
});
const [first] = states;
draw(first.ends);
show(first, `The loss, the mean of the squared errors, is ${first.texts.loss}. Press to lower it.`);
