"""A user's own net fits a slide, and what its picture says is true."""

import re
import statistics

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.viz.graph.scene import Chart, Grid

rng = np.random.default_rng(0)


def weights(*shape):
    return tg.Parameter(rng.normal(size=shape) / 2)


def text_height(picture):
    """That of the median line of text, in pixels, once the picture is scaled to fit 1920 × 1080."""
    svg = picture.svg()
    width, height = map(float, re.findall(r'<svg width="(\d+)pt" height="(\d+)pt"', svg)[0])
    sizes = map(float, re.findall(r'font-size="([\d.]+)"', svg))
    return statistics.median(sizes) * min(1920 / width, 1080 / height)


def titles(picture):
    return [box.lines[0].text for box in picture.scene.boxes]


def figures(picture, kind):
    found = (figure for box in picture.scene.boxes for figure in box.figures)
    return [figure for figure in found if isinstance(figure, kind)]


def four_layers(rows=32, width=16):
    x, y = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 1))
    h = x
    for n_in, n_out in [(3, width), (width, width), (width, width)]:
        h = tg.tanh(h @ weights(n_in, n_out) + weights(n_out))
    return ((h @ weights(width, 1) + weights(1) - y) ** 2).mean()


def recurrent():
    """The loss, and the state after each of 10 steps."""
    U, W, states = weights(3, 12), weights(12, 12), [np.zeros((8, 12))]
    for x in rng.normal(size=(10, 8, 3)):
        states.append(tg.tanh(x @ U + states[-1] @ W))
    return ((states[-1] @ weights(12)) ** 2).mean(), states[1:]


def scalar_net():
    """As in micrograd: 3 inputs, and layers of 4, 4 and 1 neurons, on 4 rows."""
    sizes = [(3, 4), (4, 4), (4, 1)]
    net = [[[tg.Value(w) for w in rng.normal(size=a + 1)] for _ in range(b)] for a, b in sizes]
    loss = 0
    for x in rng.normal(size=(4, 3)).tolist():
        for layer in net:
            x = [sum(map(tg.multiply, w, x), b).tanh() for b, *w in layer]
        loss = loss + (x[0] - 1) ** 2
    return loss


def convolutional():
    first = nn.Conv2d(1, 8, 3, "relu", padding="same"), nn.MaxPool2d(2)
    second = nn.Conv2d(8, 16, 3), nn.BatchNorm(16), tg.relu, nn.MaxPool2d(2)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Dropout(0.2), nn.Linear(576, 10))


class Block(nn.Module):
    def __init__(self):
        self.norms = [nn.LayerNorm(8), nn.LayerNorm(8)]
        self.attend, self.think = nn.SelfAttention(8, 2, causal=True), nn.MLP([8, 32, 8], "gelu")

    def forward(self, x):
        x = x + self.attend(self.norms[0](x))
        return x + self.think(self.norms[1](x))


class GPT(nn.Module):
    def __init__(self):
        self.token, self.place = nn.Embedding(27, 8), nn.Embedding(5, 8)
        self.blocks = [Block(), Block()]
        self.norm, self.head = nn.LayerNorm(8), nn.Linear(8, 27)

    def forward(self, text):
        x = self.token(text) + self.place(np.arange(5))
        for block in self.blocks:
            x = block(x)
        return self.head(self.norm(x))


class Loop(nn.Module):
    def __init__(self):
        self.read, self.recall = nn.Linear(3, 5), nn.Linear(5, 5)

    def forward(self, x):
        h = np.zeros((len(x), 5))
        for t in range(x.shape[1]):
            h = tg.tanh(self.read(x[:, t]) + self.recall(h))
        return h


def lstm_loss():
    _, (h, _) = nn.LSTM(3, 6)(rng.normal(size=(4, 10, 3)))
    return nn.cross_entropy(nn.Linear(6, 2)(h), [0, 1, 1, 0])


