// Shows one step of the walk that walk.py worked out. Nothing here does any calculus.

class Walk {
  constructor(section) {
    this.find = (selector) => section.querySelector(selector);
    this.data = JSON.parse(this.find(":scope > script").textContent);
    this.slider = this.find(".player input");
    this.quiz = this.find(".switch input");
    this.answer = this.find(".question input");
    this.solved = 0; // the clock of the last step that the quiz has let through
    this.selected = null;
    this.listen();
    this.load(this.data.views[0]);
    this.goTo(0);
  }

  listen() {
    const on = (selector, type, action) => this.find(selector).addEventListener(type, action);
    on(".player input", "input", () => this.goTo(this.slider.valueAsNumber));
    on(".switch input", "change", () => this.switchQuiz());
    on(".check", "click", () => this.check());
    on(".tell", "click", () => this.settle("told", "Here it is."));
    on(".question input", "keydown", ({ key }) => key === "Enter" && this.check());
    on(".close", "click", () => this.select(null));
    document.addEventListener("keydown", ({ key }) => key === "Escape" && this.select(null));
  }

  part(id) {
    return this.find(`[data-id="${id}"]`);
  }

  load(view) {
    this.view = view;
    this.slider.max = view.steps.length - 1;
    this.find(".canvas").innerHTML = view.svg;
    this.find(".notes").innerHTML = view.notes;
    this.find(".switch").hidden = !this.data.views.some((v) => v.steps.some((s) => s.question));
    this.texts = new Map();
    for (const text of this.find(".canvas").querySelectorAll(".node text")) {
      this.texts.set(text, { final: text.textContent, width: text.getAttribute("textLength") });
    }
    for (const [id, box] of Object.entries(view.boxes)) {
      asButton(this.part(id), box.title, () => this.select(id));
    }
    for (const id of [...view.open, ...view.closed]) this.addToggle(id);
  }

  // The sign in a module's corner leads to the most similar view in which it is the other way.
  addToggle(id) {
    const closed = this.view.closed.includes(id);
    const differences = (view) =>
      [...view.open, ...this.view.open].filter(
        (module) => view.open.includes(module) !== this.view.open.includes(module),
      ).length;
    const [nearest] = this.data.views
      .filter((view) => view[closed ? "open" : "closed"].includes(id))
      .sort((a, b) => differences(a) - differences(b));
    if (!nearest) return;

    const module = this.part(id);
    const outline = module.querySelector("path, polygon");
    const numbers = (outline.getAttribute("d") ?? outline.getAttribute("points")).match(/[-\d.]+/g);
    const right = Math.max(...numbers.filter((_, i) => i % 2 === 0));
    const top = Math.min(...numbers.filter((_, i) => i % 2 === 1));
    this.find(".graph").insertAdjacentHTML(
      "beforeend",
      `<g class="toggle" data-id="toggle_${id}" transform="translate(${right - 3} ${top + 3})">
        <circle class="reach" r="22"/><circle r="11"/><path d="M-5 0h10${closed ? "M0-5v10" : ""}"/>
      </g>`,
    );
    const label = `${closed ? "Open" : "Close"} ${module.querySelector("text").textContent}`;
    asButton(this.part(`toggle_${id}`), label, () => this.switchView(nearest, id));
  }

  switchView(view, id) {
    const { clock } = this.view.steps[this.revealed()];
    this.load(view);
    this.selected = null;
    const later = view.steps.findIndex((step) => step.clock > clock);
    this.goTo(later < 0 ? view.steps.length - 1 : later - 1);
    this.part(`toggle_${id}`)?.focus({ preventScroll: true });
    this.look([this.part(`toggle_${id}`) ?? this.part(id), this.part(id)]);
  }

  goTo(wanted) {
    const barrier = this.view.steps.findIndex((step) => this.isAsked(step));
    const position = barrier < 0 ? wanted : Math.min(wanted, barrier);
    if (position !== this.position) {
      this.answer.value = "";
      this.mark("", "");
    }
    this.position = position;
    this.slider.value = position;
    this.show();
    const { boxes, edges } = this.view.steps[position];
    const labels = edges.map((id) => this.part(`${id}_label`)).filter(Boolean);
    this.look([...boxes.map((id) => this.part(id)), ...labels]);
    // A slider that is being dragged keeps the focus.
    if (position === barrier && !this.slider.matches(":active")) this.answer.focus();
  }

