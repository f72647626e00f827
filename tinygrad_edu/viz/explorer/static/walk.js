// Shows one step of the walk that walk.py worked out. Nothing here does any calculus.

const CHOOSE = `<p class="remark">Choose a pixel to light what lies behind it.</p>`;
const ALONE = "That is this path alone. Now add the rest.";

class Walk {
  constructor(section) {
    this.section = section;
    this.find = (selector) => section.querySelector(selector);
    this.findAll = (selector) => section.querySelectorAll(selector);
    this.data = JSON.parse(this.find(":scope > script").textContent);
    this.slider = this.find(".player input");
    this.quiz = this.find(".switch input");
    this.answer = this.find(".question input");
    this.verdict = this.find(".verdict");
    const [view, position, isQuiz, outcomes] = JSON.parse(section.dataset.place ?? "[0, 0]");
    // For each edge that the quiz has asked about: "right", "missed" so far, or "done" with help.
    this.outcomes = outcomes ?? {};
    this.quiz.checked = isQuiz;

    const on = (selector, type, action) => this.find(selector).addEventListener(type, action);
    on(".player input", "input", () => this.goTo(this.slider.valueAsNumber));
    on(".switch input", "change", () => this.restart());
    on(".restart", "click", () => this.restart());
    on(".check", "click", () => this.check());
    on(".tell", "click", () => this.judge("Here it is.", "done"));
    on(".question input", "keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the same Enter would press the button that gets the focus
      this.check();
    });
    on(".unfold", "click", () => this.switchView(this.fullest));
    on(".details", "click", ({ target }) => target.matches(".pixels td") && this.light(target));
    on(".close", "click", () => this.select(null));
    document.addEventListener("keydown", ({ key }) => key === "Escape" && this.select(null));
    section.addEventListener("renew", ({ detail }) => this.renew(detail));

