// Keeps the reader's place across a reload. Whoever has a place writes it in `data-place`.

const holders = [...document.querySelectorAll("main, section")];
const key = `${location.pathname} ${document.body.textContent.length}`; // a new page starts afresh

try {
  const places = JSON.parse(sessionStorage.getItem(key)) ?? [];
  for (const [i, place] of places.entries()) if (place) holders[i].dataset.place = place;
  addEventListener("pagehide", () => {
    sessionStorage.setItem(key, JSON.stringify(holders.map((holder) => holder.dataset.place)));
  });
} catch {
  // In a notebook, the page is allowed no storage.
}
