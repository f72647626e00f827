"""From the columns of a table to a matrix of numbers, by rules that are fixed at fit time."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, pairwise, starmap
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...engine import Array
from ...tables import Reading
from ...text import listed, quoted

MAX_LEVELS = 1_000
RARE_ROWS = 5  # a level with fewer is rare
MAX_CODED_CELLS = 250_000_000
# Beyond these, the squares of a column's values leave the range of floats.
LARGEST, SMALLEST = 1e140, 1e-140
GAP, UNSEEN = -1, -2
Series: TypeAlias = "pd.Series[Any]"

_INFERRED_KINDS = {
    "number": ("integer", "floating", "mixed-integer-float", "decimal"),
    "boolean": ("boolean",),
    "date": ("datetime64", "datetime", "date"),
    "duration": ("timedelta64", "timedelta"),
}


@dataclass
class Feature:
    """One column. With levels it gives a term of 0s and 1s for each but the reference, and
    otherwise a single term. Dates count days since 1970-01-01, and durations count days."""

    name: str
    kind: str  # "number", "boolean", "date", "duration" or "text"
    levels: list[str] = field(default_factory=list)
    means: list[float] = field(default_factory=list)  # of its terms, if these are to fill gaps
    reading: Reading = field(default_factory=Reading)  # how its file was read, if it had one
    has_reference: bool = True  # whether the first level goes without a term

    @property
    def coded_levels(self) -> list[str]:
        # A lone level is reported as a constant term.
        return self.levels[self.has_reference :] or self.levels

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}[{level}]" for level in self.coded_levels] or [self.name]

    def positions(self, column: Series) -> Array:
        """Where each cell is among the levels, or else GAP or UNSEEN."""
        by_label = {level: i for i, level in enumerate(self.levels)}
        # 1, 1.0, "1.0" and True are one level, unless training told such spellings apart.
        numbers = [_number_in(level) for level in self.levels]
        repeats = Counter(numbers)
        by_number = {n: i for i, n in enumerate(numbers) if n is not None and repeats[n] == 1}

        def position(value: Any) -> int:
            if (label := label_of(value)) in by_label:
                return by_label[label]
            # As text, "3.1" and "3.10" may be two versions or two chapters.
            both_text = self.kind == "text" and isinstance(value, str)
            number = _number_in(label)
            if number is None or (both_text and number != number.to_integral()):
                return UNSEEN
            return by_number.get(number, UNSEEN)

        codes, distinct = pd.factorize(column)
        return np.array([*map(position, distinct), GAP])[codes]

    def position_of(self, level: Any, option: str) -> int:
        [position] = self.positions(pd.Series([level]))
        if position < 0:
            raise ValueError(
                f"{option} names {quoted(level)}, but in the rows used {quoted(self.name)} has "
                f"only {listed(self.levels, 20)}. Choose one of those."
            )
        return int(position)

    def learn_means(self, column: Series, shares: Array) -> None:
        """Find what is to fill gaps. `shares` are the rows' weights."""
        known = column.notna().to_numpy()
        column, shares = column[known], shares[known] / shares[known].sum()
        if not self.levels:
            values = as_numbers(column, self.kind, f"Column {quoted(self.name)}")
            self.means = [float(values[0] + shares @ (values - values[0]))]
            return
        # A fit can use a level's tiny share to match a row with a gap, by giving that level a huge
        # coefficient. So a gap is not filled with any part of a level that hardly occurs.
        every = np.bincount(self.positions(column), shares, len(self.levels))
        common = np.where(every < min(0.01, (RARE_ROWS - 0.5) / len(column)), 0, every)
        means = common if common.sum() > 0.5 else every
        self.means = (means / means.sum())[-len(self.terms) :].tolist()

    def encode(self, column: Series, out: Array) -> None:
        """Write the terms into `out`, which has a column for each."""
        if self.levels:
            positions = self.positions(column)
            if (positions == UNSEEN).any():
                unseen = cell_at(column, np.argmax(positions == UNSEEN))
                raise ValueError(
                    f"Column {quoted(self.name)} has {unseen}, a level that the model has never "
                    f"seen. It knows {listed(self.levels, 20)}. Correct the value, or fit again "
                    "with rows that have it."
                )
            first = len(self.levels) - out.shape[1]
            out[:] = positions[:, None] == np.arange(first, len(self.levels))
            gaps = positions == GAP
        else:
            out[:, 0] = as_numbers(column, self.kind, f"Column {quoted(self.name)}")
            gaps = np.isnan(out[:, 0])
        out[gaps] = self.means or np.nan


