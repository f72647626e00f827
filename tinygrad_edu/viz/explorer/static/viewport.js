// Pan and zoom. A "look" event on the stage brings the elements in its detail into view.

const MARGIN = 20;
const LEGIBLE = 0.65; // a graph that fits at this scale is shown whole
const COMFORTABLE = 0.8; // and a larger one at up to this, a part at a time
const LARGEST = 1.5;

for (const stage of document.querySelectorAll(".stage")) {
  const canvas = stage.querySelector(".canvas");
  const pointers = new Map();
  let corner = [0, 0]; // of the canvas, in the stage. Every such pair is across, and then down.
  let scale = 1;
  let watched = [];
  let zoomedByHand = false;
  let dragged = 0;

  const room = () => [stage.clientWidth, stage.clientHeight];
  const move = (along, glide = false) => {
    corner = corner.map(along);
    canvas.classList.toggle("glides", glide);
    canvas.style.setProperty("--view", `matrix(${scale}, 0, 0, ${scale}, ${corner})`);
  };
  const panBy = (...distances) => move((now, axis) => now + distances[axis]);
  const zoomBy = (factor, about = room().map((length) => length / 2)) => {
    const ratio = Math.min(5, Math.max(0.03, scale * factor)) / scale;
    scale *= ratio;
    zoomedByHand = true;
    move((now, axis) => about[axis] - (about[axis] - now) * ratio);
  };

  // Where some elements start and how far they reach along each axis, in the canvas's own units.
  const bounds = (elements) => {
    const [whole, ...boxes] = [canvas, ...elements].map((x) => x.getBoundingClientRect());
    const span = (near, far) => {
      const start = Math.min(...boxes.map((box) => box[near]));
      const size = Math.max(...boxes.map((box) => box[far])) - start;
      return [start - whole[near], size].map((x) => (x * canvas.offsetWidth) / whole.width);
    };
    return [span("left", "right"), span("top", "bottom")];
  };
  const scaleToHold = (part) =>
    Math.min(LARGEST, ...room().map((length, axis) => (length - 2 * MARGIN) / part[axis][1]));

  const look = (elements, glide = true) => {
    if (!stage.clientWidth || !canvas.offsetWidth) return;
    const whole = bounds([canvas]);
    let part = elements.length ? bounds(elements) : whole;
    if (!zoomedByHand) {
      const close = Math.max(LEGIBLE, Math.min(COMFORTABLE, scaleToHold(part)));
      scale = elements.length && scaleToHold(whole) < LEGIBLE ? close : scaleToHold(whole);
    }
    // The ends of a long edge cannot both be seen.
    if (elements.length && scale > 1.05 * scaleToHold(part)) part = bounds([elements[0]]);
    // Centre a graph that fits. Otherwise move only if the part is out of sight.
    move((now, axis) => {
      const [from, size, all] = [...part[axis], whole[axis][1]].map((x) => x * scale);
      const length = room()[axis];
      if (all <= length) return (length - all) / 2;
      if (now + from >= MARGIN && now + from + size <= length - MARGIN) return now;
      return Math.min(MARGIN, Math.max(length - all - MARGIN, (length - size) / 2 - from));
    }, glide);
  };
  const watch = (elements) => {
    watched = elements;
    look(watched);
  };
  const fit = () => {
    zoomedByHand = false;
    watch([]);
  };

  stage.addEventListener("look", (event) => watch(event.detail));
  stage.addEventListener("focusin", ({ target }) => {
    if (canvas.contains(target) && target.matches(":focus-visible")) look([target]);
  });
  new ResizeObserver(() => look(watched, false)).observe(stage);

  const inStage = ({ clientX, clientY }) => {
    const { left, top } = stage.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) zoomBy(Math.exp(-event.deltaY / 300), inStage(event));
    else panBy(-event.deltaX, -event.deltaY);
  });
  stage.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, inStage(event));
    dragged = 0;
  });
  document.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [[x0, y0], [x, y]] = [pointers.get(event.pointerId), inStage(event)];
    pointers.set(event.pointerId, [x, y]);
    dragged += Math.hypot(x - x0, y - y0);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (!other) return panBy(x - x0, y - y0);
    const apart = (a, b) => Math.hypot(a - other[0], b - other[1]) || 1;
    zoomBy(apart(x, y) / apart(x0, y0), other);
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    document.addEventListener(ending, (event) => pointers.delete(event.pointerId));
  }
  const ignoreEndOfDrag = (event) => {
    if (dragged > 6) event.stopPropagation();
    dragged = 0;
  };
  stage.addEventListener("click", ignoreEndOfDrag, { capture: true });

  const zooms = { "+": () => zoomBy(1.25), "-": () => zoomBy(0.8), 0: fit };
  const pans = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };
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
