// The Code tab. Its code may come from anyone's link, so it has a Python of its own, and nothing
// that this Python sends is ever taken as part of the page.

import { built, changed, format, keep, keys, recall, setOptions } from "./page.js";
import { Python } from "./python.js";

const FIRST_CODE = `import tinygrad_edu as tg

w, x = tg.Value(2), tg.Value(3)
y = tg.tanh(w * x - 5)
y.backward()
print(w.grad, x.grad)

tg.draw(y)`;
const OWN = { name: "own", title: "Your own code", cells: [{ source: FIRST_CODE }] };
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
let isAltered = false; // by a link, which could then make any check pass

// `lesson=NAME` opens a lesson, `answer-1a=...` answers an exercise, and `3=...` replaces the third
// cell. `code=...` is one cell.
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
  find(".cells").replaceChildren();
  cells = [];
  for (const part of lesson.cells) {
    if (part.html) find(".cells").insertAdjacentHTML("beforeend", part.html);
    else cells.push(new Cell(part, replaced));
  }
  const sent = cells.filter((cell) => cell.given !== cell.part.source);
  const answers = sent.filter((cell) => cell.isAnswer).map((cell) => [cell.field, cell.given]);
  isAltered = lesson !== OWN && answers.length < sent.length;
  find(".altered a").href = `#${format([["lesson", lesson.name], ...answers])}`;
  find(".warning").hidden = !replaced.size;
  find(".altered").hidden = !isAltered;
  find(".restored").hidden = lesson === OWN || !cells.some((cell) => cell.text() !== cell.given);
  find("[name=hand-in]").hidden = !cells.some((cell) => cell.isAnswer);
  // The lesson has changed since these were written. They have no cell, but they are not lost.
  for (const key of keys("localStorage")) {
    if (!key.startsWith(`${format(opened)} `) || cells.some((cell) => cell.key === key)) continue;
    const textContent = `# Your edit to a cell that has since changed\n${recall("localStorage", key)}`;
    find(".cells").append(Object.assign(document.createElement("pre"), { textContent }));
  }
  find("article").scrollTop = 0;
  const isMissing = kind === "lesson" && value !== lesson.name;
  say(isMissing ? `This playground has no lesson “${value}”.` : "");
}

export const address = () => opened;

export function link() {
  if (lesson === OWN) return [["code", cells[0].text()]];
  const edited = cells.filter((cell) => cell.text() !== cell.part.source);
  return [["lesson", lesson.name], ...edited.map((cell) => [cell.field, cell.text()])];
}

// A cell's key holds its text as release 0.2.0 spelled it, so that edits made then are still found.
const RESPELLED = [
  ["dloss/d", "∂loss/∂"],
  ["odds times {", "odds × {"],
  ["of 5*(w*x + 1)", "of 5·(w·x + 1)"],
  ['"   p - y', '"   p − y'],
  ["2, x^3 has", "2, x³ has"],
  ["} +/- {", "} ± {"],
  [", no_autodiff", ""],
];
const asFirstSpelled = (text) => RESPELLED.reduce((old, pair) => old.replaceAll(...pair), text);

class Cell {
  constructor(part, replaced) {
    this.part = part;
    this.number = cells.length + 1;
    this.isAnswer = part.kind === "answer";
    this.field = this.isAnswer ? `answer-${part.exercise}` : String(this.number);
    this.given = replaced.get(this.field) ?? replaced.get(String(this.number)) ?? part.source;
    this.wasStarted = this.hasRun = false;
    // So that an edit finds its cell in a later edition too, an answer is kept under its exercise,
    // and any other cell under its text. Release 0.2.0 kept answers under their text too.
    const twins = cells.filter((cell) => cell.part.source === part.source).length;
    const byText = `${format(opened)} ${twins} ${lesson === OWN ? "" : asFirstSpelled(part.source)}`;
    this.key = this.isAnswer ? `${format(opened)} ${this.field}` : byText;
    const older = recall("localStorage", this.key) === null ? recall("localStorage", byText) : null;
    if (older !== null && keep("localStorage", this.key, older)) keep("localStorage", byText, null);

    const element = find("template").content.firstElementChild.cloneNode(true);
    find(".cells").append(element);
    if (this.isAnswer) {
      const points = lesson.points[part.exercise];
      element.dataset.label = `Answer ${part.exercise}, ${points} point${points === 1 ? "" : "s"}`;
    }
    this.element = element;
    this.output = element.querySelector(".printed");
    element.querySelector("button").addEventListener("click", () => runUpTo(this));
    this.editor = globalThis.CodeMirror(element.querySelector(".editor"), {
      value: recall("localStorage", this.key) ?? older ?? this.given,
      theme: "ours",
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
      this.hasRun = false;
      if (!keep("localStorage", this.key, this.text() === this.given ? null : this.text())) {
        say("This browser will not keep your edits. Copy them, or make a link, before you leave.");
      }
    });
  }

  text() {
    return this.editor.getValue();
  }

  async run() {
    this.output.replaceChildren();
    if (this.part.kind === "check" && isAltered) {
      this.print("remark", "Not checked: this link changes the lesson's own cells. See the top.");
      return true;
    }
    if (this.part.kind === "check" && !find(".restored").hidden) {
      this.print("remark", "This checks your own work, kept in this browser, and nobody else's.");
    }
    this.element.classList.add("running");
    this.wasStarted = this.hasRun = true;
    const options = { ...this.part, source: this.text(), name: `cell ${this.number}` };
    const reply = await python.ask("checking", "run", options, (...sent) => this.print(...sent));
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
const handIn = document.querySelector("#hand-in");
find("[name=hand-in]").addEventListener("click", () => handIn.showModal());
handIn.addEventListener("submit", ({ target, submitter }) => {
  if (submitter.value !== "save") return;
  const name = target.elements.student.value.trim();
  const answers = cells.filter((x) => x.isAnswer).map((x) => [x.part.exercise, x.text()]);
  const text = JSON.stringify({ lesson: lesson.name, name, answers: Object.fromEntries(answers) });
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  const download = `${lesson.name} ${name}.json`;
  Object.assign(document.createElement("a"), { href, download }).click();
  say(`Saved “${download}”. Send it to your teacher.`);
});
find("select").addEventListener("change", ({ target }) => {
  open([["lesson", target.value]]);
  changed();
});
