// The header: which section shows, and light or dark.

const tabs = [...document.querySelectorAll("nav button")];
const main = document.querySelector("main");
const sections = [...document.querySelectorAll("main > section")];

function showSection(chosen) {
  main.dataset.place = chosen;
  sections.forEach((section, i) => {
    section.hidden = i !== chosen;
    tabs[i]?.setAttribute("aria-current", i === chosen);
  });
  // A report scrolls inside the page, and keys scroll only what has the focus.
  document.querySelector(".report:not([hidden])")?.focus();
}

for (const [i, tab] of tabs.entries()) tab.addEventListener("click", () => showSection(i));
showSection(Number(main.dataset.place ?? 0));

const darkness = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => document.documentElement.classList.toggle("dark", darkness.matches);
darkness.addEventListener("change", followSystem);
followSystem();
addEventListener("beforeprint", () => document.documentElement.classList.remove("dark"));
addEventListener("afterprint", followSystem);
document.querySelector("#theme").addEventListener("click", () => {
  document.documentElement.classList.toggle("dark");
});
