"""What each new node goes through, and what is asked of a loss before a backward pass."""

import sys
import warnings
import weakref
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from .. import ops
from ..backward import ancestors
from ..op import Node
from .context import refuse_while_tracing
from .logits import remember_logit
from .values import ENGINE, Array, Numeric, frozen, note_outside_read, to_array

_FLOATS = {np.dtype(np.float64), np.dtype(np.float32)}


class BroadcastWarning(UserWarning):
    """A column met a row and made a square, which is more often a slip than a plan."""


class NonFiniteError(FloatingPointError):
    """A loss is NaN or infinite, so its gradients would mean nothing."""


def finish(node: Any) -> Numeric:
    """Watch for NumPy's silent slips, and do what no_grad or the compiler asks."""
    op, output, context = node.op, node.output, node.context
    if type(output) is not np.float64:  # one float can be neither changed nor mistaken
        frozen(output)  # so that the record stays true
        if output.dtype not in _FLOATS:
            if output.dtype == np.float16 and op.built_in:  # NumPy's choice for exp of a mask
                return op(*map(_as_float64, node.inputs), **node.options)
            node.requires_grad = node.requires_grad and output.dtype.kind == "f"
            if output.dtype.kind in "iu":
                _refuse_overflow(node)
        if op.elementwise and output.ndim == 2 and len(output) == output.shape[1] and context.warns:
            _warn_of_column_against_row(node)

    if not context.tracking:
        node.requires_grad = False
    if context.trace is not None:
        context.trace.nodes.append(node)
        node.__class__ = _watched(node.__class__)
    elif not context.tracking or op is ops.detach:  # drop the record, so that its memory is freed
        remember_logit(node)
        node.op, node.inputs, node.options, node.input_values = None, (), {}, ()
    elif node.options and not op.built_in:  # the user may change an array that was an option
        node.options = {key: _kept(option) for key, option in node.options.items()}
    return node


def _kept(option: Any) -> Any:
    return option.copy() if type(option) in (np.ndarray, list) else option


@cache
def _watched(kind: Any) -> Any:
    """The same class, but a trace is told when the numbers in a node's record are read."""

    def watch(name: str) -> property:
        slot = getattr(kind, name)

        def read(node: Node) -> Any:
            note_outside_read(node, f".{name}")
            return slot.__get__(node)

        return property(read, slot.__set__)

    fields = {name: watch(name) for name in ("output", "input_values")}
    return type(kind.__name__, (kind,), {"__slots__": (), "_unwatched": kind, **fields})


def notice_leaf(leaf: Any, data: object) -> None:
    """Remember what a leaf was copied from, for the compiler and for `made_from`."""
    if leaf.context.trace is not None:
        leaf.context.trace.leaves.append((leaf, data))
    if leaf.shape and not leaf.requires_grad:
        if isinstance(data, list | tuple) and leaf.size <= 1000:  # these allow no weak reference
            leaf._made_from = lambda: data
        else:
            with suppress(TypeError):
                leaf._made_from = weakref.ref(data)


def _as_float64(x: Numeric) -> Numeric:
    return x.astype(np.float64) if hasattr(x, "astype") else float(x)


@np.errstate(all="ignore")
def _refuse_overflow(node: Any) -> None:
    """Whole numbers wrap round without a word: 2020 ** 6 comes out negative. Floats show it."""
    op, trace = node.op, node.context.trace
    only_picks = op.rearranges or op.indexed or (op.chooses and not op.product)
    computes = op.built_in and op.differentiable and not only_picks
    counts = all(np.result_type(value).kind == "b" for value in node.input_values)
    ours = node.context.backward or (trace is not None and trace.is_rewrite)
    if not computes or counts or ours or "dtype" in node.options:
        return
    # On the tensors themselves while tracing, so that compiled code makes the check too.
    inputs = node.input_values if trace is None else node.inputs
    true, limits = op(*map(_as_float64, inputs), **node.options), np.iinfo(node.dtype)
    ops.refuse(
        (true < float(limits.min)) | (true >= float(limits.max + 1)),
        true,
        message=f"The result of {op.name}, {{:.4g}}, does not fit in a whole number of type "
        f"{node.dtype}. Compute in floats: write 2020.0 for 2020, or use .astype(float).",
    )


