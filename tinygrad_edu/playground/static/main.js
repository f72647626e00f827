// Keeps the address and the tabs in step. The first field of an address says which tab it is for.

import * as code from "./code.js";
import * as expression from "./expression.js";
import * as intro from "./intro.js";
import * as mark from "./mark.js";
import * as net from "./net.js";
import { changed, format, LONGEST_LINK, offer, parse, partsOf } from "./page.js";
import { python } from "./python.js";

const tabs = [intro, expression, net, code, mark];
const TAB_OF = { expression, net, code, course: code, lesson: code, mark };
const { find, all, on } = partsOf("body");
const buttons = all("nav button");
const opened = new Set();
let shown = null;
const linkTo = (fields) => `${location.href.split("#")[0]}#${format(fields)}`.replace(/#$/, "");

function show(tab, fields) {
  if (tab !== shown) shown?.leave?.();
  shown = tab;
  if (fields || !opened.has(tab)) tab.open?.(fields ?? []);
  opened.add(tab);
  changed();
}

function follow(address) {
  const fields = parse(address);
  const tab = Object.hasOwn(TAB_OF, fields[0]?.[0]) ? TAB_OF[fields[0][0]] : intro;
  opened.add(tab); // so that the click does not open it on its defaults first
  buttons[tabs.indexOf(tab)].click();
  show(tab, fields);
}

for (const [i, tab] of tabs.entries()) buttons[i].addEventListener("click", () => show(tab));
addEventListener("hashchange", ({ newURL }) => {
  history.replaceState(null, "", newURL); // a late rewrite may have just put the old address back
  follow(new URL(newURL).hash.slice(1));
});
for (const examples of all("[name=example]")) {
  examples.addEventListener("change", () => examples.value && follow(examples.value));
}

let timer = null; // a browser refuses many changes of address in a row
addEventListener("statechange", () => {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const link = linkTo(shown.address());
    history.replaceState(null, "", link.length > LONGEST_LINK ? linkTo([]) : link);
  }, 150);
});

on("#share", "click", () => {
  const isLocal = ["127.0.0.1", "localhost"].includes(location.hostname);
  const remark = isLocal
    ? "This address works only on this computer. To send links, publish the playground."
    : "Whoever opens it starts with what you have set up here.";
  const link = (withData) => linkTo((shown.link ?? shown.address)(withData));
  offer("A link to this", remark, link, { asksAboutData: shown.hasOwnData?.(), isLink: true });
});
on("dialog [name=saved]", "change", async ({ target }) => {
  const address = (await target.files[0].text()).match(/^http\S*?#(.+)/m)?.[1];
  target.value = "";
  if (!address) return alert("That file holds no link. Choose one that this dialog saved.");
  target.closest("dialog").close();
  follow(address);
});

// The explorer listens for keys on the whole page. Those that are meant for a field stop here.
for (const part of all(".controls, .derivation, #mark, dialog")) {
  part.addEventListener("keydown", (event) => event.stopPropagation());
}
addEventListener("submit", (event) => event.target.method === "dialog" || event.preventDefault());

find("#from-disk").remove();
follow(location.hash.slice(1));
python.ready.then(({ error }) => find("#status").replaceChildren(error ?? ""));