TEXT = np.zeros((1, 5), int)
PICTURES = {
    "four layers": lambda: tg.draw(four_layers()),
    "four tiny layers": lambda: tg.draw(four_layers(rows=4, width=3)),
    "MLP": lambda: tg.draw(nn.MLP([5, 16, 16, 8, 3])(rng.normal(size=(32, 5))).mean()),
    "XOR": lambda: tg.draw(nn.mse(nn.MLP([2, 3, 1])(np.eye(4, 2)), [0, 1, 1, 0])),
    "RNN": lambda: tg.draw(recurrent()[0]),
    "LSTM": lambda: tg.draw(lstm_loss()),
    "scalars": lambda: tg.draw(scalar_net()),
    "convolutions": lambda: tg.draw(convolutional(), example=np.zeros((1, 1, 28, 28))),
    "GPT": lambda: tg.draw(GPT(), example=TEXT),
    "loop": lambda: tg.draw(Loop(), example=np.zeros((2, 10, 3))),
}


@pytest.mark.parametrize("draw", PICTURES.values(), ids=PICTURES)
def test_text_is_16_pixels_high_on_a_slide(draw, read):
    picture = draw()
    assert text_height(picture) >= 16
    assert read(picture).collisions() == []


def test_auto_is_the_direction_with_the_larger_text(height_regression):
    chain = tg.sin(tg.sin(weights(6, 2))).sum()  # of tall boxes
    for loss, best in [(height_regression()[0], "down"), (chain, "right")]:
        heights = {way: text_height(tg.draw(loss, direction=way)) for way in ("down", "right")}
        assert text_height(tg.draw(loss)) == heights.pop(best) > max(16, *heights.values())


def test_a_small_matrix_is_whole(drawn):
    A = tg.Parameter(np.arange(1, 10).reshape(3, 3))
    lines = drawn((A**2).sum()).box("A")
    assert lines[:3] == ["A", "shape (3, 3)", "∂L/∂A"]
    assert lines[3:] == [str(n) for n in [*range(1, 10), *range(2, 20, 2)]]


def test_a_large_matrix_is_a_heat_map_in_which_no_outlier_is_lost():
    W = tg.Parameter(np.zeros((300, 500)))
    W.data[123, 457] = -2
    picture = tg.draw((W**2).sum())
    value, gradient = picture.scene.boxes[0].figures
    assert (value.caption.text, gradient.caption.text) == ("shape (300, 500)", "‖∂L/∂W‖ = 4")
    assert value.cells == gradient.cells == "heat"
    assert picture.dot.source.count('BGCOLOR="#b84a00"') == 3  # in each map, and in the legend
    assert len(picture.dot.source) < 200_000


def test_a_folded_layer_says_what_flows_back(drawn):
    X, W1, W2, W3 = rng.normal(size=(9, 5)), weights(5, 5), weights(5, 5), weights(5, 5)
    h1 = tg.tanh(X @ W1 + 1)
    h2 = tg.tanh(h1 @ W2 + 1)
    loss = (h2 @ W3).sum()
    size = np.linalg.norm((W3.data.sum(1) * (1 - h2.data**2)) @ W2.data.T)
    picture = drawn(loss)
    assert picture.box("layer 2")[1] == "h2 = tanh(h1 @ W2 + 1)"
    assert picture.box("layer 3")[1] == "z3 = h2 @ W3"
    assert f"‖∂L/∂h1‖ = {size:.4g}" in picture.box("layer 1")
    assert picture.labels("layer 1", "layer 2") == []  # it would only say that again


def test_a_recurrent_net_shows_its_gradient_through_time():
    loss, states = recurrent()
    (chart,) = figures(tg.draw(loss), Chart)
    assert [step for step, _ in chart.bars] == [str(t) for t in range(1, 11)]
    expected = [np.linalg.norm(g.data) for g in tg.gradients(loss, states)]
    np.testing.assert_allclose([size for _, size in chart.bars], expected)
    assert len(figures(tg.draw(lstm_loss()), Chart)[0].bars) == 10


def test_scalars_fold_by_layer_and_then_by_neuron():
    loss = scalar_net()
    layers = ["layer 1: 4 neurons", "layer 2: 4 neurons", "layer 3: 1 neuron, used 4 times"]
    assert titles(picture := tg.draw(loss))[:3] == layers
    assert [grid.array.shape for grid in figures(picture, Grid)] == [(4, 4)] * 4 + [(4, 1)] * 2
    assert titles(tg.draw(loss, max_boxes=100)).count("neuron 4, used 4 times") == 2


