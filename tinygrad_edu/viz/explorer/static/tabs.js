// The header: which section shows, and light or dark.

const tabs = [...document.querySelectorAll("nav button")];
const sections = [...document.querySelectorAll("main > section")];

function showSection(chosen) {
  sections.forEach((section, i) => {
    section.hidden = i !== chosen;
    tabs[i]?.setAttribute("aria-current", i === chosen);
  });
}

tabs.forEach((tab, i) => {
  tab.addEventListener("click", () => showSection(i));
});
showSection(0);

const darkness = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => document.documentElement.classList.toggle("dark", darkness.matches);
darkness.addEventListener("change", followSystem);
followSystem();
document.querySelector("#theme").addEventListener("click", () => {
  document.documentElement.classList.toggle("dark");
});
