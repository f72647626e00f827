"""A derivation laid out as on a blackboard, and written from there as text or as LaTeX."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from ...symbolic.formula import terms_so_far
from ...symbolic.latex import Latex
from ...symbolic.notation import Notation, as_seen_by
from ...symbolic.precedence import Precedence
from ...symbolic.syntax_tree import Expr, Symbol

WIDTH = 88
T = TypeVar("T")

Words = list[str | Expr]  # with maths among them
# One side of an equation: an expression, or terms to be added, with None for those left out.
Side = Expr | list[Expr | None]


class Heading(NamedTuple):
    parts: Sequence[str | Expr]


class Remark(NamedTuple):
    """A sentence, with maths among its words."""

    parts: Sequence[str | Expr]
    starts_step: bool = False


@dataclass
class Equation:
    """left = side = side = … Each of `rows` starts a line, which its sides share if they fit."""

    left: Expr
    rows: Sequence[Sequence[Side]]
    note: Sequence[str | Expr] = ()
    letters: Mapping[Expr, Symbol] = field(default_factory=dict)
    textbook: bool = False  # in the notation of that name


Item = Heading | Remark | Equation


class Term(NamedTuple):
    sign: str  # the one before it
    expr: Expr | None
    needs: int = Precedence.SUM


def aside(words: Words) -> Remark:
    return Remark(["   ", *words])


def ends(items: Sequence[T], most: int) -> list[T | None]:
    """`items` or, if there are over `most`, the first and last few with None between them."""
    if len(items) <= most:
        return list(items)
    return [*items[: most - most // 3 - 1], None, *items[-(most // 3) :]]


def section(
    title: str, entries: Sequence[T], write: Callable[[T], list[Item]], most: int
) -> list[Item]:
    """The items that `write` gives for each entry, less the middle of a long list."""
    items: list[Item] = [Heading([title])] if title and entries else []
    shown = ends(entries, most)
    gap = f"   … {len(entries) - len(shown) + 1:,} more, which max_steps=None would show …"
    for entry in shown:
        among_steps = any(isinstance(item, Remark) for item in items[:2])
        items += [Remark([gap], starts_step=among_steps)] if entry is None else write(entry)
    return items


def _terms(side: Side) -> list[Term]:
    """The places where a side may be broken are its + and - signs."""
    if isinstance(side, list):
        return [Term("+" if i else "==", term) for i, term in enumerate(side)]
    first, later = side, []
    for total in terms_so_far(side):
        first, last = (as_seen_by(total, x) for x in total.args)
        later.append(Term(str(total.op.symbol), last, Precedence.QUOTIENT))
    return [Term("==", first), *reversed(later)]


def _lines(equation: Equation) -> list[list[Term]]:
    """Break an equation into lines, and drop any side that repeats the one before."""
    plain = Notation(textbook=equation.textbook)
    left = plain.write(equation.left)
    previous = f"= {left}"
    room = WIDTH - len(left)
    lines: list[list[Term]] = []
    used = 0
    for row in equation.rows:
        used = room
        for side in row:
            terms = _terms(side)
            texts = [_term(plain, term, equation) for term in terms]
            if " ".join(texts) == previous:
                continue
            previous = " ".join(texts)
            if used + sum(len(text) + 1 for text in texts) > room:
                used = room
            for term, text in zip(terms, texts, strict=True):
                if used + len(text) + 1 > room:
                    lines.append([])
                    used = 0
                lines[-1].append(term)
                used += len(text) + 1
    if lines and equation.note and used + len(_sentence(plain, equation.note)) > room + 5:
        lines.append([])  # the note gets a line of its own
    return lines or [[Term("==", equation.left)]]


def _term(notation: Notation, term: Term, equation: Equation) -> str:
    text = notation.signs["dots"]
    if term.expr is not None:
        text = notation.write(term.expr, equation.letters, at_least=term.needs)
    if term.sign != "==" and text.startswith(("-", "−")):
        text = notation.bracket(text)
    return notation.signs[term.sign].lstrip() + text


def _written(kind: type[Notation], equation: Equation) -> list[list[str]]:
    """Each line in three columns: the left side, the first term, and the rest."""
    notation = kind(textbook=equation.textbook)
    lines: list[list[str]] = []
    for line in _lines(equation):
        terms = [_term(notation, term, equation) for term in line]
        if line and line[0].sign != "==":
            terms[0] = notation.words("  ") + terms[0]
        first = next((i for i, term in enumerate(line) if i and term.sign == "=="), len(line))
        left = "" if lines else notation.write(equation.left)
        lines.append([left, " ".join(terms[:first]), " ".join(terms[first:])])
    if equation.note:
        lines[-1][2] += _sentence(notation, ["  ", *equation.note])
    return lines


def _sentence(notation: Notation, parts: Sequence[str | Expr]) -> str:
    return "".join(notation.words(x) if isinstance(x, str) else notation.write(x) for x in parts)


def _runs(items: Sequence[Item]) -> Iterator[Any]:
    """The items, with neighbouring equations in one list, since their = signs line up."""
    for kind, run in groupby(items, type):
        together = list(run)
        yield from [together] if kind is Equation else together


def as_text(items: Sequence[Item]) -> str:
    plain = Notation()
    out: list[str] = []
    for run in _runs(items):
        if isinstance(run, Heading):
            out += ["", _sentence(plain, run.parts)]
        elif isinstance(run, Remark):
            out += [""] * run.starts_step + [f"  {_sentence(plain, run.parts)}".rstrip()]
        else:
            lines = [line for equation in run for line in _written(Notation, equation)]
            width = max(len(left) for left, _, _ in lines)
            tab = max((len(first) for _, first, _ in lines if len(first) < WIDTH / 2), default=0)
            for left, first, rest in lines:
                if len(run) > 1 and width + tab + len(rest) < WIDTH:
                    first = first.ljust(tab)
                out.append(f"     {left:{width}} {first} {rest}".rstrip())
    return "\n".join(out).lstrip("\n")


def aligned(equations: Sequence[Equation]) -> str:
    tab = " && " if len(equations) > 1 else " "
    lines = [line for equation in equations for line in _written(Latex, equation)]
    rows = [f"{left} &{first}{tab if rest else ''}{rest}" for left, first, rest in lines]
    return "\\begin{aligned}\n" + " \\\\[2pt]\n".join(rows) + "\n\\end{aligned}"


def as_latex(items: Sequence[Item]) -> str:
    latex = Latex()
    rows = []
    for run in _runs(items):  # a rule of no width makes room above a line, in every renderer
        if isinstance(run, Heading):
            bold = _sentence(latex, run.parts).replace(r"\text{", r"\textbf{")
            rows.append(r"\rule{0em}{2em}" + bold)
        elif isinstance(run, Remark):
            room = r"\rule{0em}{1.8em}" * run.starts_step
            rows.append(rf"{room}\quad {_sentence(latex, run.parts)}")
        else:
            rows.append(rf"\qquad {aligned(run)}")
    return "\\begin{aligned}\n&" + " \\\\\n&".join(rows) + "\n\\end{aligned}"
