"""A weight that is used at every step of a chain, as in a hand-written recurrence."""

import pytest

import tinygrad_edu as tg
from tinygrad_edu.viz.explorer import walk


def chain(steps):
    w, h = tg.Value(2, name="w"), tg.Value(0, name="h")
    for _ in range(steps):
        h = h + w
    return h


def test_a_card_sums_up_many_uses(visit):
    page = visit(tg.explore(chain(16)).html)
    slider, cards = page.get_by_role("slider"), []
    for _ in range(int(slider.get_attribute("max"))):
        page.keyboard.press("ArrowRight")
        cards.append(" ".join(page.locator(".card").inner_text().split()))
    eighth = next(card for card in cards if "from 7 earlier uses 7 +" in card)
    assert "+ from 8 more still to come" in eighth
    assert eighth.endswith("so far 8")
    assert "/∂w 16" in cards[-1]


def test_the_steps_of_a_loop_do_not_each_get_a_layout(monkeypatch):
    runs = []
    monkeypatch.setattr(walk, "pictures", lambda scenes: runs.append(scenes) or [""] * len(scenes))
    w = h = tg.Value(0.5, name="w")
    for _ in range(30):
        h = tg.tanh(h * w + 1)
    tg.explore(h)
    assert len(runs) == 1 and len(runs[0]) <= 3


@pytest.mark.parametrize(("steps", "opens_fully"), [(60, True), (200, False)])
def test_a_view_that_graphviz_would_labour_over_is_left_out(monkeypatch, steps, opens_fully):
    sizes = []
    monkeypatch.setattr(
        walk, "pictures", lambda scenes: [sizes.append(len(x.boxes)) for x in scenes]
    )
    tg.explore(chain(steps))
    assert (max(sizes) > steps) is opens_fully
