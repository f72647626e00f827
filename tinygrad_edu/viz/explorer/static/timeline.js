// Each figure lists its changes as [selector, attribute, a value for each frame or one for all].

const read = (parent) => JSON.parse(parent.querySelector(":scope > script").textContent);

export function animated(figure) {
  const changes = read(figure);
  return (frame) => {
    for (const [selector, attribute, values] of changes) {
      const value = values[frame] ?? values[0];
      for (const element of figure.querySelectorAll(selector)) {
        if (attribute === "text") element.textContent = value;
        else element.setAttribute(attribute, value);
      }
    }
  };
}

for (const figure of document.querySelectorAll("figure")) animated(figure)(0);

for (const section of document.querySelectorAll(".timeline")) {
  const { captions, kept } = read(section);
  const figures = [...section.querySelectorAll("figure")].map(animated);
  const slider = section.querySelector(".player input");
  const show = () => {
    section.dataset.place = slider.value;
    for (const showFrame of figures) showFrame(slider.valueAsNumber);
    section.querySelector("output").textContent = captions[slider.value];
    slider.setAttribute("aria-valuetext", captions[slider.value]);
  };
  slider.max = captions.length - 1;
  slider.value = section.dataset.place ?? kept;
  slider.addEventListener("input", show);
  show();
}
