"""The explorer on convolutions and wide layers."""

import re

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.viz.explorer import views
from tinygrad_edu.viz.explorer.inspector import Labels, grids, node_details
from tinygrad_edu.viz.recording import Recording

LIT = """cells => cells.map(cell =>
    `${cell.closest("[data-key]").firstChild.firstChild.data.trim()}`
    + `[${cell.parentNode.firstChild.textContent}, ${cell.cellIndex - 1}]`)"""


def lit_by(page, box, pixel):
    page.locator(f".node[aria-label^='{box} =']").dispatch_event("click")
    page.locator(".pixels td").nth(pixel).click()
    return page.locator("td.lit").evaluate_all(LIT)


def test_a_pixel_lights_its_window_and_its_weights_even_where_they_are_0(visit):
    x = tg.Tensor(np.zeros((2, 1, 4, 4)), name="x")
    k = tg.Parameter(np.zeros((2, 1, 2, 2)), name="k")
    a = tg.relu(nn.conv2d(x, k, stride=2, padding=1).named("z")).named("a")
    page = visit(tg.explore(nn.max_pool2d(a, 2, stride=1).named("p").sum()).html)
    middle = [f"x[0, 0, {i}, {j}]" for i in (1, 2) for j in (1, 2)]
    weights = [f"k[1, 0, {i}, {j}]" for i in (0, 1) for j in (0, 1)]
    assert lit_by(page, "z", 13) == ["z[0, 1, 1, 1]", *middle, *weights]
    # In a corner, three of the four weights lie on padding.
    assert lit_by(page, "a", 18) == ["a[1, 0, 0, 0]", "x[1, 0, 0, 0]", "k[0, 0, 1, 1]"]
    window = [f"a[0, 1, {i}, {j}]" for i in (0, 1) for j in (1, 2)]
    assert lit_by(page, "p", 5) == ["p[0, 1, 0, 1]", *window]


def conv_net(blocks):
    layers = [
        x for _ in range(blocks) for x in (nn.Conv2d(1, 1, 3, "relu", padding=1), nn.MaxPool2d(1))
    ]
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 3))
    return Recording(nn.cross_entropy(net(np.ones((2, 1, 4, 4))), [0, 1]))


@pytest.mark.parametrize("blocks", [1, 2, 5])
def test_closing_a_layer_opens_no_other(blocks):
    scenes, tried = views.views_of(conv_net(blocks), 50), 0

    def folded(scene):
        return {x for box in views.folds(scene) for x in box.nodes if x.op}

    for scene, ways in zip(scenes, views.toggles(scenes), strict=True):
        for frame in (x.id for x in scene.groups if x.id in ways):
            after, tried = scenes[ways[frame]], tried + 1
            assert folded(scene) <= folded(after)
            if blocks < 3:  # and in a small net, it closes no other
                layer = next(box for box in after.boxes if box.id == frame)
                assert folded(after) - folded(scene) <= set(layer.nodes)
    assert tried > 3


def test_all_four_gates_of_an_lstm_can_be_read():
    lstm = nn.LSTM(4, 16)
    recording = Recording(lstm(np.ones((8, 20, 4)))[0].sum())
    details = node_details(recording, recording.nodes, {})
    page = details[recording.numbers[lstm.weight_hidden]]
    cells = [float(x) for x in re.findall(r"<td[^>]*>([^<]*)", page)]
    np.testing.assert_allclose(cells[: 16 * 64], lstm.weight_hidden.data.ravel(), rtol=1e-5)


def test_a_matrix_that_is_cut_keeps_its_share_of_dead_units_and_says_so():
    matrix = np.random.default_rng(0).uniform(1, 2, (256, 200)) * (np.arange(200) < 70)
    (page,) = grids([matrix], Labels(), 1024)
    cells = np.array(re.findall(r"<td[^>]*>([^<]*)", page), float)
    assert (cells == 0).mean() == pytest.approx(0.65, abs=0.05)
    assert "a sample of 1,024 of its 51,200" in page