def test_a_blank_picture_gives_only_the_inputs(drawn):
    w, X = tg.Parameter([[7, 9]]), tg.Tensor([[3], [5]])
    loss = tg.sin(X @ w * tg.Value(8, "k")).sum()
    numbers = re.findall(r"(?<![\w.])\d[\d.]*", " ".join(drawn(loss, show="blank").texts))
    assert set(numbers) == {"7", "9", "3", "5", "8", "1", "2"}  # 1 and 2 are in the shapes
    assert "∂L/∂k = ________" in drawn(loss, show="blank").box("k")


def test_shapes_alone(drawn):
    W, X = weights(3, 2), rng.normal(size=(5, 3))
    picture = drawn((X @ W).sum(), show="shapes")
    assert [picture.box(name)[1:] for name in ("W", "v1")] == [["shape (3, 2)"], ["shape (5, 2)"]]
    assert picture.labels("W", "v1")[0][0] == "Xᵀ @ ↑"


def test_several_results_share_one_graph(drawn):
    a, b = tg.Value(2), tg.Value(3)
    product, total = a * b, a + b
    picture = drawn([product, total])
    assert picture.box("a") == ["a", "2", "∂product/∂a = 3"]
    assert picture.box("total") == ["total = a + b", "5"]


def test_the_legend_does_not_call_a_prediction_the_loss():
    rate = tg.Parameter(2) * 3
    assert tg.draw(rate).scene.legend["loss"] == "result"
    assert tg.draw((rate - 1) ** 2).scene.legend["loss"] == "loss"


def test_blocks_show_skips_and_repeats():
    scene = tg.draw(GPT(), example=TEXT).scene
    assert "blocks.0: Block × 2" in [group.title for group in scene.groups]
    joins = {box.id for box in scene.boxes if box.kind == "join"}
    skips = [edge for edge in scene.edges if edge.kind == "skip"]
    assert len(skips) == 2 and all({edge.source, edge.target} <= joins for edge in skips)
    lines = [[line.text for line in box.lines] for box in scene.boxes]
    assert ["attend: SelfAttention", "(1, 5, 8)", "288 parameters"] in lines
    assert titles(tg.draw(GPT(), example=TEXT, depth=0)) == ["TEXT", "GPT", "output"]
    assert "query: Linear" in titles(tg.draw(GPT(), example=TEXT, depth=3))


def test_a_loop_through_time_is_one_block():
    picture = tg.draw(Loop(), example=np.zeros((2, 10, 3)))
    assert titles(picture) == ["input", "10 steps of read, recall, add, tanh", "output"]
    assert picture.scene.boxes[1].lines[2].text == "50 parameters"


def test_several_inputs_and_outputs():
    class Both(nn.Module):
        def forward(self, a, b):
            return {"sum": a + b, "others": (a * b, a - b)}

    found = titles(tg.draw(Both(), example=(np.ones(2), np.ones(2))))
    assert found[:2] == ["input", "input_2"] and found.count("output") == 3


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"show": "blank"}, "Draw model"),
        ({"depth": 1}, "example=x"),
        ({"example": [[1, 2]], "input_names": ["a", "b"]}, "Give one"),
    ],
)
def test_options_that_do_not_suit_a_module(options, remedy):
    with pytest.raises(ValueError, match=remedy):
        tg.draw(nn.Linear(2, 1), **options)


def test_a_summary_counts_and_changes_nothing():
    net = convolutional()
    before = {name: value.copy() for name, value in net.state_dict().items()}
    summary = tg.summary(net, example=rng.normal(size=(2, 1, 28, 28)))
    assert summary.rows[0] == ("layers.0", "Conv2d", [(2, 8, 28, 28)], 8 * 9 + 8)
    assert summary.parameters == 80 + (16 * 72 + 16) + 32 + 5770
    assert str(summary).splitlines()[-1].split() == ["Total", "Sequential", "(2,", "10)", "7,050"]
    np.testing.assert_equal(net.state_dict(), before)
    assert net.training and "forward" not in vars(net[0])
