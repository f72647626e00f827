// What the tabs share: the address, the browser's storage, and the dialog.

export const built = JSON.parse(document.querySelector("body > script").textContent);

// An address is a list of [name, value]. A + stays a +, so that anyone can type one.
export const parse = (text) => [...new URLSearchParams(text.replaceAll("+", "%2B"))];

export function format(fields) {
  const legible = (text) =>
    encodeURIComponent(text.toWellFormed()).replace(/%(2[BCF]|5[BDE])/g, decodeURIComponent);
  return fields.map((field) => field.map(legible).join("=")).join("&");
}

// A tab calls this when its state has changed, and main.js rewrites the address.
export const changed = () => dispatchEvent(new Event("statechange"));

// `storage` is "localStorage" or "sessionStorage". A browser may forbid either, or find it full.
function tryWith(storage, use) {
  try {
    return use(window[storage]);
  } catch {
    return null;
  }
}

const OURS = "tinygrad_edu ";
export const recall = (storage, key) => tryWith(storage, (kept) => kept.getItem(OURS + key));
export const keys = (storage) =>
  (tryWith(storage, Object.keys) ?? []).map((key) => key.replace(OURS, ""));

export function keep(storage, key, text) {
  const change = (kept) => kept[text === null ? "removeItem" : "setItem"](OURS + key, text);
  return tryWith(storage, change) !== null;
}

// An option is a text, or [value, text].
export function setOptions(select, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value)));
  select.value = chosen;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

export function saveAs(download, text) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download }).click();
}

const LONG_LINK = 8_000;
export const LONGEST_LINK = 500_000; // Firefox opens none over a megabyte

// `textFor` is told whether the reader has agreed to put their data in the text.
export function offer(title, remark, textFor, { asksAboutData, isLink, rows = 4 } = {}) {
  const dialog = document.querySelector("body > dialog");
  const { data, text, copy, save, saved } = dialog.querySelector("form").elements;
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".remark").textContent = remark;
  data.checked = false;
  data.parentElement.hidden = !asksAboutData;
  saved.parentElement.hidden = !isLink;
  text.rows = rows;
  data.onchange = () => {
    const whole = textFor(data.checked);
    save.hidden = dialog.querySelector(".warning").hidden = !isLink || whole.length < LONG_LINK;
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
