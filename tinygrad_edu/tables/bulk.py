"""The three jobs that the reader hands to pandas, for its speed.

A browser has no pandas. There the standard library does them, which is quick enough for the rows
that are pasted into the playground. All the rules are elsewhere, and are the same in both places.
"""

import csv
import io
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .words import NOT_AVAILABLE

try:
    import pandas as pd

    HAS_PANDAS = True
except ImportError:
    HAS_PANDAS = False


def factorize(texts: NDArray[np.object_]) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    """For each text, its place among the different ones; and those, in their first order."""
    if HAS_PANDAS:
        return pd.factorize(texts)
    places: dict[str, int] = {}
    codes = [places.setdefault(text, len(places)) for text in texts]
    return np.array(codes, np.intp), np.array([*places], object)


def split(
    pieces: Iterable[memoryview], separator: str, width: int, columns: Collection[int],
    numeric: Collection[int], decimal: str,
) -> dict[int, NDArray[Any]]:  # fmt: skip
    """These columns of CSV text. Those in `numeric` may come as numbers, and the rest as text."""
    if not HAS_PANDAS:
        lines = io.StringIO(b"".join(pieces).decode(), newline="")
        rows = [*csv.reader(lines, delimiter=separator, skipinitialspace=True)]
        return {i: np.array(["".join(row[i : i + 1]) for row in rows], object) for i in columns}
    full_row = f"{separator.join(['0'] * width)}\n".encode()  # pandas pads rows to this
    gaps: dict[Any, Any] = dict.fromkeys(numeric, NOT_AVAILABLE)
    # Before version 3.1, pandas gets the last digit of a long number right only when asked to.
    is_old = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    exact: dict[str, Any] = {"float_precision": "round_trip"} if is_old else {}
    table: pd.DataFrame = pd.read_csv(
        io.BytesIO(b"".join([full_row, *pieces])), sep=separator, decimal=decimal, header=0,
        names=range(width), usecols=list(columns), na_values=gaps, keep_default_na=False,
        dtype={column: object for column in columns if column not in numeric},
        low_memory=False, skipinitialspace=True, skip_blank_lines=False, **exact,
    )  # fmt: skip
    return {column: table[column].to_numpy(copy=True) for column in columns}


def to_moments(texts: NDArray[np.object_], form: str) -> NDArray[np.datetime64]:
    """NaT for any text that is no date of this form."""
    if HAS_PANDAS:
        parsed = pd.to_datetime(pd.Series(texts), format=form, errors="coerce", cache=False)
        return parsed.to_numpy("datetime64[us]")
    moments = np.full(len(texts), "NaT", "datetime64[us]")
    for i, text in enumerate(texts):
        with suppress(ValueError):
            moments[i] = datetime.strptime(text, form)
    return moments
