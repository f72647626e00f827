// Buttons and keys only move the slider. Each section listens to its own slider.

for (const player of document.querySelectorAll(".player")) {
  const section = player.closest("section");
  const slider = player.querySelector("input");
  const playButton = player.querySelector(".play");
  let timer = null;

  const isHidden = () => section.closest("[hidden]") !== null;
  const moveTo = (position) => {
    slider.value = position;
    slider.dispatchEvent(new Event("input"));
  };
  const setPlaying = (isOn) => {
    clearInterval(timer);
    timer = isOn && setInterval(tick, section.dataset.pace);
    playButton.ariaPressed = isOn;
    playButton.textContent = isOn ? "❚❚" : "▶\uFE0E"; // as text, and not as an emoji
  };
  const pause = () => setPlaying(false);
  const stepBy = (steps) => {
    pause();
    moveTo(slider.valueAsNumber + steps);
  };
  const tick = () => {
    const wanted = slider.valueAsNumber + 1;
    moveTo(wanted);
    // The section may hold the slider back, as the quiz does.
    if (slider.valueAsNumber !== wanted || slider.value === slider.max || isHidden()) pause();
  };
  const playOrPause = () => {
    if (timer) return pause();
    setPlaying(true);
    if (slider.value === slider.max) moveTo(0);
    else tick();
  };

  playButton.addEventListener("click", playOrPause);
  player.querySelector(".back").addEventListener("click", () => stepBy(-1));
  player.querySelector(".next").addEventListener("click", () => stepBy(1));
  slider.addEventListener("pointerdown", pause);

  const actions = {
    ArrowLeft: () => stepBy(-1),
    ArrowRight: () => stepBy(1),
    PageUp: () => stepBy(-1), // what a presenter's clicker sends
    PageDown: () => stepBy(1),
    Home: () => stepBy(-slider.value),
    End: () => stepBy(Number(slider.max)),
    " ": playOrPause,
  };
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    const typing = target.matches("[type=text]") && target.value !== "";
    const pressing =
      key === " " && target.matches("button, [role=button], input:not([type=range])");
    if (isHidden() || modified || typing || pressing || !actions[key]) return;
    event.preventDefault();
    actions[key]();
  });
}
