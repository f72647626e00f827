// The Course tab. Its code may come from anyone's link, so it has a Python of its own, and nothing
// that this Python sends is ever taken as part of the page.

import { built, format, make, partsOf } from "./page.js";
import { Python } from "./python.js";
import * as work from "./work.js";

const FIRST_CODE = `import tinygrad_edu as tg

w, x = tg.Value(2), tg.Value(3)
y = tg.tanh(w * x - 5)
y.backward()
print(w.grad, x.grad)

tg.draw(y)`;
const OWN = { name: "own", cells: [{ html: "<h1>Your own code</h1>" }, { source: FIRST_CODE }] };
const NOT_KEPT = "This browser will not keep your work. Copy it, or make a link, before you leave.";

const { find, all, on, onPress } = partsOf("#code");
const say = (words) => find(".activity span").replaceChildren(words);
const home = (name) => format([["lesson", name]]);
const fetched = (name) =>
  fetch(`course/${encodeURIComponent(name)}.json`, { cache: "no-cache" })
    .then((response) => response.json())
    .catch(() => null);

let python = null;
let opened = []; // the address of what is open. Edits are kept under it, so a link spoils none.
let lesson = null;
let cells = [];
let steps = []; // what runs, in order, each with the cell that shows it. A check's is its answer.
let next = 0; // the first step that has not run as it now stands
let unplaced = new Map(); // the fields of a link for which there is no cell
let isRunning = false;
let isUsed = false; // whether this Python has run anything

// `lesson=NAME` opens a lesson, `answer-1a=...` answers an exercise, and `cell-3=...` replaces the
// third cell. `code=...` is one cell. Anything else opens the contents.
export async function open([[kind, value] = [], ...rest]) {
  const isOwn = kind === "code" || value === OWN.name;
  const isLesson = !isOwn && kind === "lesson" && Object.hasOwn(built.lessons, value);
  const mine = kind === "lesson" || isOwn ? [[kind, value], ...rest] : [["course", ""]];
  opened = mine;
  [lesson, cells, steps, next] = [null, [], [], 0];
  if (isUsed || isRunning) restartPython();
  for (const view of all("article > *")) view.hidden = true;
  const found = isLesson ? await withTypesetting(value) : isOwn && OWN;
  if (mine !== opened) return;
  const trouble = isLesson ? "Reload to fetch the lesson" : "This site has no lesson";
  say(kind === "lesson" && !found ? `${trouble} “${value}”.` : "");
  for (const view of all(`footer, ${found ? ".lesson" : ".syllabus"}`)) view.hidden = false;
  if (found) showLesson(found, kind === "code" ? [["cell-1", value]] : rest);
  refresh();
  const [name, block] = JSON.parse(work.read("place")) ?? [];
  find("article").scrollTop = 0;
  find("article").focus();
  if (!isLesson || !found) return;
  notePlace();
  const outputs = (await fetched(`${value}.output`)) ?? [];
  if (mine !== opened) return;
  for (const cell of cells.filter(({ part }) => part.kind === "code")) {
    const output = outputs.shift() ?? [];
    if (!cell.hasRun && cell.text() === cell.part.source) for (const x of output) cell.print(...x);
  }
  // Only now has each part its place. A reader who has begun to scroll is left alone.
  await Promise.allSettled(all("img").map((image) => image.decode()));
  const isBack = mine === opened && name === value && block && !rest.length;
  if (isBack && !find("article").scrollTop) all(".cells > *")[block]?.scrollIntoView();
}

async function withTypesetting(name) {
  const script = (file) => import(`./${document.body.dataset.vendor}/${file}.js`);
  const wanted = [fetched(name), script("katex"), script("codemirror-runmode")];
  return (await Promise.all(wanted).catch(() => []))[0];
}

function showLesson(found, fields) {
  [lesson, unplaced] = [found, new Map(fields)];
  find(".cells").replaceChildren();
  for (const part of lesson.cells) {
    if (part.html) find(".cells").insertAdjacentHTML("beforeend", part.html);
    else steps.push({ part, cell: answerTo(part.exercise)?.fold(part) ?? new Cell(part) });
  }
  for (const maths of all(".math")) {
    const options = { displayMode: maths.matches("div"), throwOnError: false, strict: false };
    globalThis.katex.render(maths.textContent, maths, options);
  }
  for (const x of all(".language-python"))
    globalThis.CodeMirror.runMode(x.textContent, "python", x);
  const sent = cells.filter((cell) => cell.given !== cell.part.source);
  const answers = sent.filter((cell) => cell.isAnswer).map((cell) => [cell.field, cell.given]);
  find(".altered a").href = `#${format([["lesson", lesson.name], ...answers])}`;
  find(".altered").hidden = lesson === OWN || answers.length === sent.length;
  find(".lesson .warning").hidden = !fields.length;
  find(".restored").hidden = lesson === OWN || cells.every((cell) => cell.text() === cell.given);
  find(".strays").open = unplaced.size > 0;
  find("[name=hand-in]").hidden = !cells.some((cell) => cell.isAnswer);
  python ??= new Python();
}

