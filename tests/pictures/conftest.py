import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_edu as tg

SVG = "{http://www.w3.org/2000/svg}"


class Drawn:
    """A picture as read back from its SVG."""

    def __init__(self, picture):
        self.svg = picture.svg()
        self.root = ElementTree.fromstring(self.svg)
        self.elements = {g.get("id"): g for g in self.root.iter(f"{SVG}g")}
        self.texts = [text.text for text in self.root.iter(f"{SVG}text")]
        self.caption = " ".join(t.text for t in self.root.findall(f"{SVG}g/{SVG}text"))
        self.solid = self.of_class("centred") + self.of_class("figured")
        self.boxes = {name: self.lines(name) for name in self.solid if "_label" not in name}

    def of_class(self, name):
        return [key for key, g in self.elements.items() if name in g.get("class", "").split()]

    def lines(self, element):
        return [text.text for text in self.elements[element].iter(f"{SVG}text")]

    def id_of(self, name):
        (found,) = (key for key, lines in self.boxes.items() if lines[0].split(" = ")[0] == name)
        return found

    def box(self, name):
        return self.boxes[self.id_of(name)]

    def kind(self, name):
        return self.elements[self.id_of(name)].get("class").split()[-1]

    def ends(self, edge):
        return re.sub(r":\w+", "", self.elements[edge].find(f"{SVG}title").text).split("->")

    def labels(self, source, target):
        """The lines of each labelled edge between two boxes."""
        joins = [self.ends(edge) for edge in self.of_class("edge")]
        return [
            self.lines(label)
            for label in self.of_class("label")
            if [self.id_of(source), label] in joins and [label, self.id_of(target)] in joins
        ]

    def bounds(self, element):
        shape = self.elements[element][1]
        if shape.tag == f"{SVG}ellipse":
            x, y, rx, ry = (float(shape.get(key)) for key in ("cx", "cy", "rx", "ry"))
            return np.array([[x - rx, y - ry], [x + rx, y + ry]])
        points = _points(shape)
        return np.array([points.min(0), points.max(0)])

    def collisions(self):
        """Every line through a box or a label, and every overlap of boxes, labels and titles."""
        solid = {name: self.bounds(name) for name in self.solid}
        frames = {name: self.bounds(name) for name in self.of_class("cluster")}
        for name in frames:
            title = self.elements[name].find(f"{SVG}text")
            x, y = float(title.get("x")), float(title.get("y"))
            solid[f"title of {name}"] = np.array([[x, y - 11], [x + 7.5 * len(title.text), y + 2]])
        found = [(a, b) for a, b in itertools.combinations(solid, 2) if _meet(solid[a], solid[b])]
        for (name, box), (frame, around) in itertools.product(solid.items(), frames.items()):
            within = (box[0] >= around[0]).all() and (box[1] <= around[1]).all()
            if _meet(box, around) and not within:
                found.append((name, frame))
        for edge in self.of_class("edge"):
            path = self.elements[edge][1]
            ends, line = self.ends(edge), _curve(_points(path))
            for name, (low, high) in solid.items():
                if name in ends or name not in self.solid:
                    continue
                if self.elements.get(name, path).find(f"{SVG}ellipse") is not None:
                    inside = np.hypot(*(line - (low + high) / 2).T) < (high[0] - low[0]) / 2
                else:  # the corners are round, so a line may just clip them
                    inside = ((line > low + 2) & (line < high - 2)).all(1)
                if inside.any():
                    found.append((edge, name))
        return found


def _points(shape):
    numbers = re.findall(r"-?[\d.]+", shape.get("d") or shape.get("points"))
    return np.array(numbers, float).reshape(-1, 2)


def _curve(points):
    t = np.linspace(0, 1, 200)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([weights @ points[i : i + 4] for i in range(0, len(points) - 1, 3)])


def _meet(a, b):
    return (a[0] < b[1]).all() and (b[0] < a[1]).all()


@pytest.fixture
def read():
    return Drawn


@pytest.fixture
def drawn():
    return lambda *args, **options: Drawn(tg.draw(*args, **{"direction": "down"} | options))


@pytest.fixture
def height_regression():
    def build(dtype=np.float64):
        height = tg.Tensor(np.array([5.1, 6.2, 5.8, 5.5, 5.0, 5.3, 6.0], dtype), name="height")
        weight = tg.Tensor(np.array([54, 75, 67, 65, 54, 59, 69], dtype), name="weight")
        m, c = tg.Parameter(dtype(10), name="m"), tg.Parameter(dtype(1), name="c")
        pred = (m * height + c).named("pred")
        return ((pred - weight).named("error") ** 2).named("squared").mean(), m, c

    return build


@pytest.fixture
def classifier_loss():
    """The log loss of a model on 100 rows of 2 columns."""

    def build(model):
        x = np.random.default_rng(0).normal(size=(100, 2))
        return tg.nn.binary_cross_entropy_with_logits(model(x), x[:, 0] > 0)

    tg.seed(0)
    return build
