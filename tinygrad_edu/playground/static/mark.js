// The Mark tab. gradebook.py says what to run, and what the replies are worth. This only runs it.

import { partsOf } from "./page.js";
import { Python, python } from "./python.js";

const LARGEST_FILE = 50e6; // bytes. A notebook holds its pictures.
const MOST_MEMORY = 2 ** 30;
const { find, on } = partsOf("#mark");
const { source, files, seconds } = find("form").elements;

export const address = () => [["mark", ""]];

async function read(file) {
  const start = file.slice(0, LARGEST_FILE);
  const text = await start.text().catch(() => ""); // a folder has none
  return { name: file.name, text };
}

async function ask(name, options) {
  const reply = await python.ask("gradebook", name, options);
  if (reply.error) throw new Error(reply.error);
  return reply;
}

// A cell that ends its Python costs only its own exercise: the others run again in a new one.
async function run(cells) {
  const sandbox = new Python(MOST_MEMORY);
  const { error } = await sandbox.ready;
  if (error) throw new Error(error);
  const tried = [];
  for (const cell of cells) {
    const timer = setTimeout(() => sandbox.stop(), 1000 * seconds.value);
    const reply = { ...(await sandbox.ask("checking", "run", cell, () => {})) };
    clearTimeout(timer);
    if (reply.stopped || reply.error || reply.full) {
      sandbox.stop();
      const isSpared = (other, i) =>
        other !== cell && (i < tried.length || !cell.exercise || other.exercise !== cell.exercise);
      return [...(await run(cells.filter(isSpared))), [cell, reply]];
    }
    tried.push([cell, reply]);
  }
  sandbox.stop();
  return tried;
}

async function mark(say) {
  say("Trying the lesson's own solutions…");
  const [lesson, ...others] = await Promise.all([...source.files, ...files.files].map(read));
  const { trial, jobs } = await ask("plan", { source: lesson, files: others });
  await ask("judge_trial", { run: await run(trial) });
  const [runs, waiting] = [[], jobs.entries()];
  async function takeTurns() {
    for (const [i, cells] of waiting) {
      say(`Marking: ${runs.filter(Boolean).length} of ${jobs.length} done. Keep this page open.`);
      runs[i] = await run(cells);
    }
  }
  await Promise.all([takeTurns(), takeTurns()]);
  return ask("report", { runs });
}

on("form", "submit", async () => {
  find("fieldset").disabled = true;
  find(".error").textContent = find(".marks").textContent = "";
  const say = (words) => find("[role=status]").replaceChildren(words);
  try {
    find(".marks").innerHTML = (await mark(say)).html;
  } catch (error) {
    find(".error").textContent = error.message;
  }
  say("");
  find("fieldset").disabled = false;
});
