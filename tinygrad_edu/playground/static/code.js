// The Code tab. Its code may come from anyone's link, so it has a Python of its own, and nothing
// that this Python sends is ever taken as part of the page.

import { built, changed, format, keep, recall, setOptions } from "./page.js";
import { Python } from "./python.js";

const OWN = {
  name: "own",
  title: "Your own code",
  cells: [
    `import tinygrad_edu as tg

w, x = tg.Value(2), tg.Value(3)
y = tg.tanh(w * x - 5)
y.backward()
print(w.grad, x.grad)

tg.draw(y)`,
  ],
};
const lessons = [...built.lessons, OWN];

const section = document.querySelector("#code");
const find = (selector) => section.querySelector(selector);
const say = (words) => {
  find(".toolbar .remark").textContent = words;
};
let python = null;
let opened = []; // the address of what is open. Edits are kept under it, so a link spoils none.
let lesson = OWN;
let cells = [];
let running = false;

// `lesson=NAME` opens a lesson, and `3=...` replaces its third cell. `code=...` is one cell.
export function open(fields) {
  const [[kind, value] = ["lesson", lessons[0].name], ...rest] = fields;
  const replaced = new Map(kind === "code" ? [["1", value]] : rest);
  lesson = (kind === "lesson" && lessons.find(({ name }) => name === value)) || OWN;
  opened = replaced.size ? fields : [["lesson", lesson.name]];
  if (!python || running || cells.some((cell) => cell.wasStarted)) restartPython();

  const options = lessons.map(({ name, title }) => [name, title]);
  if (replaced.size)
    options.unshift(["", `From a link: ${lesson === OWN ? "code" : lesson.title}`]);
  setOptions(find("select"), options, replaced.size ? "" : lesson.name);
  find(".warning").hidden = !replaced.size;
  find(".cells").replaceChildren();
  cells = [];
  for (const part of lesson.cells) {
    if (part.html) find(".cells").insertAdjacentHTML("beforeend", part.html);
    else cells.push(new Cell(part, replaced.get(String(cells.length + 1)) ?? part));
  }
  find("article").scrollTop = 0;
  const isMissing = kind === "lesson" && value !== lesson.name;
  say(isMissing ? `This playground has no lesson “${value}”.` : "");
}

export const address = () => opened;

export function link() {
  if (lesson === OWN) return [["code", cells[0].editor.getValue()]];
  const edited = cells.filter((cell) => cell.editor.getValue() !== cell.original);
  return [
    ["lesson", lesson.name],
    ...edited.map((cell) => [String(cell.number), cell.editor.getValue()]),
  ];
}

// A cell's key holds its text as release 0.2.0 spelled it, so that edits made then are still found.
const RESPELLED = [
  ["dloss/d", "∂loss/∂"],
  ["odds times {", "odds × {"],
  ["of 5*(w*x + 1)", "of 5·(w·x + 1)"],
  ['"   p - y', '"   p − y'],
  ["2, x^3 has", "2, x³ has"],
  ["} +/- {", "} ± {"],
];
const asFirstSpelled = (text) => RESPELLED.reduce((old, pair) => old.replaceAll(...pair), text);

