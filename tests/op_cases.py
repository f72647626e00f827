"""For each built-in op, and each function made of several, a way to draw a call of it, and an
outside reference for its value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.special
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tinygrad_edu as tg
from tinygrad_edu import ops


@dataclass
class Call:
    function: Callable
    reference: Callable
    args: list


CASES, COMBINATIONS = {}, {}
SHAPES = hnp.array_shapes(min_dims=0, max_dims=3, max_side=3)
ARRAY_SHAPES = hnp.array_shapes(min_dims=1, max_dims=3, max_side=3)


def case(*names):
    def register(build):
        for name in names:
            (CASES if name in ops.BUILT_IN else COMBINATIONS)[name] = st.composite(build)(name)
        return build

    return register


def numbers(draw, *shapes, low=0.3, high=2.0, signed=True):
    """Arrays away from 0 and from each other, so that no finite difference straddles a corner."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    signs = [-1, 1] if signed else [1]
    return [np.array(rng.uniform(low, high, s) * rng.choice(signs, s)) for s in shapes]


def broadcastable(draw, count):
    shapes = hnp.mutually_broadcastable_shapes(num_shapes=count, max_dims=3, max_side=3)
    return draw(shapes.map(lambda found: found.input_shapes).filter(_gives_no_warning))


def _gives_no_warning(shapes):
    return not any((n, 1) in shapes and (n,) in shapes for n in (2, 3))


def any_axes(draw, shape):
    one = st.integers(-len(shape), len(shape) - 1) if shape else st.none()
    return draw(st.none() | one | hnp.valid_tuple_axes(len(shape), min_size=min(1, len(shape))))


def same_as_numpy(function, *args):
    """A call written with NumPy's functions, which take tensors too."""
    return Call(function, function, list(args))


@case("exp", "expm1", "square", "sin", "cos", "tanh", "abs", "negative", "sign")
@case("isnan", "isfinite", "logical_not", "log", "log1p", "sqrt", "log2", "log10", "tan", "sinh")
@case("cosh", "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh", "floor", "ceil")
@case("rint", "erf", "gammaln", "digamma", "exp2", "reciprocal", "deg2rad", "rad2deg")
def numpy_unary(draw, name):
    function = getattr(np, name, None) or getattr(scipy.special, name)
    return same_as_numpy(function, *numbers(draw, draw(SHAPES), **DOMAINS.get(name, {})))


DOMAINS = {
    **{name: {"signed": False} for name in ("log", "log1p", "sqrt", "log2", "log10")},
    **{name: {"high": 0.9} for name in ("tan", "arcsin", "arccos", "arctanh")},
    **{name: {"low": 1.2, "high": 1.8} for name in ("gammaln", "digamma")},
    "arccosh": {"low": 1.2, "signed": False},
}


ACTIVATIONS = {
    "sigmoid": scipy.special.expit,
    "softplus": lambda x: np.log(1 + np.exp(x)),
    "relu": lambda x: x * (x > 0),
    "leaky_relu": lambda x: x * np.where(x > 0, 1, 0.01),
    "gelu": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "identity": lambda x: x,
    "detach": lambda x: x,
}


@case(*ACTIVATIONS)
def own_unary(draw, name):
    return Call(getattr(ops, name), ACTIVATIONS[name], numbers(draw, draw(SHAPES)))