const edited = () => cells.filter((cell) => cell.text() !== cell.part.source);
const answerTo = (name) => cells.find((cell) => cell.isAnswer && cell.part.exercise === name);

// Shows what is in storage, which another tab or a file may have changed.
function refresh() {
  for (const cell of cells) cell.restore();
  const keys = work.keysFrom(`${format(opened)} `).filter((x) => !cells.some((y) => y.key === x));
  const strays = [...keys.map(work.read), ...unplaced.values()];
  find(".strays div").replaceChildren(...strays.map((textContent) => make("pre", { textContent })));
  find(".strays").hidden = !strays.length;
  for (const mark of all(".syllabus [data-exercise]")) {
    const key = `${home(mark.parentElement.dataset.lesson)} answer-${mark.dataset.exercise}`;
    mark.className = work.hasPassed(work.noteOn(key)) ? "passed" : "";
  }
  for (const link of all("[data-lesson]:has(span)")) {
    link.classList.toggle("finished", !link.querySelector("span:not(.passed)"));
  }
  offerNextLesson();
  find("footer .warning").hidden = !work.read("unsaved");
}

// The first that is unfinished, from the one that was opened last.
function offerNextLesson() {
  const [last] = JSON.parse(work.read("place")) ?? [];
  const names = Object.keys(built.lessons);
  const finished = all(".syllabus .finished").map((x) => x.dataset.lesson);
  const inTurn = [...names.slice(Math.max(0, names.indexOf(last))), ...names];
  const name = inTurn.find((each) => !finished.includes(each)) ?? inTurn[0];
  const hasBegun = last in built.lessons || find(".syllabus .passed");
  const textContent = `${hasBegun ? "Carry on with" : "Start with"} ${built.lessons[name]}`;
  Object.assign(find(".syllabus .main"), { href: `#${home(name)}`, textContent });
}

function notePlace() {
  if (!lesson || lesson === OWN || opened.length > 1) return;
  const { top } = find("article").getBoundingClientRect();
  const block = all(".cells > *").findIndex((x) => x.getBoundingClientRect().bottom > top + 1);
  work.write("place", JSON.stringify([lesson.name, block]));
}

export const address = () => opened;

export function link() {
  if (lesson === OWN) return [["code", cells[0].text()]];
  const fields = edited().map((cell) => [cell.field, cell.text()]);
  return [opened[0], ...fields, ...(lesson ? unplaced : [])];
}

class Cell {
  constructor(part) {
    Object.assign(this, { part, place: steps.length, isAnswer: part.kind === "answer" });
    cells.push(this);
    this.field = this.isAnswer ? `answer-${part.exercise}` : `cell-${this.place + 1}`;
    // So that an edit finds its cell in a later edition too, an answer is kept under its exercise,
    // and any other cell under its text. Release 0.2.0 knew every cell by its number and its text.
    const twins = steps.filter((step) => step.part.source === part.source).length;
    const released = lesson.released ?? [[part.exercise, this.place + 1, part.source]];
    const [, number, text] = released.find(([name]) => name === part.exercise) ?? [];
    const byText = (source) => `${twins} ${lesson === OWN ? "" : source}`;
    this.name = this.isAnswer ? this.field : byText(part.source);
    this.key = `${format(opened)} ${this.name}`;
    const oldKey = `${format(opened)} ${lesson.released ? `0 ${text}` : byText(text)}`;
    const old = this.isAnswer ? work.read(oldKey) : null;
    if (old !== null && work.merge(this.key, old)) work.write(oldKey, null);
    const field = [this.field, String(number)].find((x) => unplaced.has(x));
    this.given = unplaced.get(field) ?? part.source;
    unplaced.delete(field);

    this.element = find(".cells").appendChild(find("template").content.children[0].cloneNode(true));
    const [editor, button] = this.element.children;
    [this.output, this.verdict, this.folded] = [...this.element.children].slice(2);
    button.addEventListener("click", () => this.run());
    this.editor = globalThis.CodeMirror(editor, {
      value: this.given,
      theme: "ours",
      indentUnit: 4,
      lineNumbers: true,
      lineWrapping: innerWidth > 760,
      viewportMargin: Number.POSITIVE_INFINITY,
      screenReaderLabel: `Cell ${this.place + 1}. Escape leaves it.`,
      extraKeys: {
        "Shift-Enter": () => void this.run(),
        "Ctrl-Enter": () => void this.run(),
        Tab: "indentMore",
        "Shift-Tab": "indentLess",
        Esc: () => button.focus(),
      },
    });
    this.restore();
    this.editor.on("change", (_, { origin }) => this.edited(origin !== "storage"));
    if (!this.isAnswer) return;
    const points = lesson.points[part.exercise];
    const worth = points === 1 ? "" : `, ${points} points`;
    button.className = "main";
    this.element.dataset.exercise = part.exercise;
    this.element.dataset.label = `Your answer to ${part.exercise}${worth}`;
    if (lesson.cells.some((x) => x.checks?.includes(part.exercise))) button.textContent = "Check";
  }

