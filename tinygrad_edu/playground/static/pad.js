// Drawing points. They become the rows of a table, which is then read as if it had been pasted.

import { partsOf } from "./page.js";

const HEADER = "x1\tx2\tclass";
const CLASSES = ["A", "B", "C"];
const APART = 0.08; // the points that a drag leaves
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const { section: pad, find, all } = partsOf(".pad");
const { drawn, pen, clear } = pad.closest("form").elements;
let cursor = [0, 0];

export function showPoints() {
  const points = drawn.value.split("\n").map((line) => line.split("\t"));
  all("path").forEach((path, i) => {
    const mine = points.filter((point) => point[2] === CLASSES[i]);
    path.setAttribute("d", mine.map(([x, y]) => `M${Number(x)} ${-y}h0`).join(""));
  });
}

function write(table) {
  drawn.value = table;
  showPoints();
  drawn.dispatchEvent(new Event("input", { bubbles: true }));
}

function moveTo(point) {
  cursor = point.map((x) => Math.max(-1, Math.min(1, x)));
  find("circle").setAttribute("transform", `translate(${cursor[0]} ${-cursor[1]})`);
}

function addPoint() {
  write(`${drawn.value || HEADER}\n${[...cursor.map((x) => x.toFixed(2)), pen.value].join("\t")}`);
}

function follow(event) {
  const { x, y } = new DOMPoint(event.x, event.y).matrixTransform(pad.getScreenCTM().inverse());
  const isNew = event.type === "pointerdown" || Math.hypot(x - cursor[0], y + cursor[1]) > APART;
  if (event.buttons !== 1 || !isNew) return;
  moveTo([x, -y]);
  addPoint();
}

pad.addEventListener("pointerdown", follow);
pad.addEventListener("pointermove", follow);
pad.addEventListener("keydown", (event) => {
  if (event.key in MOVES) moveTo(cursor.map((x, axis) => x + 0.1 * MOVES[event.key][axis]));
  else if (event.key === "Enter" || event.key === " ") addPoint();
  else return;
  event.preventDefault();
});
clear.addEventListener("click", () => write(""));
