// Keeps and saves what was typed, as it was typed. All marking is done by `tinygrad-edu mark`.
const { worksheet, copy, file } = document.querySelector(".sheet").dataset;
const boxes = [...document.querySelectorAll(".answers input")];
const nameBox = document.querySelector(".name input");
const fields = [...document.querySelectorAll(".sheet input")];
const message = document.querySelector("output");
let isAtRisk = false;

// Each box has its own key, so that typing in an older tab overwrites nothing else.
const keyOf = (box) => `tinygrad-edu ${worksheet} ${file} ${box.name}`;

function withStorage(action) {
  try {
    action();
  } catch {
    isAtRisk = true;
    message.textContent = "This browser does not keep your answers. Save them before you leave.";
  }
}

const keep = (box) => withStorage(() => localStorage.setItem(keyOf(box), box.value));

function restore() {
  for (const box of fields) box.value = localStorage.getItem(keyOf(box)) ?? box.value;
}

function save() {
  if (nameBox && !nameBox.value.trim()) {
    message.textContent = "Write your name first.";
    return nameBox.focus();
  }
  const answers = Object.fromEntries(boxes.map((box) => [box.name, box.value]));
  const handIn = { worksheet, copy: Number(copy), name: nameBox?.value ?? "", answers };
  const content = new Blob([JSON.stringify(handIn, null, 1)], { type: "application/json" });
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: file }).click();
  isAtRisk = false;

  const empty = boxes.filter((box) => !box.value.trim()).length;
  const unclear = boxes.filter((box) => !box.validity.valid).length;
  message.textContent = `Saved as ${file}. Hand that file in.`;
  if (empty) message.textContent += ` Boxes still empty: ${empty}.`;
  if (unclear) message.textContent += ` Boxes in red, which hold no number: ${unclear}.`;
}

async function open({ target }) {
  const saved = await new Response(target.files[0]).json().catch(() => null);
  target.value = ""; // so that the same file can be chosen again
  if (saved?.worksheet !== worksheet || String(saved.copy) !== copy || !saved.answers) {
    message.textContent = `That file was not saved from this sheet. Look for ${file}.`;
    return;
  }
  const textOf = (box) => (box === nameBox ? saved.name : saved.answers[box.name]) ?? "";
  const differs = fields.some((box) => box.value && box.value !== textOf(box));
  if (differs && !confirm("Replace what is on this sheet with the file's answers?")) return;
  message.textContent = "Opened.";
  for (const box of fields) box.value = textOf(box);
  fields.forEach(keep);
}

document.querySelector("button").addEventListener("click", save);
document.querySelector("footer input").addEventListener("change", open);
document.querySelector(".sheet").addEventListener("input", ({ target }) => {
  message.textContent = "";
  keep(target);
});
addEventListener("storage", restore);
addEventListener("beforeunload", (event) => isAtRisk && event.preventDefault());
withStorage(restore);