  text() {
    return this.editor.getValue();
  }

  fold(check) {
    const code = make("pre", { className: "language-python", textContent: check.source });
    this.folded.append(code);
    this.folded.hidden = false;
    return this;
  }

  restore() {
    const [stored, note] = [work.read(this.key), work.noteOn(this.key)];
    if (stored !== this.stored && (stored ?? this.given) !== this.text()) {
      const end = { line: this.editor.lineCount() };
      this.editor.replaceRange(stored ?? this.given, { line: 0, ch: 0 }, end, "storage");
    }
    this.stored = stored;
    if (!isRunning && stored !== null) this.show(note);
  }

  edited(isNew) {
    next = Math.min(next, this.place);
    for (const cell of cells) {
      if (cell === this || (cell.hasRun && cell.place > this.place))
        cell.element.dataset.stale = "";
    }
    if (isNew) this.store({ time: Date.now(), isStale: true });
  }

  store(changes) {
    const text = this.text() === this.given ? null : this.text();
    const note = text === null ? {} : { ...work.noteOn(this.key), ...changes };
    if (!work.store(this.key, text, note)) say(NOT_KEPT);
    this.stored = work.read(this.key);
    find("footer .warning").hidden = false;
  }

  show({ verdict, remark, isStale }) {
    if (!verdict) return;
    this.element.toggleAttribute("data-stale", isStale);
    const heading = make("b", { textContent: `Exercise ${this.part.exercise}: ${verdict}.` });
    this.verdict.replaceChildren(heading, ` ${remark}`);
    this.verdict.dataset.verdict = verdict;
  }

  // The first check that failed speaks for them all.
  conclude() {
    const [, verdict, remark] = this.log.find((x) => x[1] !== "passed") ?? this.log[0] ?? [];
    const note = { verdict, remark, isStale: this.ranAs !== this.text() };
    this.show(note);
    if (this.text() !== this.given) this.store(note);
    if (verdict === "passed") navigator.storage?.persist?.();
  }

  lastStep() {
    const isCheck = (step) => this.isAnswer && step.part.checks.includes(this.part.exercise);
    return Math.max(this.place, steps.findLastIndex(isCheck));
  }

  run() {
    if (!isRunning) delete this.verdict.dataset.verdict;
    return runSteps(this.place, this.lastStep());
  }

  // An image runs no script, and a sandboxed frame cannot reach the page that holds it.
  print(kind, text) {
    const figure = () => this.output.appendChild(make("div", { className: "figure" }));
    if (kind === "svg") {
      const src = `data:image/svg+xml,${encodeURIComponent(text.toWellFormed())}`;
      const alt = `The picture from cell ${this.place + 1}`;
      // In the dark a picture is turned over, unless its shades are data: dark must stay dark.
      const className = text.includes("<image") ? "" : "picture";
      const image = figure().appendChild(make("img", { src, alt, className }));
      image.onload = () => {
        const { naturalWidth: width, naturalHeight: height } = image;
        image.style.cssText = `--width: ${width}px; --shape: ${width / height}`;
      };
    } else if (kind === "html") {
      const frame = make("iframe", { sandbox: "allow-scripts", srcdoc: text, title: "Explorer" });
      figure().append(frame);
    } else {
      const className = kind === "error" || kind === "remark" ? kind : "text";
      const last = this.output.lastElementChild;
      if (last?.className !== className && !text.trim()) return;
      const lines = last?.className === className ? last : make("pre", { className });
      if (lines !== last) this.output.append(lines);
      lines.append(text);
      // A progress bar goes back to the start of its line, and writes over it.
      if (text.includes("\r")) lines.textContent = lines.textContent.replace(/^.*\r(?!\n)/gm, "");
    }
  }
}

