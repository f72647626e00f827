"""How soon the playground can be read and used, how fast it redraws, and how fast it trains.

It needs npm and Chromium. The site is served from this computer, so no download is counted.
"""

import shutil
import statistics
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tinygrad_edu.playground.site import server_for, write_site

VISITS, CHANGES, SECONDS = 5, 20, 10

# Each gives times in milliseconds, by the page's own clock, which starts with the visit.
HELPERS = """
window.drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
window.until = async (isSo) => { while (!isSo()) await drawn(); return performance.now(); };
window.text = (selector) => document.querySelector(selector)?.textContent ?? "";
"""
READABLE = """() => until(() => text("[data-shows=w-gradient]"))"""
CHANGE = """async (value) => {
    const [before, start] = [text(".canvas"), performance.now()];
    const input = document.querySelector(".variable [type=text]");
    input.value = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    await until(() => text(".canvas") !== before);
    await drawn();
    return [start, performance.now()];
}"""
# The first frames are slow on purpose, so that there is something to watch.
TRAIN = """async (seconds) => {
    const epoch = () => Number(text(".epoch").match(/\\d+/)?.[0]);
    const start = await until(() => epoch() >= 2000);
    let [first, now, longest, epochs] = [epoch(), start, 0, new Set()];
    while (now < start + 1000 * seconds) {
        await drawn();
        longest = Math.max(longest, performance.now() - now);
        now = performance.now();
        epochs.add(epoch());
    }
    return [(epoch() - first) / seconds, epochs.size / seconds, longest];
}"""
ADVISE = """async (title) => {
    const menu = document.querySelector("#net [name=example]");
    const isAdvised = () => !document.querySelector(".diagnosis button").hidden;
    const start = performance.now();
    menu.value = [...menu.options].find((option) => option.text === title).value;
    menu.dispatchEvent(new Event("change", { bubbles: true }));
    await until(() => !isAdvised());
    return (await until(isAdvised)) - start;
}"""
EXAMPLES = [
    "A rate that is too large", "One neuron cannot do XOR", "Overfitting", "Fading gradients",
    "Dead ReLUs",
]  # fmt: skip


def summary(milliseconds):
    low, *_, high = seconds = sorted(x / 1000 for x in milliseconds)
    return f"{statistics.median(seconds):.2f} s ({low:.2f} to {high:.2f})"


def measure(program, url):
    readable, live = [], []
    with sync_playwright() as playwright:
        for visit in range(VISITS):  # each in a new browser, with nothing cached
            browser = playwright.chromium.launch(executable_path=program)
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.add_init_script(HELPERS)
            page.goto(url, wait_until="commit")
            readable.append(page.evaluate(READABLE))
            page.goto(f"{url}#expression")
            page.wait_for_selector(".variable")
            live.append(page.evaluate(CHANGE, "9")[1])
            if visit < VISITS - 1:
                browser.close()
        print(f"The first screen can be read after {summary(readable)}")
        print(f"It has answered a changed value after {summary(live)}")
        changes = [page.evaluate(CHANGE, str(10 + i)) for i in range(CHANGES)]
        print(f"Each later change redraws in {summary(end - start for start, end in changes)}")

        page.goto(f"{url}#net=8,8&data=moons")
        page.click("[name=play]")
        rate, frames, longest = page.evaluate(TRAIN, SECONDS)
        print(f"2-8-8-1 with its maps: {rate:.0f} epochs and {frames:.1f} drawings a second")
        print(f"The longest wait for the page meanwhile was {longest / 1000:.2f} s")

        for title in EXAMPLES:
            print(
                f"{title}: the remedy is on show after {page.evaluate(ADVISE, title) / 1000:.1f} s"
            )


def main():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (program and shutil.which("npm")):
        return print("Skipped: this needs npm and chromium on the PATH.")
    with TemporaryDirectory() as folder, server_for(Path(folder), 0) as server:
        write_site(Path(folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        measure(program, f"http://127.0.0.1:{server.server_port}/")
        return server.shutdown()


if __name__ == "__main__":
    main()
