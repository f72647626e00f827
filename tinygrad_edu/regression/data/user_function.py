"""The model that a user writes, as text or as a Python function, and what each name in it is:
a column or a parameter. A misspelt column must not pass for a parameter."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import SequenceMatcher
from numbers import Real

from ...engine import Numeric
from ...symbolic.parser import CONSTANTS, NAME, Expression
from ...text import listed, quoted
from .coding import Coding, are_finite

MAX_PARAMETERS = 100


class PythonFunction:
    """A user's function, called as an Expression is."""

    in_quotes, raises_e = (), False

    def __init__(self, function: Callable[..., Numeric]) -> None:
        self.function, arguments = function, inspect.signature(function).parameters.values()
        if any(a.kind not in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY) for a in arguments):
            raise TypeError("Name each column and parameter, as in lambda x, a, b: a * x + b.")
        self.names = [a.name for a in arguments]
        self.defaults = {a.name: a.default for a in arguments if isinstance(a.default, Real)}

    def __call__(self, values: Mapping[str, Numeric]) -> Numeric:
        return self.function(**values)

    def __str__(self) -> str:
        name = getattr(self.function, "__name__", "f")
        return f"{name if name.isidentifier() else 'f'}({', '.join(self.names)})"


def function_of(expression: object) -> Expression | PythonFunction:
    if isinstance(expression, str):
        return Expression(expression)
    if not callable(expression):
        raise TypeError(f'The model is text such as "a * x + b" or a function, not {expression!r}.')
    return PythonFunction(expression)


def checked_start(start: object, names: list[str]) -> dict[str, float]:
    start = {} if start is None else start
    if not isinstance(start, Mapping) or not are_finite(start.values()):
        raise ValueError(f'start= gives finite numbers by name, as in {{"b": 0.1}}, not {start!r}.')
    if unknown := [name for name in start if name not in names]:
        raise ValueError(f"start= names {listed(unknown)}, but the model has {listed(names, 20)}.")
    return dict(start)


def columns_of(expression: str, columns: list[str], start: Collection[str] | None) -> list[str]:
    """Those of the columns that the expression uses."""
    return [*dict.fromkeys(columns_named(Expression(expression), columns, start or ()).values())]


def columns_named(
    function: Expression | PythonFunction, columns: Sequence[str], declared: Collection[str]
) -> dict[str, str]:
    """For each name that is data, its column. "town[Ely]" is one level of the column town."""
    names = [*function.names, *["e"] * (function.raises_e and "e" in columns)]
    found = {}
    for name in names:
        of_level = [c for c in columns if name.startswith(f"{c}[") and name.endswith("]")]
        if name in columns or of_level:
            found[name] = name if name in columns else max(of_level, key=len)
    if both := [name for name in found if name in declared]:
        raise ValueError(f"start= has {both[0]}, but that is a column. Rename the parameter.")
    for name in names:
        if name in found or name in declared or name in CONSTANTS:
            continue
        if close := [c for c in columns if _nearly(name, c, is_used=c in found.values())]:
            best = max(close, key=lambda column: _likeness(name, column))
            spelt = best if NAME.fullmatch(best) else f"{quoted(best)}, in quotes"
            problem = f"{quoted(name)} is not a column. Did you mean {spelt}?"
            advice = " If it is a parameter, give it a value in start=."
            raise ValueError(problem if name in function.in_quotes else problem + advice)
        if name in function.in_quotes:
            raise ValueError(
                f"There is no column {quoted(name)}. There are {listed(columns)}. For one level "
                f"of a column, write {quoted(f'COLUMN[{name}]')}, which is 1 in its rows."
            )
    if not found:
        raise ValueError(f"The model uses no column. The columns are {listed(columns, 20)}.")
    return found


def parameters_named(
    function: Expression | PythonFunction, data: Collection[str], declared: Collection[str],
    target: object,
) -> list[str]:  # fmt: skip
    names = [n for n in function.names if n in declared or n not in (*data, *CONSTANTS)]
    if target in names and target not in declared:
        raise ValueError(f"{quoted(target)} is the target, so the model cannot use it.")
    if not 0 < len(names) <= MAX_PARAMETERS:
        raise ValueError(
            f"The model has {len(names)} parameters, and needs from 1 to {MAX_PARAMETERS}. "
            "A parameter is a name that is not a column."
        )
    if "e" in names and function.raises_e:
        raise ValueError("The model has e as a parameter, and in e^. Write exp(...) for the power.")
    return names


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _likeness(name: str, column: str) -> float:
    return SequenceMatcher(None, _letters(name), _letters(column)).ratio()


def _nearly(name: str, column: str, is_used: bool) -> bool:
    ours, theirs = _letters(name), _letters(column)
    if ours == theirs:  # beside the column t itself, a T is meant as something else
        return not (is_used and len(ours) == 1)
    if is_used and re.fullmatch(rf"(\w+_|\w)?{re.escape(column)}(_\w+|\d)?", name, re.IGNORECASE):
        return False  # named after its column, as w_height and time0 are
    if len(ours) < 3:
        return len(theirs) >= 3 and _likeness(name, column) >= 0.8
    is_word = ours in re.split(r"[\W_]", column.casefold())
    is_start = len(ours) > 3 and theirs.startswith(ours)
    is_like = _likeness(name, column) >= (0.75 if ours[0] == theirs[:1] else 0.8)
    return is_word or is_start or is_like or sorted(ours) == sorted(theirs)


def places_among_terms(found: dict[str, str], coding: Coding) -> dict[str, int]:
    """A column with two levels stands for 0 and 1. One with more has no single number."""
    features, places = dict(zip(coding.names, coding.features, strict=True)), {}
    for name, column in found.items():
        feature, is_level = features[column], name.startswith(f"{column}[")
        if is_level and not feature.levels:
            raise ValueError(f"For {quoted(name)}, name {quoted(column)} in categorical=.")
        term = name if is_level else feature.terms[-1]
        if term not in feature.terms or (len(feature.levels) > 2 and not is_level):
            raise ValueError(
                f"Column {quoted(column)} has the levels {listed(feature.levels)}. Name one in "
                f"quotes, as in {quoted(feature.terms[0])}, which is 1 in its rows and else 0."
            )
        places[name] = coding.terms.index(term)
    return places