@case("add", "subtract", "multiply", "divide", "power", "maximum", "minimum", "logical_and")
@case("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "logical_or")
@case("arctan2", "hypot", "logaddexp", "remainder")
def binary(draw, name):
    function = getattr(np, name)
    a, b = numbers(draw, *broadcastable(draw, 2))
    a = abs(a) if name == "power" else a
    number = draw(st.sampled_from([2, 0.25, 3]))
    return draw(
        st.sampled_from(
            [
                same_as_numpy(function, a, b),
                same_as_numpy(lambda a: function(a, number), a),
                same_as_numpy(lambda b: function(number, b), b),
            ]
        )
    )


@case("quotient")
def quotient(draw, name):
    return Call(ops.quotient, np.divide, numbers(draw, *broadcastable(draw, 2)))


@case("subtract_sigmoid")
def subtract_sigmoid(draw, name):
    def function(x):
        return ops.subtract_sigmoid(1, tg.sigmoid(x), x)

    return Call(function, lambda x: 1 - scipy.special.expit(x), numbers(draw, draw(SHAPES)))


@case("bitwise_and", "bitwise_or", "bitwise_xor", "invert")
def bitwise(draw, name):
    function = getattr(np, name)
    args = numbers(draw, *broadcastable(draw, function.nin))
    return same_as_numpy(lambda *xs: function(*((9 * x).astype(int) for x in xs)), *args)


@case("clip")
def clip(draw, name):
    return same_as_numpy(np.clip, *numbers(draw, *broadcastable(draw, 3)))


@case("where")
def where(draw, name):
    condition, a, b = numbers(draw, *broadcastable(draw, 3))
    return same_as_numpy(lambda a, b: np.where(condition > 0, a, b), a, b)


@case("astype")
def astype(draw, name):
    return same_as_numpy(lambda x: x.astype(x.dtype), *numbers(draw, draw(SHAPES)))


@case("sum", "mean", "prod", "max", "min", "var", "std", "any", "all", "norm", "logsumexp")
@case("median", "average")
def reduction(draw, name):
    shape = draw(SHAPES)
    options = {"axis": any_axes(draw, shape), "keepdims": draw(st.booleans())}
    (x,) = numbers(draw, shape)
    if name in ("var", "std") and np.sum(np.ones(shape), options["axis"]).min() > 1:
        options["ddof"] = draw(st.integers(0, 1))
    references = {"norm": np.linalg.vector_norm, "logsumexp": _logsumexp}
    reference = references.get(name) or getattr(np, name)
    function = getattr(tg, name) if name in references else reference
    return Call(lambda x: function(x, **options), lambda x: reference(x, **options), [x])


def _logsumexp(x, **options):
    return np.log(np.sum(np.exp(x), **options))


@case("cumsum", "argmax", "argmin", "argsort", "sort", "cumprod")
def along_one_axis(draw, name):
    shape = draw(ARRAY_SHAPES)
    axis = draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    return same_as_numpy(lambda x: getattr(np, name)(x, axis), *numbers(draw, shape))


@case("softmax", "log_softmax")
def softmax(draw, name):
    shape = draw(ARRAY_SHAPES)
    axis = any_axes(draw, shape)
    function, reference = getattr(tg, name), getattr(scipy.special, name)
    return Call(lambda x: function(x, axis), lambda x: reference(x, axis), numbers(draw, shape))


@case("reshape", "transpose", "squeeze", "expand_dims", "broadcast_to")
def reshaping(draw, name):
    shape = draw(SHAPES)
    order = draw(st.permutations(range(len(shape))))
    option = {
        "reshape": st.sampled_from([-1, (1, -1), [shape[i] for i in order]]),
        "transpose": st.sampled_from([None, order, [i - len(shape) for i in order]]),
        "squeeze": st.sampled_from([None, *(i for i, size in enumerate(shape) if size == 1)]),
        "expand_dims": st.sampled_from([0, -1, (0, -1)]),
        "broadcast_to": st.sampled_from([(2, *shape), tuple(max(2, size) for size in shape)]),
    }[name]
    chosen = draw(option)
    return same_as_numpy(lambda x: getattr(np, name)(x, chosen), *numbers(draw, shape))


@case("concatenate", "stack")
def joining(draw, name):
    shape = draw(ARRAY_SHAPES if name == "concatenate" else SHAPES)
    room = len(shape) + (name == "stack")
    axis = draw(st.integers(-room, room - 1))
    shapes = [list(shape) for _ in range(draw(st.integers(1, 3)))]
    if name == "concatenate":
        for part in shapes:
            part[axis] = draw(st.integers(1, 3))
    return same_as_numpy(lambda *parts: getattr(np, name)(parts, axis), *numbers(draw, *shapes))


def any_index(draw, shape):
    rows = draw(st.lists(st.integers(-shape[0], shape[0] - 1), max_size=4))
    return draw(
        hnp.basic_indices(shape, allow_newaxis=True)
        | hnp.integer_array_indices(shape, result_shape=ARRAY_SHAPES)
        | hnp.arrays(bool, shape)
        | hnp.arrays(bool, shape[:1])
        | st.sampled_from([rows, (rows, ..., None), (None, rows), (..., [0, 0]), True])
    )


@case("index")
def index(draw, name):
    shape = draw(ARRAY_SHAPES)
    chosen = any_index(draw, shape)
    return same_as_numpy(lambda x: x[chosen], *numbers(draw, shape))


@case("scatter_add")
def scatter_add(draw, name):
    shape = draw(ARRAY_SHAPES)
    chosen = any_index(draw, shape)
    places = np.arange(np.prod(shape)).reshape(shape)[chosen]

    def reference(values):
        return np.bincount(np.ravel(places), np.ravel(values), np.prod(shape)).reshape(shape)

    return Call(lambda v: tg.scatter_add(v, chosen, shape), reference, numbers(draw, places.shape))


@case("at.set", "at.add")
def at(draw, name):
    shape = draw(ARRAY_SHAPES)
    chosen = any_index(draw, shape)
    picked = np.zeros(shape)[chosen].shape
    given = draw(st.sampled_from([picked, picked[1:], (), (1,) * len(picked)]))

    def reference(x, value):
        x = x.copy()
        (np.add.at if name == "at.add" else np.ndarray.__setitem__)(x, chosen, value)
        return x

    def function(x, value):
        return getattr(ops.At(x)[chosen], name[3:])(value)

    return Call(function, reference, numbers(draw, shape, given))


@case("matmul")
def matmul(draw, name):
    shapes = hnp.mutually_broadcastable_shapes(
        signature=np.matmul.signature, max_dims=2, max_side=3
    )
    return same_as_numpy(np.matmul, *numbers(draw, *draw(shapes).input_shapes))


@case("outer")
def outer(draw, name):
    return same_as_numpy(np.outer, *numbers(draw, draw(SHAPES), draw(SHAPES)))


EINSUMS = [
    ("ij,jk->ik", (2, 3), (3, 2)),
    ("ij,kj", (2, 3), (2, 3)),
    ("ii", (3, 3)),
    ("iij->ji", (2, 2, 3)),
    ("ij->", (2, 3)),
    ("ij,k->i", (2, 3), (2,)),
    ("i,i->", (1,), (3,)),
    ("i,ij,j", (2,), (2, 3), (3,)),
    ("...ij,...j->...i", (2, 1, 2, 3), (2, 3)),
    ("i...,...", (2, 3), (3,)),
    (",i->i", (), (2,)),
]


@case("einsum")
def einsum(draw, name):
    subscripts, *shapes = draw(st.sampled_from(EINSUMS))
    return same_as_numpy(lambda *xs: np.einsum(subscripts, *xs), *numbers(draw, *shapes))


def _log_loss(p, y):
    return -y * np.log(p) - (1 - y) * np.log(1 - p)


@case("log_loss", "log_loss_of_logit", "log_loss_of_sigmoid")
def log_loss(draw, name):
    shape = draw(SHAPES)
    args = numbers(draw, shape, shape, low=0.1, high=0.9, signed=False)
    if name == "log_loss":
        return Call(ops.log_loss, _log_loss, args)

    def of_sigmoid(z, y):
        return ops.log_loss_of_sigmoid(tg.sigmoid(z), y, z)

    function = ops.log_loss_of_logit if name == "log_loss_of_logit" else of_sigmoid
    return Call(function, lambda z, y: _log_loss(scipy.special.expit(z), y), args)


@case("huber_of_error")
def huber_of_error(draw, name):
    error, delta = numbers(draw, *broadcastable(draw, 2))
    return Call(ops.huber_of_error, lambda e, d: scipy.special.huber(d, e), [error, abs(delta)])


@case("softmax_log_loss")
def softmax_log_loss(draw, name):
    shape = draw(ARRAY_SHAPES)
    labels = draw(hnp.arrays(int, shape[:-1], elements=st.integers(0, shape[-1] - 1)))

    def reference(z):
        return -np.take_along_axis(scipy.special.log_softmax(z, -1), labels[..., None], -1)[..., 0]

    return Call(lambda z: ops.softmax_log_loss(z, labels), reference, numbers(draw, shape))


@case("one_hot")
def one_hot(draw, name):
    labels = draw(hnp.arrays(int, SHAPES, elements=st.integers(0, 3))).astype(float)
    return Call(lambda x: tg.one_hot(x, 4), lambda x: np.eye(4)[x.astype(int)], [labels])


@case("refuse")
def refuse(draw, name):
    def check(x):
        return ops.refuse(x > 5, x, message="{} is too big")

    return Call(check, lambda x: False, numbers(draw, draw(SHAPES)))


@case("random_like")
def random_like(draw, name):
    def seeded(x):
        tg.seed(3)
        return ops.random_like(x)

    return Call(
        seeded, lambda x: np.random.default_rng(3).random(x.shape), numbers(draw, draw(SHAPES))
    )


# For each NumPy function, some calls: the shapes of its arrays, and then its other arguments.
M, T = (3, 2), (2, 3, 2)
MODES = ("full", "valid")
NUMPY_CALLS = {
    "tile": [([M], 2), ([(2,)], (2, 1, 2)), ([()], 3)],
    "repeat": [([M], 2), ([M], [2, 0, 1], 0)],
    "roll": [([M], 1), ([T], (1, -1), (0, 1))],
    "flip": [([M],), ([T], -2)],
    "flipud": [([M],), ([(3,)],)],
    "fliplr": [([T],)],
    "rot90": [([M],), ([T], -1, (2, 1)), ([M], 2)],
    "diagonal": [([M],), ([T], 1, 2, 1)],
    "diagflat": [([(2,)],), ([M], -1)],
    "diag": [([(2,)], 1), ([M], -1)],
    "tril": [([M],), ([T], -1)],
    "triu": [([(3,)],), ([T], 1)],
    "pad": [([M], 1, "edge"), ([(3,)], (4, 1), "reflect"), ([M], [(1, 0), (0, 2)], "wrap")],
    "sliding_window_view": [([M], (2, 1)), ([T], 2, 1)],
    "take": [([M], [5, 0, 0]), ([T], [[1], [-1]], 1), ([M], 1, -1)],
    "take_along_axis": [([M], np.array([[1, 1, 0]]), 1), ([M], np.array([4, 4]), None)],
    "moveaxis": [([T], 0, -1), ([T], (0, 1), (2, 0))],
    "atleast_1d": [([()],)],
    "atleast_2d": [([()],), ([(2,)],)],
    "atleast_3d": [([(2,)],), ([M],)],
    "append": [([M, (2,)],), ([M, (1, 2)], 0)],
    "trace": [([M],), ([T], -1, 1, 2)],
    "diff": [([M],), ([T], 2, 1)],
    "round": [([M],), ([M], 1), ([M], -1)],
    "tensordot": [([T, M],), ([M, T], 1), ([(2,), M], 0), ([T, M], ([1, 0], [0, 1]))],
    "kron": [([M, (2,)],), ([(2, 2), M],), ([(), (2,)],)],
    "inner": [([M, T],), ([(2,), (2,)],), ([(), M],)],
    "cross": [([(3,), (3,)],), ([(2, 3), (3,)],), ([M, T], 0, 1, 0), ([M, M], 9, 9, 9, 0)],
    "nan_to_num": [([M],), ([()],)],
    "convolve": [
        ([(m,), (n,)], mode) for m, n in [(5, 2), (2, 4), (3, 3), (1, 3)] for mode in MODES
    ],
}


@case(*NUMPY_CALLS)
def listed_call(draw, name):
    shapes, *settings = draw(st.sampled_from(NUMPY_CALLS[name]))
    function = getattr(np, name, None) or getattr(np.lib.stride_tricks, name)
    return same_as_numpy(lambda *xs: function(*xs, *settings), *numbers(draw, *shapes))


@case("convolve, same")
def convolve_same(draw, name):
    shapes = draw(st.tuples(*[st.tuples(st.integers(1, 5))] * 2))
    return same_as_numpy(lambda a, v: np.convolve(a, v, "same"), *numbers(draw, *shapes))


@case("vsplit", "hsplit")
def splitting_rows_or_columns(draw, name):
    shape = draw(st.sampled_from([(2, 4), (4, 2, 1), (4,) if name == "hsplit" else (4, 1)]))
    return same_as_numpy(lambda x: getattr(np, name)(x, 2)[1], *numbers(draw, shape))


@case("norm of vectors", "norm of matrices")
def norms(draw, name):
    if name == "norm of vectors":
        orders, axes = [1, 2, 3, 0.5, -1, np.inf, -np.inf], [0, 1, -1]
    else:
        orders, axes = [1, -1, 2, -2, np.inf, -np.inf, "fro", "nuc"], [(0, 1), (2, 1), (-2, -1)]
    options = [draw(st.sampled_from(x)) for x in (orders, axes, [False, True])]
    return same_as_numpy(lambda x: np.linalg.norm(x, *options), *numbers(draw, T))


@case("vstack", "hstack", "column_stack")
def stacking(draw, name):
    shapes = draw(st.sampled_from([[(), ()], [(2,), (2,)], [(2, 2), (2, 2), (2, 2)]]))
    return same_as_numpy(lambda *parts: getattr(np, name)(parts), *numbers(draw, *shapes))


@case("split", "array_split")
def splitting(draw, name):
    cuts = draw(st.sampled_from([2 + (name != "split"), [1, 3], [3, 1], [9]]))
    return same_as_numpy(
        lambda x: np.concatenate(getattr(np, name)(x, cuts, -1)[::-1], 1), *numbers(draw, (2, 4))
    )


@case("padding with a constant", "weighted average")
def with_keywords(draw, name):
    if name == "weighted average":
        shape, axis = draw(st.sampled_from([(T, None), ((3,), 1), ((2, 3), (2, 1))]))
        args = numbers(draw, T, shape, signed=False)
        return same_as_numpy(lambda x, w: np.average(x, axis, w), *args)
    widths, fill = draw(st.sampled_from([(1, 0), ((0, 2), 3.5), ([(1, 0), (2, 1)], (1, -1))]))
    return same_as_numpy(lambda x: np.pad(x, widths, constant_values=fill), *numbers(draw, M))


@case("windows", "add_windows")
def windows(draw, name):
    n = draw(st.integers(1, 2))
    size, stride, dilation = (draw(st.tuples(*[st.integers(1, 2)] * n)) for _ in range(3))
    shape = (2, *draw(st.tuples(*[st.integers(3, 4)] * n)))
    starts = [
        range(0, length - (k - 1) * gap, step)
        for length, k, step, gap in zip(shape[1:], size, stride, dilation, strict=True)
    ]
    places = np.arange(np.prod(shape)).reshape(shape)
    picked = np.zeros((2, *map(len, starts), *size), int)
    for row, *index in np.ndindex(picked.shape):
        where = [starts[i][index[i]] + index[n + i] * dilation[i] for i in range(n)]
        picked[(row, *index)] = places[(row, *where)]

    window = {"size": size, "stride": stride, "dilation": dilation}
    if name == "windows":
        return Call(
            lambda x: ops.windows(x, **window), lambda x: x.ravel()[picked], numbers(draw, shape)
        )
    return Call(
        lambda x: ops.add_windows(x, onto=shape, **window),
        lambda x: np.bincount(picked.ravel(), x.ravel(), places.size).reshape(shape),
        numbers(draw, picked.shape),
    )


def sliding(draw, pooling):
    """Options, and meets[*place, *element, *pixel]: 1 where a window's element lies on a pixel."""
    n = draw(st.integers(1, 2))
    size, stride, gap = (draw(st.tuples(*[st.integers(1, 2)] * n)) for _ in range(3))
    padding = tuple(draw(st.integers(0, k // 2 if pooling else 1)) for k in size)
    lengths, gap = (3, 4)[:n], (1,) * n if pooling else gap
    starts = [
        range(-p, length + p - (k - 1) * d, step)
        for length, k, step, d, p in zip(lengths, size, stride, gap, padding, strict=True)
    ]
    meets = np.zeros((*map(len, starts), *size, *lengths))
    for index in np.ndindex(meets.shape[: 2 * n]):
        pixel = [starts[i][index[i]] + index[n + i] * gap[i] for i in range(n)]
        if all(0 <= at < length for at, length in zip(pixel, lengths, strict=True)):
            meets[(*index, *pixel)] = 1
    window = {"stride": stride, "padding": padding, "dilation": gap}
    return window, meets, *("pq"[:n], "kl"[:n], "ij"[:n])


@case("conv", "cross_correlate", "spread_back", "conv_of_cut", "cross_correlate_of_cut")
def convolving(draw, name):
    window, meets, p, k, i = sliding(draw, pooling=False)
    places, size, lengths = (meets.shape[at : at + len(p)] for at in range(0, meets.ndim, len(p)))
    x, kernel, g = numbers(draw, (2, 2, *lengths), (3, 2, *size), (2, 3, *places))
    args, labels, onto = {
        "conv": ([x, kernel], f"nc{i},oc{k}->no{p}", {}),
        "cross_correlate": ([x, g], f"nc{i},no{p}->oc{k}", {"onto": size}),
        "spread_back": ([g, kernel], f"no{p},oc{k}->nc{i}", {"onto": lengths}),
    }[name.removesuffix("_of_cut")]

    def function(a, b):
        cut = [ops.cut_windows(ops.detach(a), size=size, **window)] if "cut" in name else []
        return getattr(ops, name)(a, b, *cut, **onto, **window)

    return Call(function, lambda a, b: np.einsum(f"{p}{k}{i},{labels}", meets, a, b), args)


@case("max_pool", "to_winners", "avg_pool", "share_out", "max_pool_of_cut", "to_winners_of_cut")
def pooling(draw, name):
    window, meets, p, k, i = sliding(draw, pooling=True)
    places, size, lengths = (meets.shape[at : at + len(p)] for at in range(0, meets.ndim, len(p)))
    x, g = numbers(draw, (1, 2, *lengths), (1, 2, *places))
    inside = np.einsum(f"{p}{k}{i}->{p}{i}", meets)
    weights = np.broadcast_to(inside / np.prod(size), (1, 2, *inside.shape))
    if "max" in name or "winners" in name:
        seen = np.where(inside, x.reshape(1, 2, *[1] * len(p), *lengths), -np.inf)
        weights = seen == seen.max(tuple(range(-len(p), 0)), keepdims=True)
    forward, window["size"] = "pool" in name, size

    def function(a):
        inputs = [a] if forward or name == "share_out" else [a, x.astype(a.dtype)]
        if "cut" in name:
            cut = ops.cut_windows(ops.detach(inputs[-1]), -np.inf, **window)
            inputs += [cut] if forward else [cut, cut.max(2)]
        onto = {"onto": lengths} if name == "share_out" else {}
        return getattr(ops, name)(*inputs, **onto, **window)

    labels = f"nc{p}{i},nc{i}->nc{p}" if forward else f"nc{p}{i},nc{p}->nc{i}"
    return Call(function, lambda a: np.einsum(labels, weights, a), [x if forward else g])


LINEAR_ALGEBRA = {
    "inv": np.linalg.inv,
    "det": np.linalg.det,
    "cholesky": np.linalg.cholesky,
    "log_abs_det": lambda a: np.linalg.slogdet(a).logabsdet,
    "det_sign": lambda a: np.linalg.slogdet(a).sign,
    "eigvalsh": lambda a: np.linalg.eigvalsh(a, "U"),
    "eigh": lambda a: np.linalg.eigh(a).eigenvectors ** 2,  # a vector's sign is arbitrary
    "eigh, upper": lambda a: np.linalg.eigh(a, "U").eigenvectors,
}


def far_from_singular(a):
    """From whatever numbers it is given, which may be NaN or infinite."""
    diagonal = np.eye(*a.shape[-2:]) * np.arange(2, 2 * a.shape[-1] + 2, 2)
    return np.where(abs(a) < 9, a, 1) / 4 + diagonal.astype(a.dtype)


def cofactors_by_minors(a):
    result = np.zeros(a.shape)
    for i, j in np.ndindex(a.shape[-2:]):
        result[..., i, j] = (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(a, i, -2), j, -1))
    return result


@case(*LINEAR_ALGEBRA, "solve", "eigen", "cofactors")
def linear_algebra(draw, name):
    batch, n = draw(st.sampled_from([(), (2,)])), draw(st.integers(1, 3))
    a, b = numbers(draw, (*batch, n, n), (n, 2))

    def both(a):
        values, vectors = np.linalg.eigh(far_from_singular(a))
        return np.concatenate([values[..., None, :], vectors], -2)

    if name == "solve":
        return same_as_numpy(lambda a, b: np.linalg.solve(far_from_singular(a), b), a, b)
    if name == "cofactors":
        return Call(
            lambda a: ops.cofactors(far_from_singular(a)),
            lambda a: cofactors_by_minors(far_from_singular(a)),
            [a],
        )
    if name == "eigen":
        return Call(lambda a: ops.eigen(far_from_singular(a)), both, [a])
    return same_as_numpy(lambda a: LINEAR_ALGEBRA[name](far_from_singular(a)), a)


@case("pinv", "svd", "packed_svd")
def any_matrix(draw, name):
    m, n, full = draw(st.integers(1, 3)), draw(st.integers(1, 3)), draw(st.booleans())
    args = numbers(draw, (*draw(st.sampled_from([(), (2,)])), m, n))

    def packed(a):
        u, s, vh = np.linalg.svd(far_from_singular(a), full and name == "svd")
        return np.concatenate([s[..., None, :], u[..., :n], vh.mT[..., :m]], -2)

    if name == "pinv":
        return same_as_numpy(lambda a: np.linalg.pinv(far_from_singular(a)), *args)
    function = packed if name == "svd" else lambda a: ops.packed_svd(far_from_singular(a))
    return Call(function, packed, args)
