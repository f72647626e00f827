"""How a derivation ends: with the gradient in one piece if it is short, and otherwise in lines."""

from collections.abc import Iterator

from ...engine import Tensor
from ...symbolic.formula import Formula, needed_by
from ...symbolic.latex import Latex
from ...symbolic.notation import as_vector
from ...symbolic.simplify import Simplifier
from ...symbolic.syntax_tree import Derivative, Expr, Slope, Symbol, parts
from .blackboard import Equation, Item, Remark, Words, aligned, aside, section
from .equations import numbers, shape_note
from .recursion import Recursion

# In symbols and signs: the longest formula that is written in one piece, and the longest line of
# one that is not. A chain of neurons is written in lines as soon as it fills one.
_WHOLE, _LINE = 40, 24
_LARGE = 2000  # a graph of more nodes is not even tried in one piece


class Conclusion:
    def __init__(self, recursion: Recursion, gradient: Tensor) -> None:
        self.recursion, self.forward, self.gradient = recursion, recursion.forward, gradient
        vocabulary = self.forward.vocabulary
        if whole := self._in_one_piece():
            self.formula = Formula(whole, {}, vocabulary, _WHOLE)
        else:
            self.formula = Formula(recursion.root, recursion.definitions, vocabulary, _LINE)
        self.is_whole = whole is not None
        self.is_textbook = self.forward.is_deep and not self.is_whole
        self.deltas = recursion.deltas() if self.is_textbook else {}
        self.letters = self.deltas | (recursion.weights() if self.is_textbook else {})

    def items(self, most: int) -> list[Item]:
        """The remarks, at `most` so many lines, and then the gradient and its value."""
        lines = self._backward_lines()
        short = self.recursion.root  # in the user's own names, such as pred
        uses_gradients = any(isinstance(part, Derivative) for part in parts(short))
        is_shorter = short.length < self.formula.root.length
        sides = [self.formula.root, numbers(self.gradient.value)]
        if self.is_whole and is_shorter and not uses_gradients:
            sides.insert(0, short)
        last = self._last_line(sides)
        last.note = shape_note(self.gradient.shape)
        working = section("", lines, lambda symbol: [self._line(symbol)], most)
        return [*map(aside, self._remarks(lines)), *working, *[Remark([])] * bool(lines), last]

    def latex(self) -> str:
        formula = self.formula
        if not formula.lines:
            return Latex(textbook=self.is_textbook).write(formula.root)
        return aligned([*map(self._line, formula.lines), self._last_line([formula.root])])

    def _in_one_piece(self) -> Expr | None:
        """The gradient in terms of the leaves alone, if that is short enough to read."""
        forward = self.forward
        if len(forward.nodes) > _LARGE or (forward.is_deep and forward.has_matrices):
            return None
        simplifier = Simplifier(forward.vocabulary)
        simplifier.simplify(forward.loss)  # from this it learns how the user writes things
        whole = simplifier.written(self.gradient)
        return whole if whole.length <= (_LINE if forward.is_deep else _WHOLE) else None

    def _remarks(self, lines: list[Symbol]) -> Iterator[Words]:
        forward = self.forward
        if forward.loss not in forward.on_path:
            loss, wrt = forward.symbol(forward.loss), forward.symbol(forward.wrt)
            yield ["No path that carries a gradient leads from ", wrt, " to ", loss, "."]
        for target in self.recursion.algebra.assumed:
            yield ["The probabilities in ", target, " add up to 1, and this uses that."]
        if any(map(self._is_plain_delta, lines)):
            yield ["A δ is the gradient of the z that has its number."]
        if self.is_textbook and forward.has_matrices:
            yield ["Side by side is a matrix product, and ⊙ is element by element."]

    def _backward_lines(self) -> list[Symbol]:
        """The lines that the result needs, less slopes and what the forward pass has listed."""
        listed, lines = set(self.forward.symbols.values()), self.formula.lines
        others = {x: line for x, line in lines.items() if not (x in listed or isinstance(x, Slope))}
        return needed_by(self.formula.root, others)

    def _is_plain_delta(self, symbol: Expr) -> bool:
        """Whether it is written δ₂ and stands for ∂L/∂z₂, which needs no saying in each line."""
        if not isinstance(symbol, Derivative) or symbol not in self.deltas:
            return False
        return str(symbol.bottom.name).lower() == str(self.deltas[symbol].name).replace("δ", "z")

    def _line(self, left: Symbol) -> Equation:
        right, letters = as_vector(self.formula.lines[left]), self.letters
        legend: Words = []
        for x in [left, *(x for x in parts(right) if x not in self.deltas)]:
            if x in letters and not self._is_plain_delta(x):
                legend += [", " if legend else "where ", letters[x], " is ", x]
        return Equation(letters.get(left, left), [[right]], legend, letters, self.is_textbook)

    def _last_line(self, sides: list[Expr]) -> Equation:
        left = self.forward.derivative(self.forward.wrt)
        return Equation(left, [[side] for side in sides], (), self.deltas, self.is_textbook)
