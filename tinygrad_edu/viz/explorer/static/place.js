// Keeps the reader's place across a reload. Whoever has a place writes it in `data-place`.

const holders = [...document.querySelectorAll("main, section")];
let hash = 0; // of all that the page says, so that a new page starts afresh
for (const letter of document.body.textContent) hash = (hash * 31 + letter.charCodeAt(0)) | 0;
const key = `${location.pathname} ${hash}`;

try {
  const places = JSON.parse(sessionStorage.getItem(key)) ?? [];
  for (const [i, place] of places.entries()) if (place) holders[i].dataset.place = place;
  addEventListener("pagehide", () => {
    sessionStorage.setItem(key, JSON.stringify(holders.map((holder) => holder.dataset.place)));
  });
} catch {
  // In a notebook, the page is allowed no storage.
}
