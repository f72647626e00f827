// What the tabs share: finding and making elements, the address, the browser's storage, and the dialog.

export const built = JSON.parse(document.querySelector("body > script").textContent);

export function partsOf(name) {
  const section = document.querySelector(name);
  const find = (selector) => section.querySelector(selector);
  const all = (selector) => [...section.querySelectorAll(selector)];
  const on = (selector, type, action) => find(selector).addEventListener(type, action);
  const onPress = (button, action) => on(`[name=${button}]`, "click", action);
  return { section, find, all, on, onPress };
}

export const make = (name, properties) => Object.assign(document.createElement(name), properties);

// An address is a list of [name, value]. A + stays a +, so that anyone can type one.
export const parse = (text) => [...new URLSearchParams(text.replaceAll("+", "%2B"))];

export function format(fields) {
  const legible = (text) =>
    encodeURIComponent(text.toWellFormed()).replace(/%(2[BCF]|5[BDE])/g, decodeURIComponent);
  return fields.map((field) => field.map(legible).join("=")).join("&");
}

// A tab calls this when its state has changed, and main.js rewrites the address.
export const changed = () => dispatchEvent(new Event("statechange"));

// `kind` is "localStorage" or "sessionStorage". A browser may forbid either, or find it full.
export function storageOf(kind) {
  const ours = "tinygrad_edu ";
  const attempt = (use) => {
    try {
      return use(window[kind]);
    } catch {
      return null;
    }
  };
  const read = (key) => attempt((kept) => kept.getItem(ours + key));
  const write = (key, text) =>
    attempt((kept) => kept[text === null ? "removeItem" : "setItem"](ours + key, text)) !== null;
  const keys = () => (attempt(Object.keys) ?? []).map((key) => key.replace(ours, ""));
  return { read, write, keys };
}

// An option is a text, or [value, text].
export function setOptions(select, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value)));
  select.value = chosen;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

export const saveAs = (download, text) =>
  make("a", { download, href: URL.createObjectURL(new Blob([text])) }).click();

const LONG_LINK = 8_000;
export const LONGEST_LINK = 500_000; // Firefox opens none over a megabyte

// `textFor` is told whether the reader has agreed to put their data in the text.
export function offer(title, remark, textFor, { asksAboutData, isLink, rows = 4 } = {}) {
  const { section: dialog, find } = partsOf("body > dialog");
  const { data, text, copy, save, saved } = find("form").elements;
  find("h2").textContent = title;
  find(".remark").textContent = remark;
  data.checked = false;
  data.parentElement.hidden = !asksAboutData;
  saved.parentElement.hidden = !isLink;
  text.rows = rows;
  data.onchange = () => {
    const whole = textFor(data.checked);
    save.hidden = find(".warning").hidden = !isLink || whole.length < LONG_LINK;
    text.hidden = copy.hidden = isLink && whole.length > LONGEST_LINK;
    text.value = text.hidden ? "" : whole;
    const how = "Open the playground, press Link, and choose this file there.";
    save.onclick = () => saveAs("playground link.txt", `${how}\n${whole}\n`);
    copy.textContent = "Copy";
  };
  data.onchange();
  copy.onclick = () => {
    text.select();
    // Unlike navigator.clipboard, this works on a host without HTTPS.
    if (document.execCommand("copy")) copy.textContent = "Copied";
  };
  dialog.showModal();
  text.scrollTop = 0;
  copy.focus();
}
