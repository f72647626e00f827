"""The model that a user writes, as text or as a Python function, and what each name in it is:
a column or a parameter. A misspelt column must not pass for a parameter."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import SequenceMatcher
from numbers import Real

import numpy as np

from ...engine import Numeric
from ...symbolic.parser import CONSTANTS, NAME, Expression
from ...text import listed, quoted
from .coding import Coding

MAX_PARAMETERS = 100


class PythonFunction:
    """A user's function, called as an Expression is."""

    in_quotes, raises_e = (), False

    def __init__(self, function: Callable[..., Numeric]) -> None:
        self.function, arguments = function, inspect.signature(function).parameters.values()
        if any(a.kind not in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY) for a in arguments):
            raise TypeError(
                "Name each column and parameter, as in lambda time, a, b: a * time + b."
            )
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
        raise TypeError(
            f'The model is text such as "a * x + b", or a function, not {expression!r}.'
        )
    return PythonFunction(expression)


def checked_start(start: object, names: list[str]) -> dict[str, float]:
    if start is None:
        return {}
    if not isinstance(start, Mapping) or not all(
        isinstance(value, Real) and np.isfinite(float(value)) for value in start.values()
    ):
        raise ValueError(
            f'start= gives a finite number by name, as in {{"b": 0.1}}, not {start!r}.'
        )
    if unknown := [name for name in start if name not in names]:
        raise ValueError(
            f"start= names {listed(unknown)}, but the model has only {listed(names, 20)}."
        )
    return dict(start)


def columns_of(expression: str, columns: list[str], start: Collection[str] | None) -> list[str]:
    """Those of the columns that the expression uses."""
    return [*dict.fromkeys(columns_named(Expression(expression), columns, start or ()).values())]


def columns_named(
    function: Expression | PythonFunction, columns: Sequence[str], declared: Collection[str]
) -> dict[str, str]:
    """For each name that is data, its column. "town[Ely]" is one level of the column town."""
    in_quotes = function.in_quotes
    names = [*function.names, *["e"] * (function.raises_e and "e" in columns)]
    present = set(columns)
    found = {}
    for name in names:
        of_level = [c for c in columns if name.startswith(f"{c}[") and name.endswith("]")]
        if name in present or of_level:
            found[name] = name if name in present else max(of_level, key=len)
    for name in names:
        if name in found and name in declared:
            raise ValueError(
                f"start= gives a value for {name}, but that is a column. If you mean a parameter, "
                "give it another name."
            )
        if name in found or name in declared or name in CONSTANTS:
            continue
        close = [c for c in columns if _nearly(name, c, is_used=c in found.values())]
        if close:
            best = max(close, key=lambda column: _likeness(name, column))
            spelt = best if NAME.fullmatch(best) else f"{quoted(best)}, in quotes"
            advice = (
                "" if name in in_quotes else " If it is a parameter, give it a value in start=."
            )
            raise ValueError(f"{quoted(name)} is not a column. Did you mean {spelt}?{advice}")
        if name in in_quotes:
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
    shortened = ours in re.split(r"[\W_]", column.casefold()) or (
        len(ours) > 3 and theirs.startswith(ours)
    )
    shuffled = sorted(ours) == sorted(theirs)
    return (
        shortened or shuffled or _likeness(name, column) >= (0.75 if ours[0] == theirs[:1] else 0.8)
    )


def places_among_terms(found: dict[str, str], coding: Coding) -> dict[str, int]:
    """A column with two levels stands for 0 and 1. One with more has no single number."""
    spans, places = {feature.name: (feature, span) for feature, span in coding.spans()}, {}
    for name, column in found.items():
        feature, span = spans[column]
        is_level = name.startswith(f"{column}[")
        if is_level and name in feature.terms:
            places[name] = int(span.start) + feature.terms.index(name)
        elif is_level and not feature.levels:
            raise ValueError(f"For {quoted(name)}, name {quoted(column)} in categorical=.")
        elif is_level or len(feature.levels) > 2:
            raise ValueError(
                f"Column {quoted(column)} has the levels {listed(feature.levels)}. Name one of "
                f"them in quotes, as in {quoted(feature.terms[0])}, which is 1 in its rows and "
                "else 0."
            )
        else:
            places[name] = int(span.stop) - 1
    return places
