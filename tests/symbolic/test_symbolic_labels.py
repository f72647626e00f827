"""The short texts that pictures put on boxes and edges."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu.symbolic import local_derivative_text, operation_text

VECTOR = tg.Parameter(np.linspace(1, 2, 7))
OTHER = tg.Parameter(np.linspace(3, 4, 7))
MATRIX = tg.Parameter(np.ones((7, 7)))
cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * x * x * 3, elementwise=True)


@pytest.mark.parametrize(
    ("node", "operation", "derivative", "is_factor"),
    [
        (VECTOR * OTHER, "a × b", "b", True),
        (VECTOR**2, "a²", "2·a", True),
        (VECTOR**OTHER, "a^b", "b·a^(b − 1)", True),
        (VECTOR / 4, "a/4", "1/4", True),
        (VECTOR - -2, "a − (−2)", "1", True),
        (VECTOR.mean(), "mean(a)", "1/7", True),
        (VECTOR.sigmoid(), "σ(a)", "out·(1 − out)", True),
        (VECTOR.relu(), "relu(a)", "a > 0", True),
        (VECTOR.gelu(), "gelu(a)", "gelu\N{PRIME}(a)", True),
        (cube(VECTOR), "cube(a)", "3·a²", True),
        (MATRIX @ MATRIX, "a @ b", "↑ @ bᵀ", False),
        (MATRIX[1:, 0], "a[1:, 0]", "scatter(↑, at [1:, 0])", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_labels(node, operation, derivative, is_factor):
    names = ["a", "b"][: len(node.inputs)]
    assert operation_text(node, names) == operation
    assert local_derivative_text(node, 0, names, "out", "↑") == (derivative, is_factor)


def test_a_tie_shows_in_the_label_only_if_there_is_one():
    def label(other):
        return local_derivative_text(np.maximum(VECTOR, other), 0, ["a", "b"], "out", "↑")[0]

    assert label(OTHER) == "a > b"
    assert label(np.full(7, 2.0)) == "where(a = b, 1/2, a > b)"  # only the last element ties
