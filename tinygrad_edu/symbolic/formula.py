"""A whole graph as one NumPy expression, and the things that it refers to."""

from collections import Counter
from collections.abc import Iterator

from ..engine import ops
from .arrange import AS_FLOAT
from .numpy_source import literal, spell
from .precedence import Code, Precedence
from .syntax_tree import (
    Call,
    Expr,
    Number,
    Symbol,
    filled_with,
    is_call,
    parts,
    swaps_rows_and_columns,
)
from .vocabulary import Vocabulary

_PIECE = 16  # a line that is too long is cut into pieces of about this many symbols and signs
_MANY_TERMS = 10 * _PIECE  # but a sum may run on, since it can be broken at any + sign
_MIXED_PRODUCTS = {("matmul", "multiply"), ("multiply", "matmul"), ("divide", "matmul")}


class Formula:
    """An arranged expression, which may use symbols that have `definitions`, oldest first.

    Any of these with over `longest` symbols and signs gives names to its parts. So a formula grows
    only as its graph does, and not with the number of paths.
    """

    def __init__(
        self, root: Expr, definitions: dict[Symbol, Expr], vocabulary: Vocabulary, longest: int
    ) -> None:
        self.lines: dict[Symbol, Expr] = {}  # each may use those before it
        self.needs = vocabulary.identifiers.scope  # what the source refers to, apart from np and tg
        self._vocabulary, self._longest = vocabulary, longest
        self._named_parts: dict[Expr, Expr] = {}

        for symbol in needed_by(root, definitions):
            self.lines[symbol] = self._shortened(definitions[symbol])
        self.root = self._shortened(root)

        lines = [f"    {x.identifier} := {self._source(expr)},\n" for x, expr in self.lines.items()]
        result = self._source(self.root)
        # A tuple keeps it one expression, and flat, where Python allows only so much nesting.
        self.source = f"(\n{''.join(lines)}    {result},\n)[-1]" if lines else result

    def _shortened(self, root: Expr) -> Expr:
        """`root`, in which parts that are long or repeated have become lines of their own."""
        if root.length <= self._longest:
            return root
        named = self._named_parts
        everything = parts(root, skip=named)
        uses = Counter(arg for expr in everything for arg in expr.args)
        running_totals = set(terms_so_far(root))
        short: dict[Expr, Expr] = {}
        for expr in everything:
            new = expr
            if isinstance(expr, Call):
                args = [named.get(arg) or short[arg] for arg in expr.args]
                new = Call(expr.op, args, expr.options, expr.shape, expr.is_float)
            most = _MANY_TERMS if expr in running_totals else 4 if uses[expr] > 1 else _PIECE
            if new.length > most and expr is not root:
                name = self._vocabulary.identifiers.numbered("t")
                symbol = named[expr] = Symbol(name, 0.0 if expr.is_float else 0, name, expr.shape)
                self.lines[symbol] = new
            short[expr] = new
        return short[root]

    def _source(self, root: Expr) -> str:
        code: dict[Expr, Code] = {}
        for expr in parts(root):
            code[expr] = self._code(expr, [code[arg] for arg in expr.args])
        return code[root].text

    def _code(self, expr: Expr, args: list[Code]) -> Code:
        if isinstance(expr, Number):
            return literal(expr.value)
        if isinstance(expr, Symbol):
            if expr in self._vocabulary.spelled_out:
                return literal(expr.value)
            if expr.identifier.isidentifier() and expr not in self.lines:
                self.needs[expr.identifier] = expr.value
            return Code(expr.identifier)

        assert isinstance(expr, Call)
        if expr.op is AS_FLOAT:
            return spell(ops.multiply, [literal(1.0), *args], {}, self._vocabulary.identifiers)
        first, options = expr.args[0], expr.options
        # Python needs no brackets in (a @ b) * c, but a reader does.
        if isinstance(first, Call) and (first.name, expr.name) in _MIXED_PRODUCTS:
            args[0] = Code(args[0].at_least(Precedence.POWER))
        if expr.name == "broadcast_to" and first.is_float and (fill := filled_with(expr)):
            return Code(f"np.{fill}({literal(options['shape']).text})")
        if expr.name == "transpose" and swaps_rows_and_columns(expr) and expr.ndim > 1:
            return Code(args[0].at_least(Precedence.ATOM) + (".T" if expr.ndim == 2 else ".mT"))
        if expr.name in ("index", "transpose") and isinstance(first, Number):
            args[0] = Code(f"np.array({args[0].text})")
        return spell(expr.op, args, options, self._vocabulary.identifiers)


def needed_by(root: Expr, lines: dict[Symbol, Expr]) -> list[Symbol]:
    """The lines that `root` uses, or that those use. Each may use only those before it."""
    used = set(parts(root))
    for symbol in filter(used.__contains__, reversed(lines)):
        used.update(parts(lines[symbol], skip=used))
    return [symbol for symbol in lines if symbol in used]


def terms_so_far(expr: Expr) -> Iterator[Call]:
    """For a + b - c: itself, and then a + b."""
    while is_call(expr, "add", "subtract"):
        yield expr
        expr = expr.args[0]
