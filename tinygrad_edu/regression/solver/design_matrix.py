"""The coded table as the solver sees it: centred, scaled, and a block of rows at a time.

A block fits in the processor's cache, and the table is never copied whole.
"""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, compress

import numpy as np

from ...engine import Array
from ...text import listed, quoted
from ..data.coding import LARGEST, SMALLEST
from ..data.training_rows import Training
from ..remarks import Remarks

EPSILON = float(np.finfo(float).eps)
BLOCK_CELLS = 400_000


def row_blocks(rows: int, width: int, at_least: int = 256) -> Iterator[slice]:
    size = max(at_least, BLOCK_CELLS // width)
    return (slice(start, start + size) for start in range(0, rows, size))


class Design:
    """`shares` are the rows' weights, and add up to 1.

    With an intercept, a standardised block starts with a column of ones. Without one, centring
    would change the model, so columns are only scaled, by their root mean square.

    A table with many levels comes as a sparse matrix, in which each row stores one number for each
    of the user's columns. Its levels are not centred, as that would fill in all their zeros.
    """

    def __init__(
        self, matrix: Array, shares: Array, names: Sequence[str], *, intercept: bool = True
    ) -> None:
        self.matrix, self.shares, self.intercept = matrix, shares, intercept
        self.width: int = matrix.shape[1] + intercept
        # From the solver's weights to standardised ones, where they differ: see collinearity.py.
        self.basis: Array | None = None

        self.is_sparse = not isinstance(matrix, np.ndarray)
        if self.is_sparse:
            mean, deviation, centred = _sparse_mean_and_deviation(matrix, shares, names)
        else:
            (mean, deviation), centred = _mean_and_deviation(matrix, shares, names), True
        self.size = np.hypot(mean, deviation)
        self.centre = mean * centred if intercept else np.zeros_like(mean)
        spread = deviation if intercept else self.size
        self.constant = spread <= EPSILON * self.size  # 0.1 + 0.2 beside 0.3 is no variation
        # What each column is multiplied by. Constant ones become 0, and so get no weight.
        self.factor = 1 / np.where(self.constant, np.inf, spread)

    def raw(self, rows: slice) -> Array:
        return self.matrix[rows].toarray() if self.is_sparse else self.matrix[rows]

    def standardised(self, rows: slice) -> Array:
        raw, lead = self.raw(rows), int(self.intercept)
        block = np.empty_like(raw, dtype=float, shape=(len(raw), self.width))
        block[:, :lead], block[:, lead:] = 1, raw
        block -= np.concatenate([[0] * lead, self.centre])  # whole rows are quicker than a slice
        block *= np.concatenate([[1] * lead, self.factor])
        return block

    def blocks(self, cells_per_row: int = 1) -> Iterator[tuple[slice, Array]]:
        """Each block of rows, in the solver's basis. The caller needs so many cells for a row."""
        sparse = self.is_sparse and self.basis is None
        for rows in row_blocks(len(self.shares), max(1 if sparse else self.width, cells_per_row)):
            if rows.start == 0 and rows.stop >= len(self.shares):
                block = self._whole
            else:
                block = self._whole[rows] if sparse else self.standardised(rows)
            yield rows, block if self.basis is None else block @ self.basis

    @cached_property
    def _whole(self) -> Array:
        """The standardised table, which is kept only if it is sparse or a single block."""
        if not self.is_sparse:
            return self.standardised(slice(None))
        from scipy.sparse import csr_array

        rows, lead = len(self.shares), int(self.intercept)
        values, places = (x.reshape(rows, -1) for x in (self.matrix.data, self.matrix.indices))
        values = np.c_[np.ones((rows, lead)), (values - self.centre[places]) * self.factor[places]]
        places = np.c_[np.zeros((rows, lead), places.dtype), places + lead]
        starts = np.arange(0, values.size + 1, values.shape[1])
        return csr_array((values.ravel(), places.ravel(), starts), (rows, self.width))

    @cached_property
    def most_levels(self) -> slice:
        """In a sparse table, the terms of the column that has the most."""
        places = self._whole.indices.reshape(len(self.shares), -1).T.copy()
        first, last = places.min(axis=1), places.max(axis=1)
        widest = np.argmax(last - first)
        return slice(first[widest], last[widest] + 1)

    @property
    def rank(self) -> int:
        return self.width if self.basis is None else int(self.basis.shape[1])

    @cached_property
    def gram(self) -> Array:
        """The mean product of each pair of standardised columns."""
        if self.is_sparse:
            return weighted_products(self._whole, self.shares[:, None, None])
        parts = row_blocks(len(self.shares), self.width)
        if np.ptp(self.shares) == 0:
            return self.shares[0] * sum(block.T @ block for block in map(self.standardised, parts))
        return sum(
            weighted_products(self.standardised(rows), self.shares[rows, None, None])
            for rows in parts
        )

    def to_standard(self, weights: Array) -> Array:
        return weights if self.basis is None else self.basis @ weights

    def from_standard(self, gradient: Array) -> Array:
        return gradient if self.basis is None else self.basis.T @ gradient

    def in_basis(self, square: Array) -> Array:
        """A matrix with a row and a column for each standardised weight, for the solver's own."""
        return self.from_standard(self.from_standard(square).T)

    def to_units(self, standard: Array) -> tuple[Array, Array]:
        """Weights for each of the user's units, and the sum that a row at the centre gives."""
        bias = standard[0] if self.intercept else np.zeros(standard.shape[1])
        return standard[int(self.intercept) :] * self.factor[:, None], bias

    def sample(self, rows: slice) -> "Design":
        """Some of the rows, standardised as the whole is."""
        part = copy.copy(self)
        part.matrix, part.shares = self.matrix[rows], self.shares[rows] / self.shares[rows].sum()
        vars(part).pop("_whole", None)
        return part


def design_for(training: Training, remarks: Remarks, *, intercept: bool = True) -> Design:
    terms = training.coding.terms
    design = Design(training.matrix, training.shares, terms, intercept=intercept)
    if design.constant.any():
        constant = listed(terms[i] for i in np.flatnonzero(design.constant))
        remarks.warn(f"Constant in all the rows used, and so given weight 0: {constant}.")
    return design


def weighted_products(block: Array, curvatures: Array) -> Array:
    """The sum over rows of x xᵀ times the row's curvature, which has shape (outputs, outputs).

    Rows and columns of the result are in the order of a flattened (width, outputs) array.
    """
    width, outputs = block.shape[1], curvatures.shape[1]
    dense = isinstance(block, np.ndarray)
    if outputs == 1 and not dense:
        return _sparse_products(block, curvatures[:, 0, 0])
    if outputs == 1:
        block = block * np.sqrt(curvatures[:, 0])
        return block.T @ block  # NumPy sees the symmetry, and does half the work
    products = np.empty((width, outputs, width, outputs))
    if dense and width < outputs**2:
        # Both x xᵀ and the curvature are symmetric, so half of each is enough.
        (i, j), (a, b) = np.triu_indices(width), np.triu_indices(outputs)
        columns = np.ascontiguousarray(block.T)
        pairs = np.concatenate([columns[first] * columns[first:] for first in range(width)])
        half, i, j = pairs @ curvatures.transpose(1, 2, 0)[a, b].T, i[:, None], j[:, None]
        products[i, a, j, b] = products[j, a, i, b] = half
        products[i, b, j, a] = products[j, b, i, a] = half
    else:
        for one, other in combinations_with_replacement(range(outputs), 2):
            bends = curvatures[:, one, other]
            part = block.T @ (block * bends[:, None]) if dense else _sparse_products(block, bends)
            products[:, one, :, other] = products[:, other, :, one] = part
    return products.reshape(width * outputs, -1)


def _sparse_products(block: Array, curvatures: Array) -> Array:
    """Each row stores one number for each of the user's columns. Only a level's place varies."""
    width = block.shape[1]
    values, places = (x.reshape(len(curvatures), -1).T for x in (block.data, block.indices))
    varies = np.array([np.ptp(column) > 0 for column in places])
    products, fixed = np.zeros((width, width)), places[~varies, 0]
    products[:, fixed] = block.T @ (values[~varies] * curvatures).T
    products[fixed] = products[:, fixed].T
    values, places = values[varies], places[varies].astype(int)
    for bent, starts in zip(values * curvatures, places * width, strict=True):
        np.add.at(products.ravel(), (starts + places).ravel(), (bent * values).ravel())
    return products


def _sparse_mean_and_deviation(
    matrix: Array, shares: Array, names: Sequence[str]
) -> tuple[Array, Array, Array]:
    """Also which terms are stored in every row. The others are levels, of 0s and 1s."""
    full = np.bincount(matrix.indices, minlength=len(names)) == len(shares)
    mean = shares @ matrix
    deviation = np.sqrt(np.abs(mean * (1 - mean)))
    if full.any():
        stored = matrix[:, full].toarray()
        mean[full], deviation[full] = _mean_and_deviation(stored, shares, [*compress(names, full)])
    return mean, deviation, full


@np.errstate(all="ignore")
def _mean_and_deviation(matrix: Array, shares: Array, names: Sequence[str]) -> tuple[Array, Array]:
    """In one pass. Measuring from one of the rows keeps a large offset from swamping the rest."""
    origin = matrix[shares.argmax()].astype(float)
    mean, mean_square = np.zeros((2, matrix.shape[1]))
    for rows in row_blocks(*matrix.shape):
        offsets = matrix[rows] - origin
        mean += shares[rows] @ offsets
        mean_square += shares[rows] @ np.square(offsets, out=offsets)
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))

    # No value can be further out than this, so only a suspect column is read again.
    furthest = np.abs(origin + mean) + deviation / np.sqrt(shares.min())
    for column in np.flatnonzero(~(furthest < LARGEST / 2) | (deviation < SMALLEST)).tolist():
        values = matrix[:, column]
        too_close = deviation[column] < SMALLEST and np.any(values != origin[column])
        if too_close or np.abs(values).max() >= LARGEST:
            raise ValueError(
                f"The values of {quoted(names[column])} reach {LARGEST}, or differ by less "
                f"than {SMALLEST}. Express them in other units."
            )
    return origin + mean, deviation


def target_scale(targets: Array, design: Design, name: str) -> tuple[float, float]:
    """The offset and the scale that standardise a target as `design` does its columns."""
    column = Design(targets[:, None], design.shares, [name], intercept=design.intercept)
    return float(column.centre[0]), float(1 / (column.factor[0] or 1))
