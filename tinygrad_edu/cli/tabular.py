"""What the commands that read a table share: the flags for it, and care over files."""

import argparse
import ast
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..files import check_writable
from ..tables.options import BY_COLUMN

# Each is a keyword of `read_table` and a flag, with its help.
LAYOUT = {
    "separator": "the character between cells, or 'tab' or 'space'",
    "decimal": "the decimal mark: . or ,",
    "encoding": "such as cp1251",
    "header": "the line of the column names, or 0 for none",
    "sheet": "the name of a workbook's sheet",
    "skip_lines": "lines that are not data, such as 4,10-12",
}
ROWS = {"keep_lines": "lines that are data", "as_is": "change nothing, and ask nothing"}
TYPING = {
    "decimal": LAYOUT["decimal"],
    "date_order": "dmy, mdy or ymd",
    "first_year": "two-digit years fall in the hundred years from this one",
    "missing_codes": "what stands for a gap, as in --missing-codes=-999,NA; or 'none'",
    "as_is": ROWS["as_is"],
    "gaps": "a column in which what is in doubt is a gap",
    "keep": "a column in which nothing is to be changed",
    "hours": "a column in which 3:10 is hours and minutes",
    "minutes": "a column in which 3:10 is minutes and seconds",
    "replace": "give a cell another value, as in --replace dose control 0",
}
READING = LAYOUT | ROWS | TYPING | {"text": "a column to keep as text"}
_SETTINGS: dict[str, dict[str, Any]] = {
    **{name: {"action": "append"} for name in ("skip_lines", "keep_lines", *BY_COLUMN)},
    "header": {"type": int},
    "first_year": {"type": int},
    "replace": {"action": "append", "nargs": 3, "metavar": ("COL", "CELL", "VALUE")},
    "as_is": {"action": "store_true"},
}
_OPTIONS = (
    *READING, "l2", "missing", "categorical", "features", "exclude", "hidden", "task", "reference",
    "class_weight", "threshold", "start", "model",
)  # fmt: skip
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Users' text is in quotes. It is matched first, so that it is passed over.
_KEYWORD = re.compile(rf"{_QUOTED}|\b({'|'.join(_OPTIONS)})=({_QUOTED}|{{.*}}}}|[\w.+-]*\w)?")


def add_reading_flags(parser: argparse.ArgumentParser, flags: dict[str, str]) -> None:
    group = parser.add_argument_group("reading the table (needed only when a message asks)")
    for name, meaning in flags.items():
        group.add_argument("--" + name.replace("_", "-"), help=meaning, **_SETTINGS.get(name, {}))
    # Otherwise argparse takes -a*x or -999,-99 for an option. It has no public setting for this.
    parser._negative_number_matcher = re.compile(r"-[^-]")


def options_of(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    for column, cell, value in options.pop("replace", ()):
        options.setdefault("replace", {}).setdefault(column, {})[cell] = value
    return options


def with_flags(message: str) -> str:
    """A message of the library, with missing="mean" written as --missing mean."""

    def flag(match: re.Match[str]) -> str:
        option, value = match.groups()
        if option is None:
            return match[0]
        name = "--" + option.replace("_", "-")
        value = ast.literal_eval(value) if value and value[0] in "'\"{" else value
        if not isinstance(value, dict):
            return (
                f"{name}{'=' if value[:1] == '-' else ' '}{shlex.quote(value)}" if value else name
            )
        uses = [(column, *pair) for column, cells in value.items() for pair in cells.items()]
        # A space in front keeps a cell such as -- from passing for a flag.
        words = ([re.sub("^-", " -", str(word)) for word in use] for use in uses)
        return " ".join(shlex.join([name, *use]) for use in words)

    return _KEYWORD.sub(flag, message)


@contextmanager
def errors_with_flags() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(with_flags(str(error))) from None


def check_files(inputs: list[str], outputs: list[str | None]) -> None:
    """Before any work is done. Links and other spellings of a path count as the same file."""
    taken = [Path(name).expanduser() for name in inputs]
    for path in taken:
        if not path.is_file():
            raise FileNotFoundError(f"There is no file {path}. Check its name.")
    for path in (Path(name) for name in outputs if name is not None):
        for other in taken:
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise ValueError(f"Writing {path} would replace {other}. Choose another name.")
        check_writable(path)
        taken.append(path)
