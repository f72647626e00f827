"""The coded table as the solver sees it: centred, scaled, and a block of rows at a time.

A block fits in the processor's cache, and the table is never copied whole.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, compress

import numpy as np

from ...engine import Array
from ...text import listed, quoted
from ..data.coding import LARGEST, SMALLEST
from ..data.training_rows import Training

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
        """Each standardised block of rows. The caller needs so many cells for a row."""
        sparse = self.is_sparse and self.basis is None
        for rows in row_blocks(len(self.shares), max(1 if sparse else self.width, cells_per_row)):
            block = self._sparse[rows] if sparse else self.standardised(rows)
            yield rows, block if self.basis is None else block @ self.basis

    @cached_property
    def _sparse(self) -> Array:
        from scipy.sparse import csr_array, hstack

        table = self.matrix.copy()
        table.data = (table.data - self.centre[table.indices]) * self.factor[table.indices]
        ones = csr_array(np.ones((len(self.shares), int(self.intercept))))
        return hstack([ones, table], format="csr")

    @property
    def rank(self) -> int:
        return self.width if self.basis is None else int(self.basis.shape[1])

    @cached_property
    def gram(self) -> Array:
        """The mean product of each pair of standardised columns. It is found before any basis is
        chosen, since the choice rests on it."""
        shares = self.shares[:, None, None]
        return sum(weighted_products(block, shares[rows]) for rows, block in self.blocks())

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


def design_for(training: Training, *, intercept: bool = True) -> Design:
    terms = training.coding.terms
    design = Design(training.matrix, training.shares, terms, intercept=intercept)
    if design.constant.any():
        constant = listed(terms[i] for i in np.flatnonzero(design.constant))
        training.remarks.warn(f"Constant in all the rows used, and so given weight 0: {constant}.")
    return design


def weighted_products(block: Array, curvatures: Array) -> Array:
    """The sum over rows of x xᵀ times the row's curvature, which has shape (outputs, outputs).

    Rows and columns of the result are in the order of a flattened (width, outputs) array.
    """
    width, outputs = block.shape[1], curvatures.shape[1]
    products = np.empty((width, outputs, width, outputs))
    for one, other in combinations_with_replacement(range(outputs), 2):
        part = block.T @ (block * curvatures[:, one, other, None])
        part = part if isinstance(part, np.ndarray) else part.toarray()
        products[:, one, :, other] = products[:, other, :, one] = part
    return products.reshape(width * outputs, -1)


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

    low, high = matrix.min(axis=0).astype(float), matrix.max(axis=0).astype(float)
    extreme = (np.maximum(-low, high) >= LARGEST) | ((deviation < SMALLEST) & (low < high))
    if extreme.any():
        raise ValueError(
            f"The values of {quoted(names[extreme.argmax()])} reach {LARGEST}, or differ by less "
            f"than {SMALLEST}. Express them in other units."
        )
    return origin + mean, deviation


def target_scale(targets: Array, design: Design, name: str) -> tuple[float, float]:
    """The offset and the scale that standardise a target as `design` does its columns."""
    column = Design(targets[:, None], design.shares, [name], intercept=design.intercept)
    return float(column.centre[0]), float(1 / (column.factor[0] or 1))
