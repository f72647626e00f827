"""`explain`: the chain rule from a loss back to one tensor, as a teacher would write it."""

import sys
import textwrap

import numpy as np

from ...engine import Step, Tensor, backpropagate, changed, seed_for
from ...symbolic.syntax_tree import Symbol
from ...text import for_stdout
from ..graph.picture import check_whole_number
from .blackboard import Equation, Heading, Item, Remark, as_latex, as_text, aside, section
from .chain_rule import ChainRule
from .conclusion import Conclusion
from .equations import Forward, numbers, shape_note
from .one_number import one_number
from .recursion import Recursion

MAX_STEPS = 30
_TERMS_SHOWN = 5
_BACKWARD = "Backward: each gradient is the one before it × a local derivative"
_SIGNALS = "signals × channels × length"
_PLACES = "Places follow that order and count from 0. A leading 1 × 1 is left out of them."


def explain(loss: Tensor, wrt: Tensor, *, max_steps: int | None = MAX_STEPS) -> "Explanation":
    """The derivative of `loss` with respect to `wrt`, worked out step by step.

    max_steps: a longer list of steps shows only its start and its end. None shows them all.
    """
    for role, x in {"loss": loss, "wrt": wrt}.items():
        if not isinstance(x, Tensor):
            raise TypeError(
                f"explain(loss, wrt) takes two tensors, but {role} is a {type(x).__name__}. Pass "
                "the loss itself and one parameter, such as model.weight, not a .data or a name."
            )
    if not loss.context.tracking:
        raise ValueError("The loss has no graph. Compute it outside no_grad.")
    if not wrt.requires_grad:
        raise ValueError(
            f"{'wrt' if wrt.name is None else repr(wrt.name)} does not track a gradient. Make it a "
            "tg.Parameter, or pass requires_grad=True, and compute the loss again."
        )
    check_whole_number("max_steps", max_steps, least=3)
    return Explanation(loss, wrt, max_steps)


class Explanation:
    """Print it, or let a notebook typeset it.

    formula: the gradient as one NumPy expression. `eval(e.formula, e.namespace)` gives its value.
    latex: the same, typeset.
    result: the last lines of the text, without the steps.
    """

    def __init__(self, loss: Tensor, wrt: Tensor, max_steps: int | None) -> None:
        self._most = max_steps or sys.maxsize
        self._forward = forward = Forward(loss, wrt)
        gradients, self._uses = _backward_pass(forward)
        recursion = Recursion(forward, gradients)
        self._chain = ChainRule(recursion, gradients, _TERMS_SHOWN if max_steps else sys.maxsize)
        self._conclusion = Conclusion(recursion, gradients[wrt])
        self._formula = self._conclusion.formula
        self.formula = self._formula.source

        working = [*self._forward_pass(), *self._steps()]
        self._ending = self._conclusion.items(self._most)
        top, bottom = forward.symbol(loss), forward.symbol(wrt)
        title = Heading(["The derivative of ", top, " with respect to ", bottom])
        self._items = [title, *working, Heading(["Altogether"]), *self._ending]

    @property
    def result(self) -> str:
        return for_stdout(as_text(self._ending))

    @property
    def namespace(self) -> dict[str, object]:
        """What the names in `formula` mean: np, tg, the leaves as they were, and your own ops."""
        needs = {x.identifier: x.value for x in self._forward.given} | self._formula.needs
        copies = {name: x.copy() if type(x) is np.ndarray else x for name, x in needs.items()}
        return {"np": np, "tg": sys.modules[__name__.partition(".")[0]], **copies}

    @property
    def latex(self) -> str:
        return self._conclusion.latex()

    def __str__(self) -> str:
        fits = len(self._formula.lines) <= self._most
        code = f"\n\nIn NumPy\n{textwrap.indent(self.formula, '     ')}" if fits else ""
        return for_stdout(as_text(self._items) + code)

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {as_latex(self._items)}$"

    def _forward_pass(self) -> list[Item]:
        forward = self._forward

        def given(symbol: Symbol) -> list[Item]:
            return [Equation(symbol, [[numbers(symbol.value)]], shape_note(symbol.shape))]

        def computed(node: Tensor) -> list[Item]:
            symbol, call = forward.symbols[node], forward.definitions[node]
            textbook = self._chain.rules(node).textbook() if call.op.textbook else []
            row = [call, *textbook, numbers(node.output)]
            example = [*one_number(symbol, call, node), Remark([])] if call.op.in_words else []
            return [Equation(symbol, [row], shape_note(node.shape)), *example]

        givens = section("Given", list(forward.given), given, self._most)
        if data := forward.vocabulary.counted:
            n = forward.vocabulary.rows.count.symbol
            lines = "columns" if n.identifier.endswith("[1]") else "rows"
            givens.append(Equation(n, [[numbers(n.value)]], [f"(the {lines} of ", data, ")"]))
        if ndims := [x.ndim for x, call in forward.definitions.items() if call.op.in_words]:
            shape = "images × channels × rows × columns" if ndims[0] > 3 else _SIGNALS
            givens += [aside([f"A shape is {shape}."]), aside([_PLACES])]
        return [*givens, *section("Forward", list(forward.symbols), computed, self._most)]

    def _steps(self) -> list[Item]:
        nodes = sorted(self._uses, key=lambda node: -node.order)

        def step(numbered: tuple[int, Tensor]) -> list[Item]:
            return self._chain.step(*numbered, self._uses[numbered[1]])

        return section(_BACKWARD, list(enumerate(nodes, 1)), step, self._most)


def _backward_pass(forward: Forward) -> tuple[dict[Tensor, Tensor], dict[Tensor, list[Step]]]:
    """The gradients as graphs, and the steps that reached each node between the two."""
    loss, wrt = forward.loss, forward.wrt
    steps: list[Step] = []
    found: dict[Tensor, Tensor] = {}
    with changed(backward=True, tracking=True):
        seed = Tensor(seed_for(loss, None))
        if loss in forward.on_path:
            found = backpropagate(loss, seed, since=wrt.order, report=steps.append)
        found.setdefault(wrt, Tensor(np.zeros(wrt.shape)))
    forward.vocabulary.rows.follow_backward(steps, found.values(), seed.order)

    uses: dict[Tensor, list[Step]] = {}
    for step in steps:
        if step.source in forward.on_path and step.node not in forward.hidden:
            shown = forward.shown(step.source)
            uses.setdefault(shown if shown in forward.on_path else wrt, []).append(step)
    return found, uses
