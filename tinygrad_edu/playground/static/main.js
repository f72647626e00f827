// Keeps the address and the tabs in step. The first field of an address says which tab it is for.

import * as code from "./code.js";
import * as expression from "./expression.js";
import * as mark from "./mark.js";
import * as net from "./net.js";
import { changed, format, offer, parse } from "./page.js";
import { python } from "./python.js";

const tabs = [expression, net, code, mark];
const TAB_OF = { expression: 0, net: 1, code: 2, lesson: 2, mark: 3 };
const buttons = [...document.querySelectorAll("nav button")];
const opened = new Set();
let shown = null;

function show(tab, fields) {
  if (tab !== shown) shown?.leave?.();
  shown = tab;
  if (fields || !opened.has(tab)) tab.open(fields ?? []);
  opened.add(tab);
  changed();
}

function follow(address) {
  const fields = parse(address);
  const index = TAB_OF[fields[0]?.[0]] ?? 0;
  opened.add(tabs[index]); // so that the click does not open it on its defaults first
  buttons[index].click();
  show(tabs[index], fields[0]?.[0] in TAB_OF ? fields : []);
}

buttons.forEach((button, i) => {
  button.addEventListener("click", () => show(tabs[i]));
});
addEventListener("hashchange", ({ newURL }) => {
  history.replaceState(null, "", newURL); // a late rewrite may have just put the old address back
  follow(new URL(newURL).hash.slice(1));
});
for (const examples of document.querySelectorAll("[name=example]")) {
  examples.addEventListener("change", () => examples.value && follow(examples.value));
}

let timer = null; // a browser refuses many changes of address in a row
addEventListener("statechange", () => {
  clearTimeout(timer);
  timer = setTimeout(() => history.replaceState(null, "", `#${format(shown.address())}`), 150);
});

document.querySelector("#share").addEventListener("click", () => {
  const isLocal = ["127.0.0.1", "localhost"].includes(location.hostname);
  const remark = isLocal
    ? "This address works only on this computer. To send links, publish the playground."
    : "Whoever opens it starts with what you have set up here.";
  const link = (withData) =>
    `${location.href.split("#")[0]}#${format((shown.link ?? shown.address)(withData))}`;
  offer("A link to this", remark, link, { asksAboutData: shown.hasOwnData?.() });
});

// The explorer listens for keys on the whole page. Those that are meant for a field stop here.
for (const part of document.querySelectorAll(".controls, .derivation, #mark, dialog")) {
  part.addEventListener("keydown", (event) => event.stopPropagation());
}
addEventListener("submit", (event) => event.target.method === "dialog" || event.preventDefault());

document.querySelector("#from-disk").remove();
follow(location.hash.slice(1));
python.ready.then(({ error }) => {
  document.querySelector("#status").textContent = error ?? "";
});
