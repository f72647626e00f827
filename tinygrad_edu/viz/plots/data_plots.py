"""Plots of plain arrays: images, and points in a plane."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine import Array
from ...text import counted, format_number, printable
from .chart import MOST_IN_LEGEND, Axis, Chart, Mark, Shades, gaps_in, numbers_in, plain
from .showing import Axes, show

MOST_IMAGES = 256
MOST_WRITTEN = 500  # labels, among points


def plot_images(images: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """A grid of images, kernels or attention maps, on one scale: blue above 0, and orange below.

    images: (height, width), (n, height, width) or (n, channels, height, width). Three channels
        are red, green and blue. With any other number, each channel is an image.
    labels: one for each image.
    """
    given = numbers_in(images, "images")
    if not (2 <= given.ndim <= 4 and given.size):
        raise ValueError(
            "Give images of shape (n, height, width) or (n, channels, height, width), or one of "
            f"(height, width), not {given.shape}. For flat rows, try images.reshape(-1, 8, 8)."
        )
    (height, width), is_rgb = given.shape[-2:], given.ndim == 4 and given.shape[1] == 3
    tiles = np.moveaxis(given, 1, -1) if is_rgb else given.reshape(-1, height, width)
    title = f"{counted(len(tiles), 'image')} of {height} × {width}"
    title += ", in red, green and blue" * is_rgb
    title += f": the first {MOST_IMAGES}" * (len(tiles) > MOST_IMAGES)
    names = [] if labels is None else _texts(labels, len(tiles), "image")[:MOST_IMAGES]
    tiles = tiles[:MOST_IMAGES]
    title, tiles = title + gaps_in(tiles), np.where(np.isfinite(tiles), tiles, np.nan)

    side = math.ceil(len(tiles) ** 0.5)
    columns = min(range(side, 2 * side + 1), key=lambda n: -len(tiles) % n)  # the fullest last row
    if given.ndim == 4 and not is_rgb and min(given.shape[:2]) > 1 and given.shape[1] <= 32:
        columns = given.shape[1]
    gap = math.ceil(width / 10) * (len(tiles) > 1)
    above = math.ceil(min(height, width) * (0.1 + 0.03 * side)) if names else gap
    room = [(0, -len(tiles) % columns), (above, 0), (gap, 0), (0, 0)][: tiles.ndim]
    padded = np.pad(tiles, room, constant_values=np.nan)
    sheet = np.vstack([np.hstack([*row]) for row in np.split(padded, len(padded) // columns)])
    sheet = np.pad(sheet, [(0, gap), (0, gap), (0, 0)][: sheet.ndim], constant_values=np.nan)

    low, high = np.nanmin(sheet, initial=0), np.nanmax(np.abs(sheet), initial=0) or 1
    tints = (-1 if low < 0 else 0, 1)
    shades = Shades(sheet, np.linspace(tints[0] * high, high, 257), tints, "value")
    if is_rgb:
        shades = shades._replace(values=(sheet / high - tints[0]) / (1 - tints[0]), label="")
    down, along = np.divmod(np.arange(len(names)), columns)
    places = along * (width + gap) + gap + width / 2, down * (height + above) + above / 2
    marks = [Mark("text", [places], texts=[printable(x, max(4, 60 // columns)) for x in names])]
    across, up = Axis("", [0, sheet.shape[1]]), Axis("", [len(sheet), 0])
    return show(Chart(title, across, up, marks, tight=True, shades=shades, aspect="equal"), ax)


def plot_points(points: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """A scatter of points of shape (n, 2), or of a dict that has such points for each name.

    labels: one for each point. Up to 20 labels that points share are colours. Others are written.
    """
    if isinstance(points, Mapping) and labels is None:
        groups = {str(name): _pairs(given) for name, given in points.items()}
    else:
        groups = {"": _pairs(points)}
    marks = [Mark("dots", [xy.T], name, i) for i, (name, xy) in enumerate(groups.items())]
    every = np.vstack([np.empty((0, 2)), *groups.values()])
    if labels is not None:
        texts = np.array(_texts(labels, len(every), "point"))
        names = sorted(set(texts), key=lambda name: (len(name) * name.isdigit(), name))
        if len(names) <= min(MOST_IN_LEGEND, len(texts) - 1):
            marks = [Mark("dots", [every[texts == x].T], x, i) for i, x in enumerate(names)]
        elif len(texts) <= MOST_WRITTEN:
            drawn = np.isfinite(every).all(1)
            marks = [Mark("text", [every[drawn].T], texts=texts[drawn].tolist())]
        else:
            raise ValueError(
                f"{len(names):,} different labels are too many for colours, and {len(texts):,} "
                f"too many to write. Give up to {MOST_IN_LEGEND} groups, or fewer points."
            )
    across, up = (Axis(str(name)) for name in getattr(points, "columns", ["x0", "x1"]))
    title = counted(len(every), "point") + gaps_in(every.sum(1))
    return show(Chart(title, across, up, marks), ax)


def _pairs(points: Any) -> Array:
    array = numbers_in(points, "points")
    if array.shape[1:] != (2,):
        raise ValueError(
            f"Give points of shape (n, 2), not {array.shape}. Choose two columns, as in X[:, :2], "
            "or join two lists with np.column_stack([x, y])."
        )
    return array


def _texts(labels: Any, count: int, what: str) -> list[str]:
    """Among several, a string gives a letter to each."""
    given = list(labels) if isinstance(labels, str) and count > 1 else plain(labels)
    array = np.asarray(given, object).ravel()
    if len(array) != count:
        raise ValueError(f"Give one label for each {what}: {count:,} in all, not {len(array):,}.")
    return [format_number(x) if isinstance(x, float) else str(x) for x in array]
