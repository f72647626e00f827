"""Graphs of any size make pictures of one size."""

import cProfile
import graphlib
import pstats
import random

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import ancestors
from tinygrad_edu.viz.graph.boxes import graph_scene
from tinygrad_edu.viz.recording import Recording


def chain(steps):
    w, x = tg.Value(0.5, name="w"), tg.Value(1, name="x")
    for _ in range(steps):
        x = x * 1.001 + w
    return x


def summed_rows(rows, collect=iter):
    m, c = tg.Value(2, name="m"), tg.Value(1, name="c")
    return sum(collect((m * i + c) ** 2 for i in range(rows)))


def tangle(size, seed=0):
    """A graph with no pattern."""
    rng = random.Random(seed)
    nodes = [tg.Value(rng.random()) for _ in range(size // 10 + 1)]
    for _ in range(size):
        op = rng.choice([tg.add, tg.maximum, tg.minimum, lambda a, b: tg.tanh(a * b)])
        nodes.append(op(nodes[-1], rng.choice(nodes)))
    return nodes[-1]


def net_of_values(sizes, rows):
    rng = random.Random(0)
    layers = [
        [[tg.Value(rng.uniform(-1, 1)) for _ in range(n_in + 1)] for _ in range(n_out)]
        for n_in, n_out in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    ]

    def predict(x):
        for layer in layers:
            x = [sum((w * v for w, v in zip(ws, x, strict=True)), b).tanh() for b, *ws in layer]
        return x[0]

    return sum((predict([rng.random() for _ in range(sizes[0])]) - 1) ** 2 for _ in range(rows))


def stacked(count):
    return tg.stack([tg.Value(i) for i in range(count)]).sum()


def balanced(count):
    nodes = [tg.Value(i) for i in range(count)]
    while len(nodes) > 1:
        nodes = [a + b for a, b in zip(nodes[::2], nodes[1::2], strict=True)]
    return nodes[0]


def row_by_row(rows):
    net = nn.MLP([2, 3, 1])
    return sum(net([i, 1.0]) ** 2 for i in range(rows))


def recurrent(steps):
    cell, h = nn.Linear(2, 2, activation="tanh"), tg.Tensor([1.0, 0.0])
    for _ in range(steps):
        h = cell(h)
    return h.sum()


def deep_gradient(layers):
    net = nn.MLP([2] * layers)
    return tg.gradients(net([[1, 2]]).sum(), [net[0].weight])[0]


BIG = {
    "chain": lambda: chain(1500),
    "sum of a generator": lambda: summed_rows(1000),
    "sum of a list": lambda: summed_rows(1000, list),
    "tangle": lambda: tangle(500),
    "small net of values": lambda: net_of_values([3, 4, 4, 1], 4),
    "net of values": lambda: net_of_values([2, 8, 8, 1], 10),
    "stack": lambda: stacked(1000),
    "tree": lambda: balanced(512),
    "row by row": lambda: row_by_row(100),
    "recurrent": lambda: recurrent(200),
    "deep net": lambda: nn.MLP([2] * 100)([[1, 2]]).sum(),
    "deep gradient": lambda: deep_gradient(30),
}


@pytest.mark.parametrize("build", BIG.values(), ids=BIG)
def test_a_big_graph_gives_a_small_clean_picture(drawn, build):
    picture = drawn(build())
    assert 2 < len(picture.boxes) <= 50
    assert "Folded: " in picture.caption
    assert picture.collisions() == []


@pytest.mark.parametrize("max_boxes", [1, 8, 20, 50, None])
@pytest.mark.parametrize("name", [name for name in BIG if name != "deep gradient"])
def test_folding_loses_no_node_or_step_and_makes_no_cycle(name, max_boxes):
    root = BIG[name]() if max_boxes or name == "tangle" else chain(5)
    scene = tg.draw(root, max_boxes=max_boxes).scene
    assert max_boxes in (1, None) or len(scene.boxes) <= max_boxes
    shown = [node for box in scene.boxes for node in box.nodes]
    assert sorted(map(id, shown)) == sorted(map(id, ancestors(root)))

    box_of = {node: box.id for box in scene.boxes for node in box.nodes}
    crossing = {
        (node, position)
        for node in shown
        for position, x in enumerate(node.inputs)
        if getattr(x, "requires_grad", False) and box_of[x] != box_of[node]
    }
    assert {(s.node, s.position) for edge in scene.edges for s in edge.steps} == crossing
    sorter = graphlib.TopologicalSorter()
    for edge in scene.edges:
        sorter.add(edge.target, edge.source)
    sorter.prepare()  # raises if there is a cycle


def test_a_chain_keeps_its_first_and_last_steps(drawn):
    picture = drawn(chain(1500))
    assert len(picture.boxes) == 7
    assert picture.box("1,498 more repeats")[1] == "multiply, add"
    assert picture.box("x")[2] == f"∂L/∂x = {1.001**1500:.4g}"
    assert picture.labels("w", "1,498 more repeats") == [
        [f"sends back {sum(1.001**k for k in range(1, 1499)):.4g}", "Σ over 1,498 uses"]
    ]
    assert "Folded: 2,996 operations" in picture.caption


def test_a_sum_over_rows_keeps_its_parameters(drawn):
    picture = drawn(summed_rows(1000))
    assert picture.box("c")[2] == "∂L/∂c = 2000000"  # twice the sum of 1,000 odd numbers
    sent = sum(2 * (2 * i + 1) for i in range(1, 999))
    assert picture.labels("c", "998 more repeats") == [[f"sends back {sent}", "Σ over 998 uses"]]


def test_depth_opens_modules_level_by_level(drawn, classifier_loss):
    net = nn.MLP([2, 16, 16, 1])
    loss = classifier_loss(net)
    pictures = [drawn(loss, depth=depth) for depth in (0, 1, 2)]
    assert [len(picture.boxes) for picture in pictures] == [5, 7, 18]
    assert "Folded: 3 modules" in pictures[1].caption
    assert "Folded" not in pictures[2].caption

    loss.backward()
    size = np.sqrt(sum(np.sum(p.grad**2) for p in net.parameters()))
    assert f"‖∂L/∂(337 parameters)‖ = {size:.4g}" in pictures[0].box("MLP")
    layer = pictures[1].box("layers.1: Linear")
    assert "a2 = relu(a1 @ weight + bias)" in layer
    assert f"‖∂L/∂weight‖ = {np.linalg.norm(net[1].weight.grad):.4g}" in layer
    # A box keeps its id at every depth, and a folded module has the id of its frame.
    assert len({picture.id_of("L") for picture in pictures}) == 1
    assert pictures[1].id_of("layers.1: Linear") in pictures[2].of_class("cluster")


def test_modules_open_one_by_one(classifier_loss):
    recording = Recording(classifier_loss(nn.MLP([2, 3, 3, 1])))
    net, _, middle, _ = graph_scene(recording, depth=2).groups
    scene = graph_scene(recording, opened={net.id, middle.id})
    assert scene.groups == [net, middle]
    closed = [box.lines[0].text for box in scene.boxes if box.kind == "folded" and box.group]
    assert closed == ["layers.0: Linear", "layers.2: Linear"]


def test_a_deep_net_keeps_its_ends_unless_there_is_room_for_all(drawn, classifier_loss):
    loss = classifier_loss(nn.MLP([2] * 15 + [1]))
    assert "13 more repeats" in drawn(loss).texts
    assert len(drawn(loss, depth=1).of_class("folded")) == 15


@pytest.mark.parametrize(
    "name", ["tangle", "small net of values", "stack", "row by row", "recurrent"]
)
@pytest.mark.slow
def test_every_fold_opens_into_a_few_parts(name):
    recording = Recording(BIG[name]())
    scene = graph_scene(recording)
    while folds := [box for box in scene.boxes if box.opens]:
        one = graph_scene(recording, opened=scene.opened | {folds[-1].id})
        assert len(scene.boxes) <= len(one.boxes) <= len(scene.boxes) + 100
        assert folds[-1].id not in [box.id for box in one.boxes]
        scene = graph_scene(recording, opened=scene.opened | {box.id for box in folds})
    assert len(scene.boxes) == len(recording.nodes) - len(recording.rides_with)


def test_each_call_of_a_module_has_its_own_frame(drawn):
    picture = drawn(recurrent(2))
    assert len(picture.of_class("cluster")) == 2
    assert picture.collisions() == []


def test_everything_on_request_and_under_a_time_limit(drawn):
    assert len(drawn(chain(40), max_boxes=None).boxes) == 82
    with pytest.raises(TimeoutError, match="max_boxes"):
        tg.draw(tangle(400), max_boxes=None, timeout=0.3).svg()
    with pytest.raises(ValueError, match="6,002 boxes, and the limit is 5,000"):
        tg.draw(chain(3000), max_boxes=None)


@pytest.mark.parametrize("build", [chain, summed_rows, tangle, stacked, recurrent])
def test_ten_times_the_nodes_take_ten_times_the_calls(build):
    def calls(size):
        root = build(size)
        with cProfile.Profile() as profile:
            tg.draw(root)
        return pstats.Stats(profile).total_calls

    assert calls(3000) < 11 * calls(300)