// A cell needs the variables of those above it, so any that have not run go first.
async function runSteps(first, last) {
  if (isRunning) return;
  const mine = python;
  setRunning(true);
  say("Starting Python…");
  await mine.ready;
  if (mine === python) next = Math.min(next, first);
  for (let place = next; mine === python && place <= last; place++) {
    const doing = `${place < first ? "The cells above go first. " : ""}Running cell ${place + 1}`;
    const { cell } = steps[place];
    if (await runStep(place, `${doing} of ${last + 1}…`)) continue;
    if (place < first) cell.output.scrollIntoView({ block: "nearest" });
    break;
  }
  if (mine === python) setRunning(false);
}

// Whether to go on. An answer that fails holds up no other.
async function runStep(place, doing) {
  const [mine, { part, cell }] = [python, steps[place]];
  const isCheck = place !== cell.place;
  if (next === place) next++;
  if (!isCheck) {
    Object.assign(cell, { hasRun: true, hasFailed: false, log: [], ranAs: cell.text() });
    cell.output.style.minHeight = `${cell.output.offsetHeight}px`; // so that the page stays still
    cell.output.replaceChildren();
    cell.verdict.replaceChildren();
    delete cell.element.dataset.stale;
  }
  const isRefused = part.kind === "check" && !find(".altered").hidden;
  if (isRefused) cell.print("remark", "Not checked: this link changes the lesson. See the top.");
  if (isRefused) return true;
  say(doing);
  isUsed = true;
  if (lesson !== OWN) mine.ask("checking", "rewind", { place });
  const source = isCheck ? (cell.hasFailed ? "" : part.source) : cell.ranAs;
  const options = { ...part, source, name: `cell ${place + 1}` };
  const reply = await mine.ask("checking", "run", options, (kind, text) => {
    if (kind !== "verdict" || !isCheck) cell.print(kind, text);
    if (kind === "text" && text.trim()) say(`${doing} ${text.trim().slice(0, 80)}`);
  });
  cell.output.style.minHeight = "";
  if (reply.stopped) cell.print("remark", "Stopped. Your code is as you left it.");
  if (reply.error) cell.print("error", String(reply.error));
  if (reply.error) restartPython(); // the student's own errors are printed, so this has killed it
  if (mine !== python) return false;
  cell.hasFailed ||= reply.failed;
  if (reply.failed) cell.log.push(["", "not yet", "Your code raised the error above."]);
  for (const entry of part.kind === "check" ? reply.log : []) answerTo(entry[0])?.log?.push(entry);
  for (const each of cells) if (each.isAnswer && each.lastStep() === place) each.conclude();
  if (cell.isAnswer || !reply.failed) return true;
  next = Math.min(next, place);
  return false;
}

function setRunning(now) {
  isRunning = now;
  find("[name=stop]").disabled = !now;
  say("");
}

// A plain host gives a page no way to interrupt Python, so Stop ends it and starts another.
function restartPython() {
  python.stop();
  [python, next, isUsed] = [new Python(), 0, false];
  setRunning(false);
}

onPress("all", () => runSteps(0, steps.length - 1));
onPress("stop", restartPython);
onPress("restore", () => {
  if (!confirm("Put every cell back as it was at first? Your edits to them will be lost.")) return;
  for (const cell of cells) if (cell.text() !== cell.given) cell.editor.setValue(cell.given);
});
onPress("adopt", () => {
  const sent = [...edited().map((cell) => [cell.name, cell.text()]), ...unplaced];
  const take = ([name, text]) =>
    work.merge(`${home(lesson.name)} ${name}`, text, { time: Date.now() });
  if (sent.every(take)) location.hash = home(lesson.name);
  else say(NOT_KEPT);
});
onPress("save", () => {
  say(work.save());
  refresh();
});
onPress("load", () => find("[type=file]").click());
on("[type=file]", "change", async ({ target }) => {
  say(await work.load(target.files[0]));
  target.value = "";
  refresh();
});
onPress("hand-in", () => find("#hand-in").showModal());
on("#hand-in", "submit", ({ target, submitter }) => {
  if (submitter.value !== "save") return;
  const name = target.elements.student.value.trim();
  const answers = cells.filter((x) => x.isAnswer).map((x) => [x.part.exercise, x.text()]);
  const content = { lesson: lesson.name, name, answers: Object.fromEntries(answers) };
  say(`${work.download(`${lesson.name} ${name}.json`, content)} Send it to your teacher.`);
});
on("article", "scroll", notePlace);
for (const event of ["storage", "pageshow"]) addEventListener(event, refresh);