def _warn_of_column_against_row(node: Node) -> None:
    n, shapes = node.shape[0], [getattr(value, "shape", ()) for value in node.input_values]
    if n < 2 or (n, n) in shapes or (n, 1) not in shapes or (n,) not in shapes:
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(ENGINE):
        frame, level = frame.f_back, level + 1
    if node.context.backward or frame.f_globals.get("__name__", "").startswith("tinygrad_edu."):
        return  # rules, and the library's own layers, mean what they write
    warnings.warn(
        f"Shapes ({n}, 1) and ({n},) broadcast to ({n}, {n}), which pairs every row with every "
        "other. To pair them row by row, take [:, 0] of the column. If the square is meant, "
        "say so with [None, :] on the other.",
        BroadcastWarning,
        stacklevel=level,
    )


def check_backward(root: Node, gradient: object) -> Array:
    """The gradient that a backward pass from `root` starts with, if such a pass makes sense."""
    refuse_while_tracing(".backward()", "Use tg.jit_step, tg.grad or tg.gradients.")
    if not root.requires_grad:
        raise RuntimeError(
            "This tensor depends on nothing that tracks a gradient, or was computed under "
            "no_grad. Make what you want to learn a tg.Parameter, or pass requires_grad=True."
        )
    seed = seed_for(root, gradient)
    if not (abs(root.value) < np.inf if not root.shape else np.isfinite(root.value).all()):
        raise NonFiniteError(f"The loss is not finite. {describe_non_finite(root)}")
    return seed


def seed_for(root: Node, gradient: object) -> Array:
    if gradient is None:
        if root.size != 1:
            raise ValueError(
                f"A gradient needs a scalar to start from, but this tensor has shape {root.shape}. "
                "Reduce it with .sum() or .mean(), or pass a gradient of that shape."
            )
        return np.ones(root.shape, root.dtype) if root.shape else root.dtype.type(1)
    seed = to_array(gradient, floating=True)
    if seed.shape != root.shape:
        raise ValueError(
            f"The gradient has shape {seed.shape}, but the tensor has shape {root.shape}. "
            "Pass one number for each element."
        )
    return seed.astype(root.dtype)


def first_non_finite(root: Node) -> Node:
    """The earliest node whose NaN or infinity reaches `root`."""
    return ancestors(root, follow=_non_finite_inputs)[0]


def _non_finite_inputs(node: Node) -> list[Node]:
    values = list(node.input_values)
    if node.op is ops.where:  # the branch that was not chosen did no harm
        values[1:] = np.where(values[0], values[1], 0), np.where(values[0], 0, values[2])
    return [x for x, value in zip(node.inputs, values, strict=True) if not np.isfinite(value).all()]


def describe_non_finite(root: Node) -> str:
    node = first_non_finite(root)
    output = node.value if node.op is None else node.output
    index = np.unravel_index(np.argmin(np.isfinite(output)), np.shape(output))
    place = f" at index {[int(i) for i in index]}" if index else ""
    if node.op is None:
        name = "an input" if node.name is None else f"the input {node.name!r}"
        return (
            f"It starts in {name}, which holds {output[index]}{place}. Drop or fill missing "
            "values; if it is a parameter that has blown up, lower the learning rate."
        )
    if node.op.elementwise:
        given = [f"{np.broadcast_to(x, output.shape)[index]:.6g}" for x in node.input_values]
    else:
        given = [_summary(value) for value in node.input_values[:4]]
    name = "" if node.name is None else f" (in {node.name!r})"
    return (
        f"The first op to go non-finite is {node.op.name}{name}: "
        f"{node.op.name}({', '.join(given)}) = {output[index]}{place}. " + node.op.remedy
    )


def _summary(value: Array) -> str:
    if not value.size:
        return "an empty array"
    return f"shape {value.shape} from {value.min():.6g} to {value.max():.6g}"
