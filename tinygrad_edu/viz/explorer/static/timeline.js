// Each figure lists its changes as [selector, attribute, a value for each frame or one for all].

const read = (parent) => JSON.parse(parent.querySelector(":scope > script").textContent);

function showFrame(figure, frame) {
  figure.changes ??= read(figure);
  for (const [selector, attribute, values] of figure.changes) {
    const [element, value] = [figure.querySelector(selector), values[frame] ?? values[0]];
    if (attribute === "text") element.textContent = value;
    else element.setAttribute(attribute, value);
  }
}

for (const figure of document.querySelectorAll("figure")) showFrame(figure, 0);

for (const section of document.querySelectorAll(".timeline")) {
  const { captions, kept } = read(section);
  const slider = section.querySelector(".player input");
  const show = () => {
    section.dataset.place = slider.value;
    for (const figure of section.querySelectorAll("figure")) showFrame(figure, slider.value);
    section.querySelector("output").textContent = captions[slider.value];
    slider.setAttribute("aria-valuetext", captions[slider.value]);
  };
  slider.max = captions.length - 1;
  slider.value = section.dataset.place ?? kept;
  slider.addEventListener("input", show);
  show();
}
