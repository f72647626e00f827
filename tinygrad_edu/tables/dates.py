"""Dates as people write them. Each is respelt with the year first, and pandas parses that."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .grid import Mask, Texts

ORDERS = ("dmy", "mdy", "ymd")
MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    spelling: str(number)
    for number, name in enumerate(MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
DATE = re.compile(
    r"\s*(?:[a-z]{3,9}, )?"  # a weekday
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?"
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/. ]|[,.] )(\d{1,4})"
    r"(?:(?:t|,? +)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"  # the time
    r"(?: ?[ap]m)?(?: ?(?:z|utc|[-+][\d:]{2,5}))?))?\s*",
    re.IGNORECASE | re.ASCII,
)


class Dates:
    """The cells of one column that are spelt like dates, read in each possible order."""

    def __init__(self, cells: Texts) -> None:
        codes, distinct = pd.factorize(cells)
        matches = [DATE.fullmatch(cell) for cell in distinct]
        days = [match and match.group(1, 2, 3, 4) for match in matches]
        times = [_clock(match[5]) if match and match[5] else "00:00" for match in matches]
        self.readings: dict[str, NDArray[np.datetime64]] = {}
        self.found: Mask = np.zeros(len(cells), dtype=bool)
        for order in ORDERS:
            iso_days = [day and _year_first(*day, order) for day in days]
            spelt = pd.Series([d and f"{d} {t}" for d, t in zip(iso_days, times, strict=True)])
            moments = pd.to_datetime(spelt, format="mixed", errors="coerce", utc=True)
            self.readings[order] = moments.dt.tz_localize(None).to_numpy("datetime64[us]")[codes]
            self.found |= ~np.isnat(self.readings[order])

    def possible_orders(self) -> list[str]:
        """The orders under which every date exists or, if there is none, under which some do."""
        exists = {order: ~np.isnat(self.readings[order][self.found]) for order in ORDERS}
        complete = [order for order in ORDERS if exists[order].all()]
        return complete or [order for order in ORDERS if exists[order].any()]

    def disputed_rows(self, orders: list[str]) -> NDArray[np.intp]:
        """The rows on which these orders disagree."""
        readings = np.array([self.readings[order] for order in orders])
        return np.flatnonzero(self.found & (readings != readings[0]).any(axis=0))


def _clock(time: str) -> str:
    """The time in 24 hours, which pandas parses far faster than AM and PM."""
    half = time[-2:].lower()
    hour, _, rest = time.partition(":")
    if half not in ("am", "pm") or int(hour) > 12:
        return time
    return f"{int(hour) % 12 + 12 * (half == 'pm'):02}:{rest[:-2].strip()}"


@lru_cache(maxsize=4096)
def _year_first(first: str, mark: str, second: str, third: str, order: str) -> str | None:
    """The date in ISO order. `order` counts only where the spelling leaves it open."""
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second.isalpha():
        order = "dmy"
    elif mark == " " or (mark == "." and len(third) == 2 and len(first + second) < 4):
        return None  # a phone number, or a version such as 1.2.10

    year, month, day = ((first, second, third)[order.index(part)] for part in "ymd")
    month = MONTHS.get(month.lower(), month)
    if len(year) not in (2, 4) or len(day) > 2 or not (year + month + day).isdigit():
        return None
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # as strptime does
    return f"{year}-{month:0>2}-{day:0>2}"
