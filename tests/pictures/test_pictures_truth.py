"""Heat maps, tiles and folds show what is there, and nothing that is not."""

import random
import re
from itertools import cycle

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import ancestors
from tinygrad_edu.viz.graph.heat_maps import cells_of
from tinygrad_edu.viz.graph.labels import box_label
from tinygrad_edu.viz.graph.scene import Grid

rng = np.random.default_rng(0)


def words(picture):
    return [[line.text for line in box.lines] for box in picture.scene.boxes]


def names(picture):
    return [re.split(" = |: ", lines[0])[0] for lines in words(picture)]


def box_of(picture, name):
    return picture.scene.boxes[names(picture).index(name)]


def kinds_of_map(picture, name):
    return [x.cells for x in box_of(picture, name).figures if isinstance(x, Grid)]


def paths(scene):
    """Every pair of boxes of which the first leads to the second."""
    behind = {box.id: set() for box in scene.boxes}
    for box in scene.boxes:
        for edge in (edge for edge in scene.edges if edge.target == box.id):
            behind[box.id] |= {edge.source} | behind[edge.source]
    return {(start, end) for end in behind for start in behind[end]}


def leads(picture, start, end):
    return (box_of(picture, start).id, box_of(picture, end).id) in paths(picture.scene)


def strengths(array):
    """Of each cell that is drawn for it, from 0 for white to 1 for full colour."""
    (box,) = tg.draw(tg.Tensor(array)).scene.boxes
    blues = re.findall(r'BGCOLOR="#(..)..(..)"', box_label(box, wide=True))
    red, blue = np.array([[int(x, 16) for x in pair] for pair in blues]).T
    return np.where(red < blue, (255 - red) / (255 - 0x0A), (255 - blue) / 255)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("spread", [0.9, 2, 6])
def test_a_tanh_layer_looks_as_saturated_as_it_is(seed, spread):
    h = np.tanh(spread * np.random.default_rng(seed).normal(size=(256, 200)))
    assert abs(np.mean(strengths(h) > 0.95) - np.mean(abs(h) > 0.95)) < 0.1


