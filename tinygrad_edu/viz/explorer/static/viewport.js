// Zooms the graph, which the browser scrolls. A "look" event on the stage brings the elements in
// its detail into view.

const MARGIN = 40;
const LEGIBLE = 0.65; // a graph that fits at this scale is shown whole
const COMFORTABLE = 0.8; // and a larger one at this, a part at a time
const LARGEST = 1.5;

// The nearest scroll to `shift`, along one axis, that brings start..end within near..far.
function toReveal(shift, start, end, near, far) {
  const margin = Math.min(MARGIN, (far - near - (end - start)) / 2);
  return Math.min(start - near - margin, Math.max(shift, end - far + margin));
}

for (const stage of document.querySelectorAll(".stage")) {
  const viewport = stage.querySelector(".viewport");
  const canvas = stage.querySelector(".canvas");
  let scale = 1;
  let watched = [];
  let zoomedByHand = false;
  let dragged = 0;
  let fingersApart = 0;

  const panBy = (left, top) => viewport.scrollBy({ left, top, behavior: "instant" });
  const setScale = (wanted) => {
    scale = wanted;
    canvas.style.setProperty("--scale", scale);
  };
  // What is under the pointer stays there, or else what is in the middle.
  const zoomBy = (factor, pointer) => {
    const [room, before] = [viewport, canvas].map((part) => part.getBoundingClientRect());
    const x = pointer?.clientX ?? room.x + room.width / 2;
    const y = pointer?.clientY ?? room.y + room.height / 2;
    zoomedByHand = true;
    setScale(Math.min(5, Math.max(0.03, scale * factor)));
    const after = canvas.getBoundingClientRect();
    const ratio = after.width / before.width;
    panBy(after.x + (x - before.x) * ratio - x, after.y + (y - before.y) * ratio - y);
  };

  const look = (elements) => {
    watched = elements;
    const room = viewport.getBoundingClientRect();
    if (!room.width) return;
    const whole = Math.min(room.width / canvas.offsetWidth, room.height / canvas.offsetHeight);
    const inParts = elements.length && whole < LEGIBLE;
    if (!zoomedByHand) setScale(inParts ? COMFORTABLE : Math.min(LARGEST, whole));
    let [x, y] = [0, 0];
    // If the ends of a long edge cannot both be seen, the first has the last word.
    for (const box of elements.map((element) => element.getBoundingClientRect()).reverse()) {
      x = toReveal(x, box.left, box.right, room.left, room.right);
      y = toReveal(y, box.top, box.bottom, room.top, room.bottom);
    }
    viewport.scrollTo(viewport.scrollLeft + x, viewport.scrollTop + y);
  };
  const fit = () => {
    zoomedByHand = false;
    look([]);
  };
  stage.addEventListener("look", (event) => look(event.detail));
  new ResizeObserver(() => look(watched)).observe(stage);

  viewport.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 300), event);
  });
  viewport.addEventListener("touchmove", ({ touches: [a, b] }) => {
    const apart = b ? Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) : 0;
    if (apart && fingersApart) zoomBy(apart / fingersApart, a);
    fingersApart = apart;
  });
  viewport.addEventListener("pointerdown", () => {
    dragged = fingersApart = 0;
  });
  viewport.addEventListener("mousemove", ({ buttons, movementX, movementY }) => {
    if (!buttons) return;
    dragged += Math.hypot(movementX, movementY);
    panBy(-movementX, -movementY);
  });
  // The end of a drag is no click.
  viewport.addEventListener("click", (event) => dragged > 6 && event.stopPropagation(), true);

  const zooms = { "+": () => zoomBy(1.25), "-": () => zoomBy(0.8), 0: fit };
  const pans = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };
  for (const button of stage.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", zooms[button.dataset.zoom]);
  }
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("[type=text]");
    if (!stage.clientWidth || typing || event.ctrlKey || event.metaKey) return;
    if (event.shiftKey && pans[event.key]) panBy(...pans[event.key]);
    else zooms[event.key === "=" ? "+" : event.key]?.();
  });
}
