"""The numbers behind the plots, for the kept parameters or those of any snapshot."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...diagnosis.curvature import flat, gradient_arrays, unflat
from ...engine import Array, Tensor, ancestors, leaves
from ...text import listed
from ...training import History
from ...training.objective import State
from ...variable_names import names_of
from .chart import span
from .predictor import Predictor

Choice = int | str  # a position or a name


class Curve(NamedTuple):
    x: Array
    y: Array  # a value or a probability for each x; with several outputs, a column for each


class Grid(NamedTuple):
    """Arrays are indexed [position in `y`, position in `x`]."""

    x: Array
    y: Array
    label: Array  # the predicted class, counting from 0
    score: Array  # with two classes, 0.5 on the boundary; with more, the winner's probability


class Surface(NamedTuple):
    x: Array
    y: Array
    loss: Array  # [position in `y`, position in `x`]
    path: Array  # (snapshots, 2)
    bottom: Array | None  # for a model of two parameters that stopped short, a lower point
    names: tuple[str, str]
    is_slice: bool  # other parameters exist, and are held at their final values


def position(choice: Choice, names: Sequence[str], what: str) -> int:
    if isinstance(choice, str) and choice in names:
        return names.index(choice)
    if isinstance(choice, int | np.integer) and 0 <= choice < len(names):
        return int(choice)
    remedy = f"Give a position from 0 to {len(names) - 1}, or one of {listed(names, 8)}."
    raise ValueError(f"There is no {what} {choice!r}. {remedy}")


def fit_curve(
    history: History, parameters: State | None = None, *, feature: int = 0, points: int = 200
) -> Curve:
    """The prediction along one feature, with any others at their means."""
    model, column = Predictor.of_run(history, [parameters]), history.rows.as_column().x[:, feature]
    x = span(column, points, 0.03) if model.smooth else np.unique(column)
    return Curve(x, model.along({feature: x}))


def boundary_grid(
    history: History,
    parameters: State | None = None,
    *,
    pair: tuple[int, int] = (0, 1),
    points: int = 200,
) -> Grid:
    """The predicted class over two features, with any others at their means."""
    model = Predictor.of_run(history, [parameters])
    model.check_classes()
    x, y = (span(history.rows.as_column().x[:, feature], points, 0.1) for feature in pair)
    out, shape = model.over(pair, x, y), (len(y), len(x))
    chances = model.chances(out)
    score = chances[:, 1] if len(model.classes) == 2 else chances.max(-1)
    return Grid(x, y, model.decide(out).reshape(shape), score.reshape(shape))


def activations(history: History, parameters: State) -> dict[str, Array]:
    """What each activation in the model gives on a sample of the rows, from first to last."""
    with history.objective.looking(parameters):
        return activations_behind(history.model(history.sample.batch()[0]))


def activations_behind(outputs: object) -> dict[str, Array]:
    """A loop through time applies one activation again and again, with no new parameter in
    between. Those uses count as one layer."""
    used: set[Tensor] = set()
    found: dict[tuple[str, int], list[Array]] = defaultdict(list)
    for node in ancestors(*(x for x in leaves(outputs) if isinstance(x, Tensor))):
        used.update(_weights_of(node))
        if node.op is not None and node.op.activation:
            modules = node.context.modules
            named = modules[0].named_modules() if modules else {}
            where = [f" in {path}" for path, x in named.items() if path and x is modules[-1]]
            found[node.op.name + "".join(where[:1]), len(used)].append(node.output)
    return {
        f"{number}. {name}" + f", {len(uses)} uses" * (len(uses) > 1): np.concatenate(uses, None)
        for number, ((name, _), uses) in enumerate(found.items(), 1)
    }


def gradient_sizes(loss: Tensor) -> dict[str, float]:
    """The length of each layer's gradient, in the order of their first use. No .grad changes."""
    used = (x for node in ancestors(loss) for x in _weights_of(node) if x.requires_grad)
    weights, sizes = list(dict.fromkeys(used)), defaultdict[str, float](float)
    names = names_of(weights)
    called = {id(model): model for node in ancestors(loss) for model in node.context.modules[:1]}
    for model in called.values() if len(called) == 1 else ():  # it may be in no variable
        names = {weight: path for path, weight in model.named_parameters().items()} | names
    for i, gradient in enumerate(gradient_arrays(loss, weights)):
        name = names.get(weights[i], f"parameter {i + 1}")
        layer = name.rpartition(".")[0] or name
        sizes[layer] = np.hypot.reduce(gradient, None, float, initial=sizes[layer])
    return sizes


def _weights_of(node: Tensor) -> list[Tensor]:
    given = (x for x in node.inputs if isinstance(x, Tensor))
    return [x for x in given if x.is_parameter or (x.op is None and x.requires_grad)]


def loss_surface(
    history: History, pair: Sequence[Choice] | None = None, *, points: int | None = None
) -> Surface:
    """The loss over two of the numbers that were learned: by default, the two that moved most."""
    objective = history.objective
    wrt = list(objective.learned.values())
    names = [
        name if p.size == 1 else f"{name}[{', '.join(map(str, index))}]"
        for name, p in objective.learned.items()
        for index in np.ndindex(p.shape)
    ]
    if len(names) < 2:
        raise ValueError("A surface needs two parameters, and this model has one. Use plot_loss.")
    states = [snapshot.parameters for snapshot in history.snapshots]
    visited = np.stack([flat(state[name] for name in objective.learned) for state in states])
    if pair is None:
        chosen = sorted(np.argsort(-np.ptp(visited, axis=0), kind="stable")[:2])
    else:
        chosen = two(pair, names, "parameter")
    kept = flat(history.kept.parameters[name] for name in objective.learned)
    rows = history.rows.sample(max(objective.batch_size, 256))

    def loss_at(point: Sequence[float]) -> float:
        moved = kept.copy()
        moved[chosen] = point
        state = dict(zip(objective.learned, unflat(moved, wrt), strict=True))
        return objective.loss_if_any(rows, {**history.kept.parameters, **state})

    path = visited[:, chosen]
    # If the run stopped short of the bottom, take that in too: it shows what went wrong.
    bottom = None
    if len(names) == 2 and history.stopped != "diverged" and not history.converged:
        bottom = flat(history.lowest[name] for name in objective.learned)[chosen]
    in_view = path if bottom is None else np.vstack([path, bottom])
    points = points or (61 if len(names) == 2 else 25)  # a narrow valley needs a fine grid
    x, y = (span(in_view[:, axis], points, 0.25) for axis in (0, 1))
    loss = np.array([[loss_at((a, b)) for a in x] for b in y])
    return Surface(x, y, loss, path, bottom, (names[chosen[0]], names[chosen[1]]), len(names) > 2)


def two(pair: Sequence[Choice], names: Sequence[str], what: str) -> list[int]:
    chosen = [] if isinstance(pair, str) else [position(choice, names, what) for choice in pair]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise ValueError(f"Choose two different {what}s, as in (0, 1), not {pair!r}.")
    return chosen
