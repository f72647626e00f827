"""Dates and durations as people write them. The shape of a date gives a format for pandas."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .bulk import to_moments
from .cells import Cells, Mask, Shape

if TYPE_CHECKING:
    import pandas as pd

Moments = NDArray[np.datetime64]

ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
HALF = r"(?: ?(?P<half>[ap])\.?m\.?)?"
TIME = (
    rf"(?P<H>\d\d?):?(?P<M>\d\d)(?::?(?P<S>\d\d)(?:[.,](?P<f>\d{{1,9}}))?)?{HALF}"
    r"(?: ?(?:z|utc|gmt))?(?: ?(?P<zone>[-+]\d\d?(?::?\d\d)?))?"
)
DATE = re.compile(
    r"\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?P<a>\d{{1,4}}|{MONTH})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    rf"(?P<b>\d{{1,2}}|{MONTH})(?:st|nd|rd|th)?(?:[-/. ]|[,.] )(?P<c>\d{{1,4}})"
    rf"(?:(?:t|,? +)(?=\d\d?:){TIME})?\s*",
    re.IGNORECASE | re.ASCII,
)
OTHER_DATES = [
    re.compile(rf"\s*{pattern}\s*", DATE.flags)
    for pattern in (
        rf"(?P<a>\d{{4}})(?P<b>\d\d)(?P<c>\d\d)(?:t{TIME})?",  # 20140624T093000
        rf"(?P<a>\d\d?)(?P<b>{MONTH})(?P<c>\d{{4}})(?:[: ]{TIME})?",  # 24JUN2014:09:30:00
        rf"(?P<a>{MONTH})[- ](?P<c>\d{{4}})",  # Jun 2014
        rf"(?P<a>\d{{4}})[- ](?P<b>{MONTH})",  # 2014 Jun
    )
]
YEAR_AND_MONTH = re.compile(r"\s*(?P<a>\d{4})[-/m](?P<b>\d\d)\s*", DATE.flags)
DURATION = re.compile(
    r"\s*(?P<minus>-)?(?:(?P<days>\d{1,5}) days?,? \+?)?"
    rf"(?P<H>\d{{1,5}}):(?P<M>\d\d)(?::(?P<S>\d\d))?(?:[.,](?P<f>\d{{1,9}}))?{HALF}\s*",
    DATE.flags,
)


class Dates:
    """The spellings in a column that are dates, read in each order of day, month and year.

    Unless dates are `expected`, what could as well be a code (15-5-10, 2019-17) is none.
    """

    def __init__(self, cells: Cells, *, expected: bool = False) -> None:
        shapes = [shape for form in (DATE, *OTHER_DATES) for shape in cells.shapes(form)]
        unordered = [shape.match for shape in shapes if not _order_of(shape.match)]
        if not expected and any(re.fullmatch(r"\d\d?([-.])\d\1\d\d", m[0]) for m in unordered):
            shapes, unordered = [shape for shape in shapes if _order_of(shape.match)], []
        months = list(cells.shapes(YEAR_AND_MONTH))
        shapes += months if expected or _are_months(months) else []
        self.needs_order, size = bool(unordered), len(cells.spellings)
        self.moments: dict[str, Moments] = {}
        self.has_short_year = np.zeros(size, bool)
        for order in ORDERS if unordered else ("ymd",):
            moments = self.moments[order] = np.full(size, "NaT", "datetime64[us]")
            for shape in shapes:
                if form := _format(shape.match, _order_of(shape.match) or order):
                    moments[shape.spellings] = _parse(shape, form)
                    self.has_short_year[shape.spellings] = "%y" in form
        self.found: Mask = np.asarray(~np.isnat([*self.moments.values()]).all(axis=0))

    def possible_orders(self) -> list[str]:
        """The orders under which every date exists or, if there is none, under which some do."""
        exist = {order: ~np.isnat(moments[self.found]) for order, moments in self.moments.items()}
        return [o for o in exist if exist[o].all()] or [o for o in exist if exist[o].any()]

    def disputed(self, orders: list[str]) -> Mask:
        """The spellings on which these orders disagree."""
        moments = np.array([self.moments[order] for order in orders])
        return np.asarray(self.found & (moments != moments[0]).any(axis=0) & (len(orders) > 1))


def _order_of(match: re.Match[str]) -> str | None:
    """The order, if the spelling leaves no choice."""
    if match["a"].isalpha():
        return "mdy"
    return "ymd" if len(match["a"]) == 4 else "dmy" if match["b"].isalpha() else None


def _are_months(shapes: list[Shape]) -> bool:
    """Whether these are months, and not case numbers (2019-17) or seasons (2010-11)."""
    year, month = (np.array([n for s in shapes for n in s.part(group)], int) for group in "ab")
    exist = (year >= 1700) & (year < 2200) & (month >= 1) & (month <= 12)
    return bool(exist.all() and not (len(year) > 1 and (month == (year + 1) % 100).all()))


def _format(match: re.Match[str], order: str) -> str | None:
    """Such as "%d/%m/%Y", up to any time zone. None if this shape is no date in this order."""
    found = match.groupdict("")
    groups = ["abc"[order.index(part)] for part in "ymd"]
    if "b" not in found:  # a month's name and a year
        groups = ["c", "a", "b"]
    year, month, day = (found.get(group, "") for group in groups)
    is_spaced = found.get("mark") == " " and not _order_of(match)
    if is_spaced or len(year) not in (2, 4) or len(day) > 2 or not (year + day).isdigit():
        return None
    codes = ["%Y" if len(year) == 4 else "%y", "%m" if month.isdigit() else "%b" + month[3:], "%d"]
    directives = dict(zip(groups, codes, strict=True)) | {group: f"%{group}" for group in "HMSf"}
    if found.get("half"):
        directives["H"] = "%I"
    form = match[0][: match.start("zone")] if found.get("zone") else match[0]
    for group in sorted(filter(found.get, directives), key=match.start, reverse=True):
        form = form[: match.start(group)] + directives[group] + form[match.end(group) :]
    return form


def _parse(shape: Shape, form: str) -> Moments:
    found, texts, minutes = shape.match.groupdict(""), shape.texts, np.zeros(1, int)
    if found.get("zone"):  # pandas does not know every spelling, such as GMT+8
        texts = np.array([text[: shape.match.start("zone")] for text in texts], object)
        zones = np.array([zone.replace(":", "") for zone in shape.part("zone")], int)
        minutes = -60 * zones if len(found["zone"]) < 4 else 40 * np.trunc(zones / 100) - zones
    minutes = minutes + 720 * (found.get("half", "").lower() == "p")
    moments = to_moments(texts, form) + minutes.astype("timedelta64[m]")
    # Databases write the years 0001 and 9999 where they have no date.
    moments[(moments < np.datetime64("0100")) | (moments >= np.datetime64("9999"))] = "NaT"
    return np.asarray(moments)


def first_year_for(years: NDArray[Any]) -> int:
    """The start of a hundred years that have these years, of two digits or four, in the middle."""
    years = np.unique(years).astype(int)
    if years[-1] >= 100:
        earliest, latest = years[years >= 100][[0, -1]]
    else:
        # Put two-digit years round a dial. The column runs from after its widest gap to before it.
        gaps = np.diff(years, prepend=years[-1] - 100)
        earliest, span = 1900 + years[gaps.argmax()], 100 - gaps.max()
        earliest += 100 * (earliest + span / 2 < 1945)
        latest = earliest + span
    return int(min(earliest, max(latest - 99, round((earliest + latest) / 2, -1) - 50)))


def in_century(dates: "pd.Series[Any]", first_year: int) -> "pd.Series[Any]":
    import pandas as pd

    centuries = (dates.dt.year - first_year) // 100
    for count in set(centuries.dropna()) - {0}:
        dates = dates.mask(centuries == count, dates - pd.DateOffset(years=100 * int(count)))
    return dates


class Durations:
    """The spellings in a column that are durations or times of day, such as 3:10:10."""

    def __init__(self, cells: Cells) -> None:
        self.size, self.shapes = len(cells.spellings), list(cells.shapes(DURATION))
        self.short = [s for s in self.shapes if not (s.match["S"] or s.match["half"])]
        self.found: Mask = ~np.isnat(self.values("h:mm"))
        self.are_ratios = any(_numbers(shape, "M").max() >= 60 for shape in self.short)  # 30:70

    def proven_short_form(self) -> str | None:
        """59:10 is minutes and seconds if it has a fraction, or stands among times like 1:02:03."""
        if any(shape.match["half"] for shape in self.shapes):
            return "h:mm"
        hours = [_numbers(shape, "H").max() for shape in self.shapes if shape.match["S"]]
        firsts = [_numbers(shape, "H").min() for shape in self.short]
        is_below_the_rest = hours and firsts and max(hours) < min(4, *firsts)
        return "m:ss" if is_below_the_rest or any(s.match["f"] for s in self.short) else None

    def values(self, short_form: str) -> NDArray[np.timedelta64]:
        values = np.full(self.size, np.nan)
        for shape in self.shapes:
            match = shape.match
            days, hour, minute, second, part = (_numbers(shape, g) for g in ("days", *"HMSf"))
            if match["half"]:
                hour = np.where(hour > 12, hour, hour % 12 + 12 * (match["half"] in "pP"))
            seconds = 3600 * hour + 60 * minute + second
            seconds /= 60 if short_form == "m:ss" and not (match["S"] or match["half"]) else 1
            seconds += part / 10 ** len(match["f"] or "")
            sign = -1 if match["minus"] else 1  # Python writes -1 day, 23:00:00 for -1:00
            seconds = sign * 86_400 * days + seconds if match["days"] else sign * seconds
            values[shape.spellings] = np.where((minute < 60) & (second < 60), seconds, np.nan)
        return np.asarray(np.round(values * 1e6), "timedelta64[us]")


def _numbers(shape: Shape, group: str) -> NDArray[np.float64]:
    return np.array(shape.part(group) if shape.match[group] else [0], float)
