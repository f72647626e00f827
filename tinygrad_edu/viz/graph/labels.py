"""Lines, grids and charts in the HTML-like language of Graphviz's labels."""

import html
import math
from collections.abc import Iterable
from itertools import chain

import numpy as np

from ...engine import Array
from ...text import format_number
from .heat_maps import cells_of
from .scene import Box, Chart, Grid, Line

INK, FAINT, PALE = "#1f2933", "#5f6b7a", "#a9b2bd"
# Blue, orange and yellow stay apart for colour-blind readers. Outlines differ too, for print.
BLUE, ORANGE = "#0a6ebd", "#b84a00"

_TEXT = {  # size and colour
    "title": (15, INK),
    "frame": (14, FAINT),
    "value": (14, INK),
    "gradient": (14, ORANGE),
    "detail": (14, FAINT),
}
IN_ONE_ROW = ("block", "function")  # boxes whose lines lie side by side, in a wide picture
_MAP_POINTS = (36, 96)  # the most that a heat map has, down and across
_CELL, _TALLEST_BAR, _LARGE_TILE = 22, 70, 56  # heights, in points


def label(lines: Iterable[Line]) -> str:
    return f"<{_stacked(map(text, lines), 1)}>"


def _stacked(cells: Iterable[str], padding: int) -> str:
    return table([f"<TD>{cell}</TD>" for cell in cells], padding)


def box_label(box: Box, wide: bool) -> str:
    """`wide` is for a picture that runs down the page, where height is what is scarce."""
    lines = [text(line) for line in box.lines]
    kinds = {x.cells if isinstance(x, Grid) else "chart" for x in box.figures}
    is_large = kinds == {"tiles"} and len(box.figures) <= 2 and not box.narrow
    drawn = [(text(x.caption), _figure(x, is_large)) for x in box.figures]
    if wide and (is_large or box.kind in IN_ONE_ROW):  # all in one row
        words = lines if box.kind in IN_ONE_ROW else [_stacked(lines, 1)]
        return f"<{table([_spaced([*words, *chain(*drawn)])], 1)}>"
    if not drawn:
        return label(box.lines)
    width = len(drawn) if wide else 1 if len(drawn) < 3 else 2
    shelves = [drawn[at : at + width] for at in range(0, len(drawn), width)]
    rows = [_spaced(cells) for shelf in shelves for cells in zip(*shelf, strict=True)]
    parts = [_stacked(lines, 1), table(rows, 1)]
    is_low = box.opens or len(drawn) == 1 or (box.kind == "operation" and kinds == {"heat"})
    is_beside = wide and is_low and "chart" not in kinds and not box.narrow
    return f"<{table([_spaced(parts)], 0) if is_beside else _stacked(parts, 0)}>"


def _spaced(cells: Iterable[str], gap: int = 12) -> str:
    return "<TD>" + f'</TD><TD WIDTH="{gap}"></TD><TD>'.join(cells) + "</TD>"


def text(line: Line) -> str:
    # A backslash starts an escape in Graphviz's HTML as well.
    markup = html.escape(line.text).replace("\\", "\\\\") or " "
    markup = f"<B>{markup}</B>" if line.role in ("title", "frame") else markup
    size, colour = _TEXT[line.role]
    return f'<FONT POINT-SIZE="{size}" COLOR="{colour}">{markup}</FONT>'


def small(words: str) -> str:
    return text(Line("detail", words))


def _figure(figure: Grid | Chart, is_large: bool) -> str:
    if isinstance(figure, Chart):
        return _chart(figure)
    return _heat_maps(figure, is_large) if figure.cells in ("heat", "tiles") else _grid(figure)


def _grid(grid: Grid) -> str:
    array = np.asarray(grid.array, np.float64)
    array = array.reshape(-1, array.shape[-1] if array.ndim else 1)
    if grid.cells == "blank":
        cell = f'<TD BORDER="1" COLOR="{PALE}" BGCOLOR="#ffffff" WIDTH="52" HEIGHT="26"></TD>'
        return table([cell * array.shape[1]] * len(array), 0)

    largest = _largest(array)
    digits = [[format_number(number, digits=3) for number in numbers] for numbers in array]
    widths = [max(28, *map(_room_for, column)) for column in zip(*digits, strict=True)]

    def numbered(number: float, shown: str, width: int) -> str:
        fill = tint(number, 4 * largest) if math.isfinite(number) else "#ffffff"
        style = f'BORDER="1" COLOR="#d5dae0" BGCOLOR="{fill}" WIDTH="{width}" HEIGHT="{_CELL}"'
        return f"<TD {style}>{text(Line(grid.caption.role, shown))}</TD>"

    rows = ["".join(map(numbered, *line, widths)) for line in zip(array, digits, strict=True)]
    return _fixed(rows, sum(widths), _CELL * len(rows))