    this.load(view);
    this.goTo(position);
  }

  // The playground sends a new walk whenever a number changes. The reader keeps their place.
  renew(data) {
    const wasDone = this.position === this.view.steps.length - 1;
    this.data = data;
    this.outcomes = {};
    this.verdict.textContent = "";
    this.load(this.index < data.views.length ? this.index : 0);
    this.goTo(wasDone ? Number.POSITIVE_INFINITY : this.position);
  }

  part(id) {
    return this.find(`[data-id="${id}"]`);
  }

  title(id) {
    return this.part(id).querySelector("text").textContent;
  }

  load(index) {
    const view = this.data.views[index];
    [this.view, this.index] = [view, index];
    this.questions = view.steps.filter((step) => step.question);
    this.slider.max = view.steps.length - 1;
    this.find(".canvas").innerHTML = view.svg;
    this.find(".notes").innerHTML = view.notes;
    this.find(".switch").hidden = !this.questions.length && !this.quiz.checked;
    const sizes = this.data.views.map(({ boxes }) => Object.keys(boxes).length);
    this.fullest = sizes.indexOf(Math.max(...sizes));
    this.find(".unfold").hidden = index === this.fullest;
    for (const id in view.boxes) asButton(this.part(id), this.title(id), () => this.select(id));
    for (const [id, leadsTo] of Object.entries(view.toggles)) this.addToggle(id, leadsTo);
  }

  // The sign in a corner leads to another view. A fold that is too large for any opens as a list.
  addToggle(id, leadsTo) {
    const closed = id in this.view.boxes;
    const outline = this.part(id).querySelector("path, polygon");
    const numbers = (outline.getAttribute("d") ?? outline.getAttribute("points")).match(/[-\d.]+/g);
    const right = Math.max(...numbers.filter((_, i) => i % 2 === 0));
    const top = Math.min(...numbers.filter((_, i) => i % 2 === 1));
    this.find(".graph").insertAdjacentHTML(
      "beforeend",
      `<g class="toggle" data-id="toggle_${id}" transform="translate(${right - 3} ${top + 3})">
        <circle r="22" opacity="0"/><circle r="11"/><path d="M-5 0h10${closed ? "M0-5v10" : ""}"/>
      </g>`,
    );
    const label = `${closed ? "Open" : "Close"} ${this.title(id)}`;
    const action = () => (leadsTo === null ? this.select(id) : this.switchView(leadsTo, id));
    asButton(this.part(`toggle_${id}`), label, action);
  }

  switchView(index, id) {
    const { clock } = this.view.steps[this.revealed()];
    const near = this.view.boxes[id]?.newest;
    this.load(index);
    this.selected = null;
    const { steps, boxes } = this.view;
    this.goTo(steps.findLastIndex((step) => step.clock <= clock));
    const inside = Object.keys(boxes).find((box) => boxes[box].newest === near);
    const part = this.part(`toggle_${id}`) ?? this.part(inside ?? id);
    if (!part) return;
    part.focus({ preventScroll: true });
    this.look([part, this.part(id) ?? part]);
  }

  goTo(wanted) {
    const { steps } = this.view;
    const barrier = steps.findIndex((step) => this.isAsked(step));
    const position = Math.min(wanted, barrier < 0 ? steps.length - 1 : barrier);
    if (position !== this.position) {
      this.answer.value = this.verdict.textContent = "";
      this.find("aside").scrollTop = 0;
    }
    this.position = this.slider.value = position;
    this.show();
    // At the start and at the end no box is lit, so look at the first one that is computed.
    const { boxes, edges } = steps[position];
    const seen = [boxes, steps[1]?.boxes ?? [], Object.keys(this.view.boxes)].find((x) => x.length);
    const ids = [...seen, ...edges.map((id) => `${id}_label`)];
    this.look(ids.map((id) => this.part(id)).filter(Boolean));
    // A slider that is being dragged keeps the focus.
    if (position === barrier && !this.slider.matches(":active")) {
      this.answer.focus({ preventScroll: true });
    }
  }

  look(elements) {
    this.find(".stage").dispatchEvent(new CustomEvent("look", { detail: elements }));
  }

  isAsked(step) {
    const outcome = this.outcomes[step.edges[0]] ?? "missed";
    return this.quiz.checked && step.question !== null && outcome === "missed";
  }

  // The last step whose results may be seen.
  revealed() {
    return this.position - this.isAsked(this.view.steps[this.position]);
  }

  show() {
    const { steps } = this.view;
    const step = steps[this.position];
    const asked = this.isAsked(step);
    const alike = steps.filter(({ phase }) => phase === step.phase);
    const count = alike.length > 1 ? ` ${alike.indexOf(step) + 1} of ${alike.length}` : "";
    this.find("output").textContent = step.phase + count;
    this.slider.setAttribute("aria-valuetext", step.phase + count);
    this.find(".phase").textContent = step.phase;
    this.section.dataset.phase = step.phase;
    document.body.classList.toggle("quiz", this.quiz.checked);
    this.find(".card").innerHTML = this.data.cards[step.card];
    if (asked) for (const secret of this.findAll(".secret")) secret.textContent = "?";
    // An answered question stays, or a second tap on Check would land on what took its place.
    this.find(".question").hidden = !step.question;
    for (const part of this.findAll(".question input, .check, .tell")) part.disabled = !asked;
    this.find(".asked").textContent = step.question?.asked ?? "";
    this.find(".score").textContent = this.score();
    this.showGraph(step);
    this.showDetails();
    const place = [this.index, this.position, this.quiz.checked, this.outcomes];
    this.section.dataset.place = JSON.stringify(place);
  }

  score() {
    const total = this.questions.length;
    const done = this.questions.filter((step) => !this.isAsked(step)).length;
    const right = this.questions.filter((step) => this.outcomes[step.edges[0]] === "right").length;
    if (done === total) return `Finished: ${right} of ${total} right at the first try.`;
    return `${done} of ${total} done, ${right} right`;
  }

  showGraph(step) {
    const { boxes, edges } = this.view;
    for (const [id, { from, lines }] of Object.entries({ ...boxes, ...edges })) {
      const texts = lines.map((changes) => this.latest(changes, ""));
      for (const element of this.findAll(`[data-id="${id}"], .${id}`)) {
        element.classList.toggle("later", from > this.position);
        element.classList.toggle("lit", step.boxes.includes(id) || step.edges.includes(id));
        element.classList.toggle("selected", id === this.selected);
        element.classList.toggle("unlabelled", element.matches(".label") && texts[0] === "");
        for (const [i, text] of element.querySelectorAll("text").entries()) write(text, texts[i]);
      }
    }
  }

  // Each of the `changes` is a step, and the text from then on. Null stands for the final text.
  latest(changes, atFirst) {
    return (changes.findLast(([at]) => at <= this.revealed()) ?? [0, atFirst])[1];
  }

  select(id) {
    this.selected = id === this.selected ? null : id;
    this.show();
    this.find("aside").scrollTop = 0;
  }

  showDetails() {
    const box = this.view.boxes[this.selected];
    const details = this.find(".details");
    this.find(".inspector").hidden = !box;
    details.innerHTML = box?.heading ?? "";
    for (const [key, changes] of box?.details ?? []) {
      details.insertAdjacentHTML("beforeend", this.data.details[key]);
      const gradient = details.lastChild.querySelector(".gradient .final");
      const soFar = this.latest(changes, "The backward pass has not got this far yet.");
      if (gradient && soFar) gradient.textContent = soFar;
      details.lastChild.dataset.key = key;
    }
    if (!this.data.behind[box?.details[0][0]]) return;
    this.find(".values").classList.add("pixels");
    this.find(".values").insertAdjacentHTML("afterbegin", CHOOSE);
  }

  // Lights the window and the weights behind a pixel. pixels.py says what `behind` holds.
  light(pixel) {
    const wasLit = pixel.matches(".lit");
    for (const cell of this.findAll("td.lit")) cell.classList.remove("lit");
    if (wasLit) return;
    pixel.classList.add("lit");
    const behind = this.data.behind[pixel.closest("[data-key]").dataset.key];
    for (const [key, reach] of Object.entries(behind)) {
      const limits = placeOf(pixel).map((at, axis) => reach[axis][at]);
      const lit = [...this.findAll(`[data-key="${key}"] .values td`)].filter((cell) =>
        placeOf(cell).every((at, axis) => limits.every((limit) => limit[axis].includes(at))),
      );
      for (const cell of lit) cell.classList.add("lit");
      const [cell, frame] = [lit[0], lit[0]?.closest(".scrolls")];
      frame?.scrollTo(cell.offsetLeft - frame.clientWidth / 3, cell.offsetTop - cell.offsetHeight);
    }
  }

  // A quiz always begins at its first question, so that none is skipped.
  restart() {
    this.outcomes = {};
    this.verdict.textContent = "";
    const first = this.view.steps.indexOf(this.questions[0]);
    this.goTo(this.quiz.checked && first >= 0 ? first : this.position);
  }

  check() {
    const { question, edges } = this.view.steps[this.position];
    const typed = readNumber(this.answer.value);
    const isIn = (ranges, x) => ranges.some(([low, high]) => low <= x && x <= high);
    const before = this.outcomes[edges[0]];
    if (Number.isNaN(typed)) this.judge("Type a number, such as -1.5, 2e-3 or 2/7.", before);
    else if (isIn(question.accepted, typed)) this.judge("✓ Right.", before ? "done" : "right");
    else if (isIn(question.alone, typed)) this.judge(ALONE, before);
    else if (isIn(question.accepted, -typed)) this.judge("✗ Check the sign.", "missed");
    else this.judge("✗ Not yet. Try again.", "missed");
  }

  judge(words, outcome) {
    const step = this.view.steps[this.position];
    this.outcomes[step.edges[0]] = outcome;
    this.verdict.textContent = words;
    this.show();
    if (this.isAsked(step)) this.answer.select();
    else this.find(".next").focus();
  }
}

function placeOf(cell) {
  return [...cell.parentNode.firstChild.textContent.split(",").map(Number), cell.cellIndex - 1];
}

// Graphviz measured only the final text, for which `content` is null.
function write(text, content) {
  text.measured ??= { final: text.textContent, width: text.getAttribute("textLength") };
  const { final, width } = text.measured;
  text.textContent = content ?? final;
  text.setAttribute("textLength", content ? Math.min(width, 6.7 * content.length) : width);
  text.setAttribute("dx", (width - text.getAttribute("textLength")) / 2);
}

function asButton(element, label, action) {
  element.setAttribute("tabindex", 0);
  element.setAttribute("role", "button");
  element.setAttribute("aria-label", label);
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  });
}

// A decimal comma, a typeset minus and a fraction are all fine.
function readNumber(text) {
  const parts = text.replaceAll("−", "-").replaceAll(",", ".").split("/");
  if (parts.length > 2 || parts.some((part) => !part.trim())) return Number.NaN;
  return Number(parts[0]) / Number(parts[1] ?? 1);
}

for (const section of document.querySelectorAll(".walk")) new Walk(section);
