"""Derivatives that are returned, not stored in `.grad`: of a tensor, and of a function."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from . import ops
from .backward import ancestors
from .details.checks import seed_for
from .details.context import changed, current
from .details.safeguards import any_nan, backpropagate, tracked_ancestors
from .details.values import Array
from .op import next_order
from .tensor import Tensor, as_tensor
from .trees import is_branch, leaves, map_tree, refill

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]
MANY_PASSES = 12  # from here on, replaying a pass repays the cost of recording it
MOST_DERIVATIVES = 10**9  # 8 GB of float64


def gradients(loss: Tensor, wrt: Iterable[Tensor]) -> list[Tensor]:
    """The gradient of `loss` for each tensor in `wrt`, as graphs to draw or differentiate again."""
    wrt = [wrt] if isinstance(wrt, Tensor) else list(wrt)
    if not isinstance(loss, Tensor) or not loss.context.tracking:
        raise TypeError("The loss has no graph. Compute it from tensors, outside no_grad.")
    if not all(isinstance(x, Tensor) and x.requires_grad for x in wrt):
        raise TypeError(
            "gradients needs tensors that track a gradient. "
            "Make each a tg.Parameter, or pass requires_grad=True."
        )
    return _pull_back(loss, seed_for(loss, None), wrt, as_graph=True)


def _pull_back(out: Tensor, seed: Any, wrt: list[Tensor], as_graph: bool) -> list[Any]:
    """One backward pass from `out`. What it never reaches has a gradient of zero."""
    wrap = as_tensor if as_graph else lambda array: array
    since = min((x.order for x in wrt), default=out.order)
    with changed(backward=True, tracking=True):
        found = backpropagate(out, wrap(seed), since=since) if out.requires_grad else {}
        results = [wrap(found[x] if x in found else np.zeros(x.shape, x.dtype)[()]) for x in wrt]
    if as_graph:  # so that a picture can label a node ∂L/∂x
        for node, gradient in found.items():
            if isinstance(gradient, Tensor) and gradient.order > out.order:
                gradient.gradient_of = getattr(gradient, "gradient_of", [])
                gradient.gradient_of.append(node)
    return results


class _Evaluation:
    """One call of `f`, recorded with fresh tracked tensors in place of the chosen arguments."""

    def __init__(self, f: Function, argnums: Argnums, args: Any, options: Any) -> None:
        self.start, self.caller = next_order(), current.get()
        chosen = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(args) <= i < len(args) for i in chosen):
            raise TypeError(
                f"argnums={argnums}, but the call has {len(args)} positional argument(s). "
                "Pass what you differentiate by position."
            )
        args = list(args)
        with changed(tracking=True, differentiating=True):
            for i in chosen:
                args[i] = map_tree(_fresh_input, args[i])
            self.outputs = map_tree(_as_output, f(*args, **options))
        self.inputs = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in chosen)
        # Arrays are faster, but an outer derivative, or the compiler, needs the graph.
        self.as_graph = self.caller.trace is not None or self._concerns_caller(self.outputs)

    def result(self, x: Any) -> Any:
        """`x` in NumPy, unless it depends on a tensor that the caller tracks."""
        if isinstance(x, Tensor):
            if self.as_graph and self._concerns_caller(x):
                return x
            if self.caller.trace is not None:
                return x.detach()
            x = x.value
        return x.copy()

    def _concerns_caller(self, results: Any) -> bool:
        nodes = (x for out in leaves(results) for x in tracked_ancestors(out, self.start))
        return self.caller.tracking and any(x.requires_grad and x.order < self.start for x in nodes)


def _fresh_input(x: Any) -> Tensor:
    if not isinstance(x, Tensor):
        return Tensor(x, requires_grad=True)
    # A node of its own, so that other uses of x inside the function count as constants.
    fresh: Tensor = ops.identity(x if x.dtype.kind == "f" else x.astype(np.float64))
    fresh.requires_grad, fresh._logit = True, None
    return fresh


def _as_output(result: Any) -> Tensor:
    if result is None:
        raise TypeError("The function returned None. Return the tensor to be differentiated.")
    return as_tensor(result)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns both f's value and its gradient."""

    def both(*args: Any, **options: Any) -> tuple[Any, Any]:
        call = _Evaluation(f, argnums, args, options)
        out = call.outputs
        if not isinstance(out, Tensor) or out.size != 1:
            found = f"shape {out.shape}" if isinstance(out, Tensor) else f"a {type(out).__name__}"
            raise ValueError(
                f"grad needs a function that returns one number, but this one returned {found}. "
                "Reduce it with .sum() or .mean(), or use tg.jacobian."
            )
        found_gradients = _pull_back(out, seed_for(out, None), leaves(call.inputs), call.as_graph)
        return call.result(out), refill(call.inputs, map(call.result, found_gradients))

    return both


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of `f` with respect to the argument or arguments at `argnums`, as a function."""
    both = value_and_grad(f, argnums)
    return lambda *args, **options: both(*args, **options)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The derivative of each output of `f` by each input, with shape out.shape + input.shape.

    A result of more than 10⁹ numbers is refused.
    """
    return _jacobian(f, argnums, order=1)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The matrix of second derivatives: the Jacobian of the Jacobian."""
    return jacobian(_jacobian(f, argnums, order=2), argnums)


def _jacobian(f: Function, argnums: Argnums, order: int) -> Function:
    """One pass finds a row, or a column. So it goes by whichever there are fewer of.

    `order` is that of the derivatives that the caller is after, and so tells their number.
    """

    def all_derivatives(*args: Any, **options: Any) -> Any:
        call = _Evaluation(f, argnums, args, options)
        inputs = leaves(call.inputs)
        width, height = (sum(x.size for x in side) for side in (inputs, leaves(call.outputs)))
        if height * width**order > MOST_DERIVATIVES:
            raise ValueError(
                f"{height:,} output(s) of {width:,} inputs have {height * width**order:,} such "
                f"derivatives, and the limit is {MOST_DERIVATIVES:,}. For the product with a "
                "vector v, use tg.jvp(f, (x,), (v,)), with tg.grad(f) in place of f for a Hessian."
            )

        def of_output(out: Tensor) -> Any:
            # Columns need rules that are linear in g. One that clips gradients, say, is not.
            is_ours = all(x.op.built_in for x in tracked_ancestors(out, call.start) if x.op)
            plain = partial(_each_pass, as_graph=call.as_graph)
            each = _replayed if is_ours and not call.as_graph else plain
            if is_ours and out.size > 2 * width + 4:
                u, pulled = _pull_back_any_seed(out, inputs)
                parts, axis = [[column for (column,) in each(g, [u])] for g in pulled], -1
            else:
                rows = each(out, inputs)
                parts, axis = [[row[i] for row in rows] for i in range(len(inputs))], 0
            blocks = []
            for x, slopes in zip(inputs, parts, strict=True):
                block = np.stack(slopes, axis) if slopes else np.zeros(0, x.dtype)
                block = block if block.dtype == x.dtype else block.astype(x.dtype)
                blocks.append(call.result(ops.reshape(block, out.shape + x.shape)))
            return refill(call.inputs, blocks)

        return map_tree(of_output, call.outputs)

    return all_derivatives


def _each_pass(out: Tensor, wrt: list[Tensor], as_graph: bool = False) -> list[list[Any]]:
    """The gradients of each element of `out` in turn."""
    return [_pull_back(out, unit, wrt, as_graph) for unit in _units(out)]


@np.errstate(all="ignore")
def _replayed(out: Tensor, wrt: list[Tensor]) -> list[list[Any]]:
    """The same, but often several times as fast. The passes differ only in their seed, so we
    record one as a graph, and run again only those of its ops that the seed reaches."""
    if out.size < MANY_PASSES:
        return _each_pass(out, wrt)
    u, pulled = _pull_back_any_seed(out, wrt)
    values: dict[Any, Array] = {u: u.value}
    steps: list[Any] = []
    for node in ancestors(*pulled, follow=lambda x: x.inputs if x.order > u.order else ()):
        if places := [(i, x) for i, x in enumerate(node.inputs) if x in values]:
            steps.append((node, list(node.input_values), places))
            values[node] = node.output
    found = []
    for values[u] in _units(out):
        for node, inputs, places in steps:
            for i, source in places:
                inputs[i] = values[source]
            values[node] = node.op.forward(*inputs, **node.options)
        row = [values.get(g, g.value) for g in pulled]
        # A NaN may come of 0 × ∞, which only the real pass takes care over.
        found.append(_pull_back(out, values[u], wrt, False) if any_nan(row) else row)
    return found


def _units(like: Tensor) -> Iterator[Array]:
    """For each element in turn, an array with 1 in its place and 0 elsewhere."""
    for index in np.ndindex(like.shape):
        unit = np.zeros(like.shape, like.dtype)
        unit[index] = 1
        yield unit[()]


def _pull_back_any_seed(out: Tensor, inputs: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """A backward pass from a seed u gives u·J. That is linear in u, so differentiating u·J·v by u
    gives J·v. Forward-mode derivatives thus need no rules of their own."""
    u = Tensor(np.ones(out.shape, out.dtype), requires_grad=True)
    return u, _pull_back(out, u, inputs, as_graph=True)


def jvp(f: Function, xs: Any, vs: Any) -> tuple[Any, Any]:
    """f(*xs), and its rate of change as the arguments `xs` move in the directions `vs`."""
    if not (isinstance(xs, list | tuple) and isinstance(vs, list | tuple)):
        xs, vs = (xs,), (vs,)
    call = _Evaluation(f, tuple(range(len(xs))), xs, {})
    inputs, directions = leaves(call.inputs), _directions(call.inputs, vs)
    call.as_graph = call.as_graph or any(v.requires_grad for v in directions)

    def rate_of_change(out: Tensor) -> Any:
        u, pulled = _pull_back_any_seed(out, inputs)
        with changed(tracking=True), np.errstate(all="ignore"):
            total: Any = sum(map(_along_direction, pulled, directions))
        return call.result(_pull_back(total, seed_for(total, None), [u], call.as_graph)[0])

    return map_tree(call.result, call.outputs), map_tree(rate_of_change, call.outputs)


def _directions(x: Any, v: Any) -> list[Tensor]:
    """The tensors of `v`, in the order of those of `x`. Dicts are matched by key."""
    v = v if is_branch(x) or isinstance(v, dict) else as_tensor(v)
    if _outline(x) != _outline(v):
        raise ValueError(
            "jvp needs one direction for each argument, in the same structure and shape. Where the "
            f"arguments have {_outline(x)}, the directions have {_outline(v)}."
        )
    if not is_branch(x):
        return [v]
    keys = x if isinstance(x, dict) else range(len(x))
    return [part for key in keys for part in _directions(x[key], v[key])]


def _outline(x: Any) -> str:
    if isinstance(x, dict):
        return f"the keys {', '.join(sorted(map(repr, x)))}"
    return f"{len(x)} item(s)" if isinstance(x, list | tuple) else f"shape {np.shape(x)}"


def _along_direction(gradient: Tensor, v: Tensor) -> Any:
    # An input that does not move has no effect, even where its slope is infinite.
    return ((gradient if v.requires_grad else ops.where(v != 0, gradient, 0)) * v).sum()