def _room_for(number: str) -> int:
    """In points, with enough to spare for a wide font."""
    return 6 + sum(5 if c in ".-" else 9 if c.isdigit() else 12 for c in number)


def _heat_maps(grid: Grid, is_large: bool) -> str:
    tiled = grid.cells == "tiles"
    tiles = cells_of([*grid.beside, grid.array], tiled)[-1].astype(np.float64)
    down, across = tiles.shape[1:]
    height, width = min(12, _MAP_POINTS[0] // down), min(12, _MAP_POINTS[1] // across)
    if tiled:
        height = width = (_LARGE_TILE if is_large else _MAP_POINTS[0]) // max(down, across)
    largest = _largest(tiles if tiled else grid.array.astype(np.float64))
    maps = []
    for tile in tiles:
        rows = ["".join(_patch(width, height, tint(x, largest)) for x in row) for row in tile]
        maps.append(_fixed(rows, width * across + 2, height * down + 2, border=1))
    return table([f"<TD></TD>{_spaced(maps, 4)}<TD></TD>"], 0)


def _largest(array: Array) -> float:
    return float(np.abs(array).max(initial=0, where=np.isfinite(array))) or 1


def tint(number: float, largest: float) -> str:
    if not math.isfinite(number):
        return "#000000"
    full = bytes.fromhex((BLUE if number > 0 else ORANGE)[1:])
    return "#" + bytes(round(255 + (c - 255) * (abs(number) / largest)) for c in full).hex()


def _chart(chart: Chart) -> str:
    """A step further to the left is a factor further from the loss, so the scale is logarithmic."""
    powers = [math.log10(size) for _, size in chart.bars if 0 < size < math.inf] or [0]
    top = max(powers)
    floor = min(top - 1, min(powers) - 0.1 * (top - min(powers)))
    numbers, bars, names = [], [], []
    for name, size in chart.bars:
        part = (min(top, math.log10(size)) - floor) / (top - floor) if size > 0 else 0
        height = max(1, round(_TALLEST_BAR * part))
        bar = _fixed([_patch(30, height, "#e08a45")], 30, height, align="BOTTOM")
        bars.append(f"<TD>{bar}</TD>")
        numbers.append(f"<TD>{text(Line('gradient', format_number(size, digits=2)))}</TD>")
        step = text(Line("value", name))
        names.append(f'<TD BORDER="1" COLOR="{FAINT}" BGCOLOR="#ffffff" WIDTH="48">{step}</TD>')
    link = f"<TD>{small('→' if chart.linked else '⋯')}</TD>"
    rows = ["<TD></TD>".join(bars), "<TD></TD>".join(numbers), link.join(names)]
    return table(rows, 1)


def _patch(width: int, height: int, colour: str) -> str:
    return f'<TD WIDTH="{width}" HEIGHT="{height}" FIXEDSIZE="TRUE" BGCOLOR="{colour}"></TD>'


def _fixed(rows: list[str], width: int, height: int, border: int = 0, align: str = "TOP") -> str:
    """A table that keeps its size. Any other is stretched to fill its cell."""
    size = f'FIXEDSIZE="TRUE" VALIGN="{align}" WIDTH="{width}" HEIGHT="{height}"'
    return table(rows, 0, f'{size} BORDER="{border}" COLOR="{PALE}" CELLBORDER="0"')


def table(rows: list[str], padding: int, style: str = 'BORDER="0"') -> str:
    """Each row is the markup of its cells."""
    body = "".join(f"<TR>{cells}</TR>" for cells in rows)
    return f'<TABLE {style} CELLSPACING="0" CELLPADDING="{padding}">{body}</TABLE>'