  look(elements) {
    this.find(".stage").dispatchEvent(new CustomEvent("look", { detail: elements }));
  }

  isAsked(step) {
    return this.quiz.checked && step.question !== null && step.clock > this.solved;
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
    this.slider.closest("section").dataset.phase = step.phase;
    fill(this.find(".card"), this.data.cards[step.card], asked);
    this.find(".question").hidden = !asked;
    this.find(".asked").textContent = asked ? step.question.asked : "";
    this.showGraph(step);
    this.showDetails();
  }

  showGraph(step) {
    for (const [id, box] of Object.entries(this.view.boxes)) {
      const element = this.part(id);
      element.classList.toggle("later", box.from > this.position);
      element.classList.toggle("lit", step.boxes.includes(id));
      element.classList.toggle("selected", id === this.selected);
      element.querySelectorAll("text").forEach((text, i) => {
        const reached = box.lines[i].findLast(([at]) => at <= this.revealed());
        this.write(text, reached ? reached[1] : "");
      });
    }
    for (const [id, edge] of Object.entries(this.view.edges)) {
      for (const element of this.find(".canvas").querySelectorAll(`.${id}`)) {
        const unlabelled = element.matches(".label") && edge.crossed > this.position;
        element.classList.toggle("later", edge.from > this.position);
        element.classList.toggle("unlabelled", unlabelled);
        element.classList.toggle("lit", step.edges.includes(id));
        for (const text of element.querySelectorAll("text"))
          this.write(text, unlabelled ? "" : null);
      }
    }
  }

  // Graphviz measured only the final text, for which `content` is null.
  write(text, content) {
    const { final, width } = this.texts.get(text);
    text.textContent = content ?? final;
    text.setAttribute("textLength", content ? Math.min(width, 6.2 * content.length) : width);
    text.setAttribute("dx", (width - text.getAttribute("textLength")) / 2);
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
    details.replaceChildren();
    if (!box) return;
    append(details, "h2").textContent = box.title;
    append(details, "p").textContent = box.size;
    for (const [number, complete] of box.nodes) {
      const { value, gradient = "" } = this.data.nodes[number];
      const hidden = this.quiz.checked && complete > this.revealed();
      fill(append(details, "div"), value + gradient, hidden);
    }
  }

  switchQuiz() {
    document.body.classList.toggle("quiz", this.quiz.checked);
    const { steps } = this.view;
    const again = this.quiz.checked && this.position === steps.length - 1;
    const position = again ? steps.findIndex((step) => step.phase === "Backward") : this.position;
    this.solved = steps[position].clock;
    this.mark("", "");
    this.goTo(position);
  }

  check() {
    const { answer, tolerance } = this.view.steps[this.position].question;
    const typed = readNumber(this.answer.value);
    if (Number.isNaN(typed)) this.mark("wrong", "Type a number, such as -1.5, 2e-3 or 2/7.");
    else if (Math.abs(typed - answer) <= tolerance) this.settle("right", "✓ Right.");
    else if (Math.abs(typed + answer) <= tolerance) this.mark("wrong", "✗ Check the sign.");
    else this.mark("wrong", "✗ Not yet. Try again.");
  }

  settle(outcome, words) {
    this.solved = this.view.steps[this.position].clock;
    this.show();
    this.mark(outcome, words);
    this.slider.focus();
  }

  mark(outcome, words) {
    this.find(".verdict").dataset.outcome = outcome;
    this.find(".verdict").textContent = words;
    if (words) this.find(".verdict").scrollIntoView({ block: "nearest" });
  }
}

function fill(element, html, hideSecrets) {
  element.innerHTML = html;
  if (!hideSecrets) return;
  for (const secret of element.querySelectorAll(".secret")) secret.textContent = "?";
}

function append(parent, name) {
  return parent.appendChild(document.createElement(name));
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