class Cell {
  constructor(original, given) {
    this.original = original;
    this.given = given;
    this.number = cells.length + 1;
    this.wasStarted = this.hasRun = false;
    // By its text and not its number, so that an edit finds its cell in a later edition too.
    const twins = cells.filter((cell) => cell.original === original).length;
    const key = `${format(opened)} ${twins} ${lesson === OWN ? "" : asFirstSpelled(original)}`;

    const element = find("template").content.firstElementChild.cloneNode(true);
    find(".cells").append(element);
    this.element = element;
    this.output = element.querySelector(".printed");
    element.querySelector("button").addEventListener("click", () => runUpTo(this));
    this.editor = globalThis.CodeMirror(element.querySelector(".editor"), {
      value: recall("localStorage", key) ?? given,
      indentUnit: 4,
      lineNumbers: true,
      lineWrapping: true,
      viewportMargin: Number.POSITIVE_INFINITY,
      screenReaderLabel: `Cell ${this.number}. Escape leaves it.`,
      extraKeys: {
        "Shift-Enter": () => void runUpTo(this),
        "Ctrl-Enter": () => void runUpTo(this),
        Tab: "indentMore",
        "Shift-Tab": "indentLess",
        Esc: () => element.querySelector("button").focus(),
      },
    });
    this.editor.on("change", () => {
      const text = this.editor.getValue();
      this.hasRun = false;
      if (!keep("localStorage", key, text === given ? null : text)) {
        say("This browser will not keep your edits. Copy them, or make a link, before you leave.");
      }
    });
  }

  async run() {
    this.output.replaceChildren();
    this.element.classList.add("running");
    this.wasStarted = this.hasRun = true;
    const options = { source: this.editor.getValue(), name: `cell ${this.number}` };
    const reply = await python.ask("code", "run", options, (...sent) => this.print(...sent));
    this.element.classList.remove("running");
    if (reply.error) {
      this.print("error", String(reply.error));
      restartPython(); // the student's own errors are printed, so this one has killed it
    }
    if (reply.stopped) this.print("remark", "Stopped. Your code is as you left it.");
    const wentWell = !(reply.failed || reply.error || reply.stopped);
    this.hasRun &&= wentWell;
    return wentWell;
  }

  // An image runs no script, and a sandboxed frame cannot reach the page that holds it.
  print(kind, text) {
    const add = (name, properties) =>
      this.output.appendChild(Object.assign(document.createElement(name), properties));
    if (kind === "svg") {
      const src = `data:image/svg+xml,${encodeURIComponent(text.toWellFormed())}`;
      add("img", { src, className: "picture", alt: `The picture from cell ${this.number}` });
    } else if (kind === "html") {
      add("iframe", { sandbox: "allow-scripts", srcdoc: text, title: "Explorer" });
    } else {
      const className = kind === "error" || kind === "remark" ? kind : "text";
      const last = this.output.lastElementChild;
      const lines = last?.className === className ? last : add("pre", { className });
      lines.append(text);
      // A progress bar goes back to the start of its line, and writes over it.
      if (text.includes("\r")) lines.textContent = lines.textContent.replace(/^.*\r(?!\n)/gm, "");
    }
  }
}

// A cell needs the variables of those above it, so any that have not run yet go first.
async function runUpTo(last, again = false) {
  if (running) return;
  const [mine, queue] = [python, cells.slice(0, last.number)];
  setRunning(true);
  say("Starting Python…");
  await mine.ready;
  if (mine === python) say("Running…");
  for (const cell of queue.filter((cell) => again || cell === last || !cell.hasRun)) {
    if (mine !== python) break;
    if (await cell.run()) continue;
    if (cell !== last) cell.output.scrollIntoView({ block: "nearest" });
    break;
  }
  if (mine === python) setRunning(false);
}

function setRunning(now) {
  running = now;
  find("[name=stop]").disabled = !now;
  say("");
}

// A plain host gives a page no way to interrupt Python, so Stop ends it and starts another.
function restartPython() {
  python?.stop();
  python = new Python();
  for (const cell of cells) cell.wasStarted = cell.hasRun = false;
  setRunning(false);
}

find("[name=all]").addEventListener("click", () => runUpTo(cells.at(-1), true));
find("[name=stop]").addEventListener("click", restartPython);
find("[name=restore]").addEventListener("click", () => {
  if (!confirm("Put every cell back as it was at first? Your edits to them will be lost.")) return;
  for (const cell of cells) cell.editor.setValue(cell.given);
});
find("select").addEventListener("change", ({ target }) => {
  open([["lesson", target.value]]);
  changed();
});
