"""From a column of text cells to numbers, dates, durations, booleans or levels."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ..text import counted, joined, listed, quoted
from .cells import Cells, Floats, Mask, Positions, Texts
from .dates import ORDERS, Dates, Durations, first_year_for, in_century
from .gap_codes import find_codes, span_of
from .levels import alike, are_abbreviations, levels_of
from .messages import Doubt, Log, TableError, in_rows
from .numerals import Numbers, PlainNumbers
from .options import Options
from .records import Habits, Kind, Reading
from .words import (
    MISSING,
    MISSING_QUANTITY,
    NOT_AVAILABLE,
    SURELY_NO_QUANTITY,
    TIME_NAME,
    UNCALCULATED,
    fold,
    tidy,
)

DATE_NAME = re.compile(r"(?i)(?<![a-z])(?<!to[ _-])date$|^date(time)?$")
LABEL = re.compile(r"\d+(?![kKM])[A-Za-z]{1,2}|[A-Za-z]\d+|\d{5}-\d{4}")  # room 15A, a long zip
MOST_LEVELS = 10_000  # more are names or remarks


class ColumnReader:
    """Reads one column. Afterwards `strays`, `log` and `reading` hold what it found."""

    def __init__(
        self, name: str, lines: Positions, options: Options, habits: Habits, like: Reading
    ) -> None:
        self.name, self.subject, self.lines = name, f"column {quoted(name)}", lines
        self.options, self.habits, self.like = options, habits, like
        self.told = {option for option, names in options.named.items() if name in names}
        self.as_is = options.as_is or "keep" in self.told or like.get("as_is", False)
        self.replaced = like.get("replace", {}) | options.replace_in(name)

    def read(
        self, cells: Cells | PlainNumbers, kind: Kind | None = None, levels: Collection[str] = ()
    ) -> NDArray[Any]:
        if kind not in (None, *get_args(Kind)):
            raise TableError(f"kind= must be one of {get_args(Kind)}, not {kind!r}.")
        self.log, self.strays = Log(), np.zeros(0, np.intp)
        self.reading = Reading(as_is=True) if self.as_is else Reading()
        self.reading |= {"categorical": True} if "categorical" in self.told else {}
        if isinstance(cells, PlainNumbers):
            self.reading["kind"] = "number"
            self.record_decimal(None, "." if cells.has_decimals else None)
            return self.without_codes(cells.values)

        given = "text" if "text" in self.told else kind or self.like.get("kind")
        fixed = self.follow_answers(cells, given)
        self.reading["kind"] = kind = given or self.guess_kind()
        self.levels = levels
        values = getattr(self, f"as_{kind}")()[self.cells.codes]
        if kind not in ("text", "category"):
            self.settle_strays(np.isnan(values), not given)
        # What is in doubt is read as levels if they were asked for, and as text if nothing was.
        is_unclear = len(self.strays) or (self.log.doubts and kind in ("date", "duration"))
        if is_unclear and not given and ("categorical" in self.told or self.as_is):
            return self.read(cells, "category" if "categorical" in self.told else "text")
        if fixed is not None and kind == "number":
            values = np.where(np.isnan(fixed), values, fixed)
        return self.without_codes(values) if kind == "number" else values

    def follow_answers(self, cells: Cells, kind: Kind | None) -> Floats | None:
        """Set `self.cells`, with gaps and new values where the user has asked for them. The new
        values that are numbers are also returned, by row: they need no unit or decimal comma."""
        self.cells = cells
        if UNCALCULATED in cells.spellings:
            raise TableError(
                f"Column {quoted(self.name)} has formulas that were never calculated, "
                f"{self.where(cells.spellings == UNCALCULATED)}. Open the workbook in a "
                "spreadsheet program and save it again."
            )
        kept = [code for code in self.like.get("missing", ()) if isinstance(code, str)]
        gaps = [] if kind == "text" else sorted({*self.options.gap_words, *kept})
        if not gaps and not self.replaced:
            return None
        self.reading |= {"missing": [*gaps]} if gaps else {}
        self.reading |= {"replace": self.replaced} if self.replaced else {}
        new = dict.fromkeys(gaps, "") | self.replaced
        if (is_new := cells.where(lambda spelling: spelling.strip() in new)).any():
            self.change(f"Replaced {self.how_many(is_new)} as asked", is_new)
        values = [new.get(spelling.strip(), spelling) for spelling in cells.spellings]
        texts = np.array([v if isinstance(v, str) else f"{v:.15g}" for v in values], object)
        numbers = np.array([np.nan if isinstance(v, str) else v for v in values])
        is_text = kind in ("text", "category") or not (kind or Numbers(cells).found.any())
        self.cells = Cells(np.where(np.isnan(numbers) | is_text, texts, "")[cells.codes])
        return None if is_text else numbers[cells.codes]

    @cached_property
    def numbers(self) -> Numbers:
        return Numbers(self.cells, self.like.get("unit", "") if self.like else None)

    @cached_property
    def dates(self) -> Dates:
        is_told = self.like.get("kind") == "date" or self.options.date_order
        return Dates(self.cells, expected=bool(is_told or DATE_NAME.search(self.name)))

    @cached_property
    def durations(self) -> Durations:
        return Durations(self.cells)

    def where(self, chosen: Mask) -> str:
        return in_rows(self.cells.count(chosen), self.lines[int(chosen[self.cells.codes].argmax())])

    def cell(self, spelling: int | np.integer[Any]) -> str:
        line = self.lines[int(np.argmax(self.cells.codes == spelling))]
        return f"{quoted(self.cells.spellings[spelling])} on line {line}"

    def how_many(self, chosen: Mask) -> str:
        return f"{counted(self.cells.count(chosen), 'cell')} of {self.subject}"

    def change(self, what: str, chosen: Mask) -> None:
        self.log.change(self.name, what, f", first {self.cell(chosen.argmax())}")

    def ask(self, problem: str, answers: dict[str, str], code: float | None = None) -> None:
        """An answer that is only the name of an option is given this column."""
        filled = {k: v if "=" in v else f"{v}={self.name!r}" for k, v in answers.items()}
        if self.like:  # new rows must be of the old kind
            filled = {k: v for k, v in filled.items() if not v.startswith("categorical=")}
        self.log.doubts.append(Doubt(self.name, problem, filled, code))

    def guess_kind(self) -> Kind:
        cells = self.cells
        if len(cells.spellings) > MOST_LEVELS:  # spare a column of names the search for shapes
            sample = Cells(cells.spellings[cells.codes[:: len(cells.codes) // 2000]])
            found = Numbers(sample).found | Dates(sample).found | Durations(sample).found
            if not found.any() and sample.words(found).sum() > 100:
                return "category"
        found = self.numbers.found
        may_be_dates = DATE_NAME.search(self.name) or not found.any()  # 20240131 needs the name
        if may_be_dates and self.dates.found[found].all() and self.is_mostly(self.dates.found):
            return "date"
        words = cells.words(found)
        are_codes = self.numbers.are_codes() and not TIME_NAME.search(self.name)
        if are_codes and cells.count(found) >= cells.count(words):
            self.log.notes.append(f"The zero-padded or long codes in {self.subject} stay text.")
            return "category"
        if not found.any() and not words.any():
            return "number" if cells.where(NOT_AVAILABLE.__contains__).all() else "category"
        are_labels = cells.count(words) > 1 and all(map(LABEL.fullmatch, cells.spellings[words]))
        if self.is_mostly(found) and not (are_labels and self.numbers.decimal() is None):
            return "number"
        if not found.any() and all(fold(w) in ("true", "false") for w in cells.spellings[words]):
            return "boolean"
        if self.is_mostly(self.dates.found):
            return "date"
        if self.is_mostly(self.durations.found) and not self.durations.are_ratios:
            return "duration"
        if 4 * cells.count(found) >= cells.count(found | words):
            self.log.notes.append(
                f"There are numbers among the words in {self.subject}, such as "
                f"{self.cell(found.argmax())}. It is read as text."
            )
        return "category"

    def is_mostly(self, found: Mask) -> bool:
        """Whether this is a column of quantities with some words in it, rather than of text."""
        words = self.cells.words(found) if found.any() else ~found
        n_found, n_words = self.cells.count(found), self.cells.count(words)
        # A remark such as "absent" or "<0.5" may fill most rows, but has few spellings.
        are_remarks = words.sum() <= 3 and (found.sum() > words.sum() + 1 or n_found > n_words)
        return bool(found.any() and (are_remarks or 5 * n_words <= n_found))

    def settle_strays(self, is_unread: Mask, may_ask: bool) -> None:
        """Count the cells that say "missing", and ask about any others that could not be read."""
        cells, kind = self.cells, self.reading["kind"]
        unread = np.bincount(cells.codes[is_unread], minlength=len(cells.spellings)) > 0
        strays = cells.words(~unread, SURELY_NO_QUANTITY if may_ask else MISSING_QUANTITY)
        gaps = unread & ~strays
        gaps[gaps] = [spelling not in NOT_AVAILABLE for spelling in cells.spellings[gaps]]
        if gaps.any():
            self.change(f"Took {self.how_many(gaps)} to mean a gap", gaps)
        if not strays.any():
            return
        self.strays, words = np.flatnonzero(strays[cells.codes]), cells.spellings[strays]
        in_other_units = kind == "number" and self.numbers.found[strays].any()
        # One word among many different values is a slip. Among a few, it may well be a level.
        is_slip = len(self.strays) == 1 and np.sum(~unread) >= 20 and not in_other_units
        is_slip &= "inf" not in fold(words[0])
        if is_slip or "gaps" in self.told or not may_ask:
            self.change(f"Could not read {self.how_many(strays)} as {kind}s, and left gaps", strays)
            if "gaps" in self.told and len(words) <= 10:
                self.reading["missing"] = [*self.reading.get("missing", ()), *map(str.strip, words)]
            return
        problem = f"Column {quoted(self.name)} holds {kind}s, but also"
        if in_other_units and len(self.numbers.units) > 1:
            units = joined(unit or "none" for unit in self.numbers.units)
            problem = f"The units in {self.subject} differ ({units}). It has"
        answers = {"To take these as gaps": "gaps", "To take the column as levels": "categorical"}
        if kind == "number" and len(words) <= 10:
            values = {self.name: dict.fromkeys(map(str.strip, words), 0)}
            unit = f" in {self.numbers.unit}" * bool(self.numbers.unit)
            answers[f"To give them values{unit} (in place of each 0)"] = f"replace={values!r}"
        if self.strays.tolist() == [0]:
            answers["If that line has the names"] = f"header={self.lines[0]}"
        self.ask(f"{problem} {listed(words)} {self.where(strays)}.", answers)

    def as_number(self) -> Floats:
        numbers, given = self.numbers, self.options.decimal
        decimal, guess = given or numbers.decimal(), None
        if not given and decimal == "," and self.habits.get("has_points"):
            # Beside columns with decimal points, a few cells such as 4,6 may be lists.
            with_comma = self.cells.count(self.cells.where(lambda spelling: "," in spelling))
            decimal = "," if 2 * with_comma > len(self.lines) else "."
        elif not decimal and numbers.doubtful:
            guess = self.settle_decimal(numbers.doubtful[0].spellings[0])
        self.record_decimal(decimal, guess)
        if flagged := [n.shape.spellings[0] for n in numbers.notations if n.is_flagged]:
            what = f"Dropped the flags after numbers in {self.subject}"
            self.log.change(self.name, what, f", such as that of {self.cell(flagged[0])}")
        if numbers.unit:
            self.reading["unit"] = numbers.unit
            self.log.change(self.name, f"Took the unit off {self.subject}", f": {numbers.unit}")
        return numbers.values(decimal or guess)

    def record_decimal(self, proven: str | None, guess: str | None) -> None:
        if proven := proven or self.habits.get("decimal"):
            self.reading["decimal"] = proven
        elif guess:
            self.reading |= {"decimal": guess, "guessed": True}

    def settle_decimal(self, doubtful: np.integer[Any]) -> str:
        """The mark for a column whose own cells, such as 1.200, could have either."""
        mark = "," if "," in self.cells.spellings[doubtful] else "."
        signs, by_commas = self.numbers.signs_of_thousands(), self.habits.get("by_commas")
        kept, decimal = self.like.get("decimal"), self.habits.get("decimal")
        if decimal and by_commas:
            signs = 0
        elif not decimal and kept:
            decimal = None if by_commas and kept == "," else kept
        elif not decimal and mark == "," and self.numbers.unit in ("$", "£"):
            decimal = "."  # $152,000 is never 152 dollars
        elif not decimal and self.habits.get("point_is_usual") and (by_commas or not signs):
            decimal = "."
        seems_to_differ = decimal == mark != kept and signs >= (1 if mark == "," else 2)
        if decimal is None or seems_to_differ:
            self.ask(
                f"In {self.subject}, {self.cell(doubtful)} can be read in two ways.",
                {"For decimal points": "decimal='.'", "For decimal commas": "decimal=','"},
            )
        elif decimal != mark:
            self.log.notes.append(
                f"In {self.subject}, {self.cell(doubtful)} is taken to have a thousands "
                "separator. If that is a decimal mark, pass decimal=."
            )
        return decimal or mark

    def without_codes(self, values: Floats) -> Floats:
        codes, doubtful = self.options.gap_numbers, list[float]()
        if self.options.finds_codes:
            codes = [code for code in self.like.get("missing", ()) if not isinstance(code, str)]
        if self.options.finds_codes and not self.as_is:
            rest = values[~np.isin(values, codes)] if codes else values
            proven, doubtful = find_codes(np.append(rest, np.nan), self.like.get("span", []))
            codes = [*codes, *proven, *(doubtful if "gaps" in self.told else ())]
        for code in () if self.told & {"gaps", "categorical"} else doubtful:
            where = in_rows(np.sum(values == code), self.lines[int(np.argmax(values == code))])
            self.ask(
                f"In {self.subject}, {code:.12g} is far from the other values, {where}.",
                {"If it is a code for a gap": "gaps", "If it is a real value": "keep"}, code,
            )  # fmt: skip
        for code in codes:
            self.reading["missing"] = [*self.reading.get("missing", ()), code]
            if (is_code := values == code).any():
                values = np.where(is_code, np.nan, values)
                what = f"Took a code in {self.subject} for a gap"
                remedy = f". If it is a real value, pass keep={self.name!r}"
                is_own_idea = self.options.finds_codes and not self.like and "gaps" not in self.told
                detail = f", in {counted(is_code.sum(), 'row')}: {code:.12g}{remedy * is_own_idea}"
                self.log.change(self.name, what, detail)
        self.reading["span"] = span_of(values)
        return values

    def as_date(self) -> NDArray[Any]:
        import pandas as pd

        dates = self.dates
        if not dates.found.any():  # a spreadsheet's day numbers, such as 45292
            days = self.numbers.values()
            seconds = np.round(np.where((days > 20_000) & (days < 60_000), days, np.nan) * 86_400)
            return np.asarray(np.datetime64("1899-12-30", "us") + seconds.astype("timedelta64[s]"))
        given = self.options.date_order
        orders = [given] if given and dates.needs_order else dates.possible_orders()
        orders = [order for order in orders if order == self.like.get("date_order")] or orders
        if (disputed := dates.disputed(orders)).any():
            answers = {f"For {ORDERS[order]}": f"date_order={order!r}" for order in orders}
            answers["If they are not dates"] = "categorical"
            cell = self.cell(disputed.argmax())
            self.ask(f"In {self.subject}, the order is unclear in dates such as {cell}.", answers)
        if dates.needs_order:
            self.reading["date_order"] = orders[0]
        moments, is_short = pd.Series(dates.moments[orders[0]]), dates.has_short_year
        if moments.notna().any():
            years = moments.dt.year.mask(is_short, moments.dt.year % 100).dropna().to_numpy()
            first_year = self.options.first_year or self.like.get("first_year")
            self.reading["first_year"] = first_year = first_year or first_year_for(years)
            moments[is_short] = moved = in_century(moments[is_short], first_year)
            if years.max() < 100 and not self.options.first_year:
                self.reading["guessed"] = True
            first, last = moved.dt.year.min(), moved.dt.year.max()
            if (first < 2000 or last > 2035) and not self.options.first_year:
                self.log.change(
                    self.name, f"Chose a century for the two-digit years in {self.subject}",
                    f": {first:.0f} to {last:.0f}. If that is wrong, pass first_year= with the "
                    "earliest year",
                )  # fmt: skip
        return moments.to_numpy()

    def as_duration(self) -> NDArray[Any]:
        durations = self.durations
        if not durations.found.any():  # plain numbers count days, as they do in a spreadsheet
            return np.asarray(np.round(self.as_number() * 86_400e6), "timedelta64[us]")
        told = "h:mm" if "hours" in self.told else "m:ss" if "minutes" in self.told else None
        form = told or durations.proven_short_form() or self.like.get("short_times")
        if durations.short and form:
            self.reading["short_times"] = form
        elif durations.short:
            answers = {"For hours and minutes": "hours", "For minutes and seconds": "minutes"}
            answers["If it is not a time"] = "categorical"
            cell = self.cell(durations.short[0].spellings[0])
            self.ask(f"In {self.subject}, {cell} could start with hours or with minutes.", answers)
        return durations.values(form or "h:mm")

    def as_boolean(self) -> Floats:
        known = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}
        return np.array([known.get(fold(spelling), np.nan) for spelling in self.cells.spellings])

    def as_text(self) -> Texts:
        return np.array([tidy(spelling) or None for spelling in self.cells.spellings], object)

    def as_category(self) -> Texts:
        cells, known = self.cells, {*self.levels, *self.like.get("not_missing", ())}
        if self.as_is:
            return self.as_text()
        self.reading["minds_case"] = True
        if len(cells.spellings) > MOST_LEVELS and not known:
            texts = map(str.strip, cells.spellings)
            return np.array([None if text in NOT_AVAILABLE else text for text in texts], object)
        if "NA" in cells.spellings and not self.like and are_abbreviations(cells.spellings):
            known |= set() if self.habits.get("na_is_gap") else {"NA"}
            other = "missing_codes='NA'" if "NA" in known else f"text={self.name!r}"
            taken = "a level, like the others" if "NA" in known else "a gap, as elsewhere"
            self.log.notes.append(f"In {self.subject}, NA is {taken}. If not, pass {other}.")
        if "NA" in cells.spellings and "NA" not in known:
            self.reading["missing"] = [*self.reading.get("missing", ()), "NA"]

        tidied = [tidy(spelling).replace("’", "'") for spelling in cells.spellings]
        commonest_first = (tidied[i] for i in np.argsort(-cells.counts, kind="stable"))
        levels = levels_of(commonest_first, known, are_new=bool(self.like))
        self.tell_of_levels(levels)
        return np.array([levels[spelling] for spelling in tidied], object)

    def tell_of_levels(self, levels: dict[str, str | None]) -> None:
        if merged := [f"{quoted(a)} as {quoted(b)}" for a, b in levels.items() if b and a != b]:
            remedy = f". To keep them apart, pass text={self.name!r}" * (not self.like)
            detail = f": {joined(merged, 3)}{remedy}"
            self.log.change(self.name, f"Merged spellings in {self.subject}", detail)
        groups = alike(filter(None, levels.values()))
        if kept := [level for key in MISSING & {*groups} for level in groups[key]]:
            self.reading["not_missing"] = sorted(kept)
        if (words := sorted({*kept} - {"NA"})) and not self.like:
            self.log.notes.append(
                f"In {self.subject}, {quoted(words[0])} is a level. If it is a gap, pass "
                f"missing_codes={words[0]!r}."
            )
        if (apart := [group for group in groups.values() if len(group) > 1]) and not self.like:
            self.log.notes.append(
                f"In {self.subject}, {listed(apart[0])} are different levels. To merge two, pass "
                f"replace={ {self.name: {apart[0][1]: apart[0][0]}}!r}."
            )