DEAD = {
    "scattered": lambda rng: rng.permutation(200) < 130,
    "together": lambda rng: np.arange(200) < 130,
    "alternate": lambda rng: np.arange(200) % 2 == 0,
    "few": lambda rng: rng.permutation(200) < 20,
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dead", DEAD.values(), ids=DEAD)
def test_a_relu_layer_looks_as_dead_as_it_is(seed, dead):
    rng = np.random.default_rng(seed)
    dead = dead(rng)
    h = np.maximum(rng.normal(size=(256, 200)) - 100 * dead, 0)
    blank = strengths(h).reshape(12, 24) == 0
    assert abs(blank.all(0).mean() - dead.mean()) < 0.1
    assert abs(blank.mean() - np.mean(h == 0)) < 0.1


def test_a_value_and_its_gradient_show_the_same_real_elements():
    value = rng.normal(size=(100, 70))
    gradient = 2 * value * (rng.permutation(100) < 25)[:, None]
    shown, slopes = cells_of([value, gradient], tiled=False)
    assert np.isin(shown, value).all()
    assert ((slopes == 2 * shown) | (slopes == 0)).all()
    assert np.mean(slopes != 0) == 0.25


def test_one_nan_is_never_lost():
    value = rng.normal(size=(300, 300))
    value[17, 201] = np.nan
    assert np.isnan(cells_of([value], tiled=False)[0]).sum() == 1


def test_only_a_sample_is_called_one():
    notes = [tg.draw(tg.Tensor(np.ones((rows, 24)))).scene.notes for rows in (12, 13)]
    assert ["Large arrays are sampled." in x for x in notes] == [False, True]


def test_images_kernels_and_their_gradients_are_tiles():
    x, K = tg.Parameter(rng.random((5, 1, 8, 8))), tg.Parameter(rng.normal(size=(4, 1, 3, 3)))
    maps = tg.relu(nn.conv2d(x - 0.5, K))
    larger = nn.upsample(nn.max_pool2d(maps, 2), 2)
    target = rng.random((5, 4, 6, 6))
    picture = tg.draw(((larger - target) ** 2).mean(), max_boxes=None)
    for name in ("x", "K", "maps", "larger"):
        assert kinds_of_map(picture, name) == ["tiles", "tiles"]
    assert kinds_of_map(picture, "target") == ["tiles"]
    np.testing.assert_array_equal(cells_of([x.data], tiled=True)[0], x.data[:, 0])


@pytest.mark.parametrize("shape", [(5, 1, 8, 8), (5, 28, 28), (2, 3, 32, 32)])
def test_no_array_is_an_image_by_its_shape(shape):
    x = tg.Parameter(rng.random(shape))
    picture = tg.draw((tg.tanh(x) @ np.ones((shape[-1], 2))).sum())
    assert kinds_of_map(picture, "x") == ["heat", "heat"]


def test_one_small_image_is_written_out():
    x, K = tg.Parameter(np.arange(9).reshape(1, 1, 3, 3)), tg.Parameter(np.ones((1, 1, 2, 2)))
    assert kinds_of_map(tg.draw(nn.conv2d(x, K).sum()), "x") == ["numbers", "numbers"]


@pytest.mark.parametrize("shape", [(1, 1, 224, 224), (2, 1, 3, 500), (9, 1, 33, 33)])
def test_large_images_stay_small(shape, drawn):
    picture = drawn(nn.avg_pool2d(tg.Parameter(rng.random(shape)), 2).sum())
    assert len(picture.svg) < 2_000_000 and picture.collisions() == []


@pytest.mark.parametrize(
    ("layer", "facts"),
    [
        (nn.Conv2d(1, 2, 5, padding=2), "size 5 × 5, stride 1, padding 2"),
        (nn.Conv2d(1, 2, (3, 1), stride=(2, 1)), "size 3 × 1, stride 2 × 1, padding 0"),
        (nn.Conv2d(1, 2, 3, padding="same"), "size 3 × 3, stride 1, padding same"),
        (nn.Conv2d(1, 2, 3, dilation=2), "size 3 × 3, stride 1, padding 0, dilation 2"),
        (nn.Conv1d(1, 2, 3, stride=2), "size 3, stride 2, padding 0"),
        (nn.MaxPool2d(3, stride=2, padding=1), "size 3 × 3, stride 2, padding 1"),
        (nn.Sequential(lambda x: nn.avg_pool2d(x, 2)), "size 2 × 2, stride 2, padding 0"),
    ],
)
def test_a_sliding_block_gives_its_window(layer, facts):
    example = np.ones((2, 1, 8) if isinstance(layer, nn.Conv1d) else (2, 1, 8, 8))
    assert words(tg.draw(layer, example=example))[1][1] == facts


class Pair(nn.Module):
    def forward(self, a, b):
        return tg.sin(a) * 2, tg.cos(b) * 2


class Random(nn.Module):
    def __init__(self):
        self.weights = [tg.Parameter(np.eye(2)) for _ in range(20)]
        self.layers = [nn.Linear(2, 2, "tanh") for _ in range(20)]

    def forward(self, seed, size):
        root, inputs = random_graph(self, random.Random(seed), size, shared=size)  # no loop
        self.made = lambda: (root, inputs)
        return root


def random_graph(net, rng, size, shared):
    """Its result, and its inputs. It has branches, names, layers, and modules with two outputs."""

    def leaf():
        leaves.append(tg.Tensor(np.ones((2, 2)), requires_grad=rng.random() < 0.5))
        return leaves[-1]

    def pick():
        return leaf() if rng.random() < 0.15 else rng.choice(nodes[-rng.choice([2, 6, 99]) :])

    leaves, weights, layers = [], cycle(net.weights[:shared]), cycle(net.layers[:shared])
    nodes = [leaf(), leaf()]
    steps = [
        lambda: [tg.sin(pick())],
        lambda: [tg.sin(pick()).named(f"n{len(nodes)}")],
        lambda: [pick() + pick()],
        lambda: [tg.maximum(pick(), pick())],
        lambda: [tg.tanh(pick() @ next(weights))],
        lambda: [next(layers)(pick())],
        lambda: Pair()(pick(), pick()),
    ]
    steps = rng.sample(steps, rng.randint(3, len(steps)))
    for _ in range(size):
        nodes += rng.choice(steps)()
    root = sum(nodes[-4:]).sum()
    return root, set(leaves) & set(ancestors(root))


def true_paths(scene, root):
    box = {node: box.id for box in scene.boxes for node in box.nodes}
    behind = {}
    for node in ancestors(root):
        inputs = [x for x in node.inputs if isinstance(x, tg.Tensor)]
        behind[node] = {box.get(node)}.union(*(behind[x] for x in inputs))
    pairs = {(start, box[node]) for node in box if node in behind for start in behind[node]}
    return {(start, end) for start, end in pairs if start not in (end, None)}


@pytest.mark.parametrize("seed", range(60))
def test_a_path_is_drawn_exactly_when_there_is_one(seed):
    root, inputs = random_graph(Random(), random.Random(seed), [8, 20, 60][seed % 3], shared=4)
    for max_boxes in (8, 20, 50):
        scene = tg.draw(root, max_boxes=max_boxes).scene
        assert paths(scene) == true_paths(scene, root)
        assert inputs <= {node for box in scene.boxes for node in box.nodes}
        for box in scene.boxes:  # an input that has no box of its own is counted in another
            if box.nodes[-1].op and any(not x.requires_grad for x in inputs & set(box.nodes)):
                assert any(re.search(r"\d inputs?$", line.text) for line in box.lines)


@pytest.mark.parametrize("seed", range(30))
def test_so_it_is_between_blocks(seed):
    net = Random()
    scene = tg.draw(net, example=(seed, 20), depth=2).scene
    root, inputs = net.made()
    drawn = {(start, end) for start, end in paths(scene) if not end.startswith("output")}
    assert drawn == true_paths(scene, root)
    assert inputs <= {box.nodes[0] for box in scene.boxes if box.nodes}


class VAE(nn.Module):
    def __init__(self, name="eps"):
        self.encoder, self.decoder = nn.Linear(64, 32, "relu"), nn.MLP([2, 32, 64])
        self.mean, self.spread, self.name = nn.Linear(32, 2), nn.Linear(32, 2), name

    def forward(self, x):
        h = self.encoder(x)
        mu, logvar = self.mean(h).named("mu"), self.spread(h).named("logvar")
        eps = tg.Tensor(rng.normal(size=mu.shape), name=self.name)
        return self.decoder((mu + tg.exp(logvar / 2) * eps).named("z")), mu, logvar


def vae_loss():
    x = rng.random((16, 64))
    logits, mu, logvar = VAE()(x)
    reconstruction = nn.binary_cross_entropy_with_logits(logits, x).named("reconstruction")
    return reconstruction + ((mu**2 + tg.exp(logvar) - logvar - 1) / 2).mean().named("KL")


@pytest.mark.parametrize("depth", [None, 0, 1])
@pytest.mark.parametrize(("name", "shown"), [("eps", "eps"), (None, "x1")])
def test_noise_is_an_input(name, shown, depth):
    net, x = VAE(name), rng.random((16, 64))
    for picture in (tg.draw(net, example=x, depth=depth), tg.draw(net(x)[0].sum(), depth=depth)):
        assert box_of(picture, shown).kind == "data"


def test_noise_does_not_seem_to_reach_the_penalty():
    picture = tg.draw(vae_loss())
    assert leads(picture, "eps", "reconstruction") and not leads(picture, "eps", "KL")


def attention_loss():
    return (nn.SelfAttention(16, 2, causal=True)(rng.normal(size=(1, 10, 16))) ** 2).mean()


def test_the_values_do_not_pass_through_the_softmax():
    blocks = tg.draw(nn.SelfAttention(8, 2), example=np.ones((1, 5, 8)), depth=1)
    for picture in (blocks, tg.draw(attention_loss())):
        assert [leads(picture, name, "weights") for name in "QKV"] == [True, True, False]
        assert set(kinds_of_map(picture, "weights")) == {"tiles"}
    weights = cells_of([box_of(picture, "weights").figures[0].array], tiled=True)[0]
    assert weights.shape == (2, 10, 10) and not np.triu(weights, 1).any()


def test_a_causal_mask_shows_only_when_its_layer_is_open():
    assert "mask" in names(tg.draw(attention_loss()))
    assert "mask" not in names(tg.draw(attention_loss(), depth=0))


def test_attention_by_hand_is_a_whole_map_too():
    scores, V = tg.Parameter(rng.normal(size=(20, 20))), rng.normal(size=(20, 4))
    weights = tg.softmax(scores)
    assert kinds_of_map(tg.draw((weights @ V).sum()), "weights") == ["tiles", "tiles"]
    assert kinds_of_map(tg.draw((weights * 2).sum()), "weights") == ["heat", "heat"]


def lstm_step():
    state = (tg.Tensor(rng.normal(size=(8, 16)), name=name) for name in ("h0", "c0"))
    _, (h, _) = nn.LSTM(4, 16)(rng.normal(size=(8, 1, 4)), state=tuple(state))
    return (h**2).sum()


def test_a_step_of_an_lstm_is_its_gates():
    picture = tg.draw(lstm_step())
    gates = ["forget gate", "input gate", "candidate", "output gate"]
    assert [leads(picture, gate, "cell") for gate in gates] == [True, True, True, False]
    assert leads(picture, "h0", "forget gate") and not leads(picture, "c0", "forget gate")
    assert not any(re.fullmatch(r"v\d+", name) for name in names(picture))


def test_a_state_that_is_a_pair_is_two_inputs():
    class Step(nn.Module):
        def forward(self, x, state):
            return x * state[0] + state[1]

    x, h, c = np.ones((3, 2, 4))
    assert names(tg.draw(Step(), example=(x, (h, c))))[:3] == ["x", "h", "c"]


def test_names_outlast_anonymous_steps():
    X, y = rng.normal(size=(32, 5)), np.eye(3)[rng.integers(3, size=32)]
    W1, W2 = tg.Parameter(rng.normal(size=(5, 12))), tg.Parameter(rng.normal(size=(12, 3)))
    counts = tg.exp(tg.tanh(X @ W1 + 1) @ W2 + 1)
    chances = counts / counts.sum(1, keepdims=True)
    picture = tg.draw(-(y * tg.log(chances)).sum(1).mean())
    assert names(picture)[-3:] == ["counts", "chances", "L"]


def test_a_closed_net_names_its_activation():
    for net in (nn.MLP([2, 3, 1]), nn.Sequential(nn.Linear(2, 3), tg.relu, nn.Linear(3, 1))):
        picture = tg.draw(net(np.ones((4, 2))).sum(), depth=0)
        assert "Linear, relu" in words(picture)[1]


def test_a_summary_names_activations_and_frozen_layers():
    net = nn.Sequential(nn.Linear(2, 3, "tanh"), nn.Linear(3, 3), tg.relu, nn.Linear(3, 1))
    for parameter in net[0].parameters():
        parameter.requires_grad = False
    lines = str(tg.summary(net, example=np.ones((4, 2)))).splitlines()
    kinds = [re.split(" {2,}", line)[1] for line in [*lines[2:5], lines[-1]]]
    assert kinds == ["Linear, tanh, frozen", "Linear, relu", "Linear", "Sequential, partly frozen"]


def lenet():
    first = nn.Conv2d(1, 6, 5, "relu", padding=2), nn.MaxPool2d(2)
    second = nn.Conv2d(6, 16, 5, "relu"), nn.MaxPool2d(2), nn.Flatten()
    dense = nn.Linear(400, 120, "relu"), nn.Linear(120, 84, "relu"), nn.Linear(84, 10)
    return nn.Sequential(*first, *second, *dense)


DIGITS = rng.random((2, 1, 28, 28))
SLIDES = {
    "LeNet as blocks": lambda: tg.draw(lenet(), example=DIGITS, direction="down"),
    "LeNet": lambda: tg.draw(nn.cross_entropy(lenet()(DIGITS), [3, 7]), direction="down"),
    "VAE": lambda: tg.draw(vae_loss(), direction="down"),
    "LSTM": lambda: tg.draw(lstm_step(), direction="down"),
    "attention": lambda: tg.draw(attention_loss(), direction="down"),
}


@pytest.mark.parametrize("draw", SLIDES.values(), ids=SLIDES)
def test_even_the_smallest_text_is_16_pixels_high_on_a_slide(draw, read):
    picture = read(draw())
    width, height = (float(picture.root.get(side)[:-2]) for side in ("width", "height"))
    smallest = min(map(float, re.findall(r'font-size="([\d.]+)"', picture.svg)))
    assert smallest * min(1920 / width, 1080 / height) >= 16
    assert picture.collisions() == []