@dataclass
class Coding:
    features: list[Feature]
    named: bool  # whether the columns had names, or only positions
    missing: str

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def terms(self) -> list[str]:
        return [term for feature in self.features for term in feature.terms]

    def encode(self, table: pd.DataFrame) -> Array:
        """The terms of `table`, which holds the features in order. Unfilled gaps are NaN."""
        width = self._checked_width(table)
        plain = all(f.kind == "number" and not (f.levels or f.means) for f in self.features)
        dtypes = set(table.dtypes)
        if plain and len(dtypes) == 1 and dtypes <= set(map(np.dtype, ("f8", "f4", "i8"))):
            matrix = table.to_numpy()  # not a copy, as a rule
            if not np.isinf(matrix).any():  # or else its column refuses it, below
                return matrix
        matrix = np.empty((len(table), width), order="F")
        for position, (feature, terms) in enumerate(self.spans()):
            feature.encode(table.iloc[:, position], matrix[:, terms])
        return matrix

    def encode_sparse(self, table: pd.DataFrame) -> Array:
        """The same for training rows without gaps, as one stored number for each cell."""
        from scipy.sparse import csr_array

        values, places = np.empty(table.shape), np.empty(table.shape, np.int32)
        for position, (feature, terms) in enumerate(self.spans()):
            column, place = table.iloc[:, position], 0
            if len(feature.terms) == 1:
                feature.encode(column, values[:, position, None])
            else:
                place = feature.positions(column) - feature.has_reference
                values[:, position] = place >= 0
            places[:, position] = terms.start + np.maximum(place, 0)
        starts = np.arange(0, table.size + 1, table.shape[1])
        shape = len(table), self._checked_width(table)
        return csr_array((values.ravel(), places.ravel(), starts), shape)

    def _checked_width(self, table: pd.DataFrame) -> int:
        width = len(self.terms)
        if len(table) * width > max(MAX_CODED_CELLS, table.size):
            widest = max(self.features, key=lambda feature: len(feature.levels))
            raise ValueError(
                f"Coding the levels would give {len(table):,} rows of {width:,} numbers, past the "
                f"limit of {MAX_CODED_CELLS:,} in all. Use fewer rows, or leave out a column with "
                f"many levels, such as {quoted(widest.name)}."
            )
        return width

    def spans(self) -> list[tuple[Feature, slice]]:
        """Each feature, and where its terms are."""
        edges = accumulate((len(feature.terms) for feature in self.features), initial=0)
        return list(zip(self.features, starmap(slice, pairwise(edges)), strict=True))


def learn_feature(name: str, column: Series, categorical: bool) -> Feature:
    if column.dtype.kind in "fiu" and not categorical:
        return Feature(name, "number")
    try:
        distinct = pd.Series(column.dropna().unique())
    except TypeError:
        raise TypeError(f"Column {quoted(name)} holds lists. Give each cell one value.") from None
    categorical |= isinstance(column.dtype, pd.CategoricalDtype)
    kind = kind_of(distinct)
    if kind in ("number", "date", "duration") and not categorical:
        return Feature(name, kind)
    if len(distinct) > MAX_LEVELS:
        raise ValueError(
            f"Column {quoted(name)} has {len(distinct):,} different values, past the limit of "
            f"{MAX_LEVELS:,} levels. Leave it out, group its values, or convert it to numbers."
        )
    if getattr(column.dtype, "ordered", False):
        labels = [label_of(value) for value in distinct.sort_values()]
    elif kind == "text":
        labels = sorted(map(label_of, distinct))
    else:
        labels = [label_of(value) for value in sorted(distinct)]
    return Feature(name, kind, ["False", "True"] if kind == "boolean" else [*dict.fromkeys(labels)])


def kind_of(values: "Series | pd.Index[Any]") -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    inferred = pd.api.types.infer_dtype(values)
    if inferred == "complex":
        raise ValueError("Complex data not supported. Give the real and imaginary parts a column.")
    return next((kind for kind, names in _INFERRED_KINDS.items() if inferred in names), "text")


def label_of(value: Any) -> str:
    """The name of a level. 1, 1.0 and "1" have the same."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        whole = math.isfinite(value) and value == math.floor(value)
        return str(math.floor(value) if whole else value)
    return str(value).removesuffix(" 00:00:00") if hasattr(value, "year") else str(value)


_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+][0-9]{1,3})?")


def _number_in(label: str) -> Decimal | None:
    """Python would also take codes such as "1_12" and "1E2" for numbers."""
    label = {"true": "1", "false": "0"}.get(label.lower(), label)
    return Decimal(label) if _PLAIN_NUMBER.fullmatch(label) else None


def as_numbers(column: Series, kind: str, subject: str) -> Array:
    """The cells as floats, with NaN for gaps. An infinite one is an error, as is another kind."""
    if kind == "number" and column.dtype.kind in "fiub" and not np.isinf(column).any():
        return column.to_numpy(dtype=float, na_value=np.nan)
    found = kind_of(column.dropna())
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    numbers: Any = pd.Series(np.nan, index=column.index)
    if kind == "number" and found not in ("date", "duration"):
        numbers = pd.to_numeric(column, errors="coerce")
    elif kind == "date" and found in ("date", "text"):
        dates = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
        numbers = (dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / _DAY
    elif kind == found == "duration":
        numbers = pd.to_timedelta(column).to_numpy() / _DAY
    numbers = pd.Series(numbers).to_numpy(dtype=float, na_value=np.nan)

    if (wrong := ~np.isfinite(numbers) & column.notna().to_numpy()).any():
        cell = cell_at(column, wrong.argmax())
        raise ValueError(f"{subject} should hold {kind}s, but has {cell}. Correct it.")
    return numbers


_DAY = np.timedelta64(1, "D")


def are_finite(values: Iterable[Any]) -> bool:
    return all(isinstance(value, Real) and math.isfinite(value) for value in values)


def cell_at(column: Series, position: Any) -> str:
    return f"{quoted(column.iloc[position])} in row {quoted(column.index[position])}"
