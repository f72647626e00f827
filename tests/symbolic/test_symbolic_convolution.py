"""A convolution is derived as a textbook does it, with numbers that can be redone by hand."""

import re

import numpy as np
import pytest
from scipy.signal import convolve2d, correlate2d

import tinygrad_edu as tg
from tinygrad_edu import nn

IMAGE, KERNEL = np.array([[1.0, 2, 0], [3, 1, 2], [0, 4, 1]]), np.array([[1.0, -1], [2, 3]])
DELTA = np.array([[4.0, -6], [6, 12]])


def text_of(loss, wrt):
    return " ".join(str(tg.explain(loss, wrt)).split())


def test_a_small_image_is_shown_whole_and_one_number_of_each_gradient_is_worked():
    x, k = tg.Parameter(IMAGE[None, None]), tg.Parameter(KERNEL[None, None])
    z = nn.conv2d(x, k)
    loss = (z * DELTA).sum()
    of_kernel, of_image = text_of(loss, k), text_of(loss, x)
    assert "x = [[1, 2, 0], [3, 1, 2], [0, 4, 1]]" in of_kernel and " n = " not in of_kernel
    assert "∂L/∂k = cross_correlate(x, ∂L/∂z)" in of_kernel
    assert str(correlate2d(IMAGE, DELTA, "valid").astype(int).tolist()) in of_kernel
    assert "2 × 4 + 0 × (-6) + 1 × 6 + 2 × 12 = 38" in of_kernel
    assert "∂L/∂x = spread_back(∂L/∂z, k)" in of_image
    assert str(convolve2d(DELTA, KERNEL, "full").astype(int).tolist()) in of_image
    assert "(∂L/∂x)[0, 1] = δ[0, 0]·k[0, 1] + δ[0, 1]·k[0, 0]" in of_image


def test_pooling_sends_delta_to_the_winner_and_a_tie_shares_it():
    x = tg.Parameter([[[[1, 2], [5, 3]]]])
    assert "(∂L/∂x)[1, 0] = δ[0, 0] = 3" in text_of((3 * nn.max_pool2d(x, 2)).sum(), x)
    assert "= max(1, 2, 5, 3) = x[1, 0] = 5" in text_of(nn.max_pool2d(x, 2).sum(), x)
    x = tg.Parameter([[[[5, 2], [3, 5]]]])
    assert "= δ[0, 0]·0.5 = 3 × 0.5 = 1.5" in text_of((3 * nn.max_pool2d(x, 2)).sum(), x)


@pytest.mark.parametrize(
    ("layer", "image", "kernel"),
    [
        (lambda x, k: nn.conv2d(x, k, stride=2, padding=1), (2, 2, 4, 5), (2, 2, 2, 2)),
        (lambda x, k: nn.conv2d(x, k, stride=(1, 3), dilation=(2, 1)), (2, 1, 4, 6), (3, 1, 2, 2)),
        (lambda x, k: nn.conv2d(x, k, padding="same"), (2, 1, 2, 2), (1, 1, 2, 3)),
        (lambda x, k: nn.conv1d(x, k, stride=2, padding=2), (2, 2, 5), (2, 2, 3)),
        (lambda x, k: nn.conv1d(nn.conv1d(x, k), k), (2, 1, 5), (1, 1, 2)),
        (lambda x, k: nn.max_pool2d(nn.conv2d(x, k), 3, stride=1), (2, 1, 5, 5), (1, 1, 2, 2)),
        (lambda x, k: nn.avg_pool2d(nn.conv2d(x, k), 2, padding=1), (2, 1, 3, 3), (2, 1, 2, 2)),
    ],
)
def test_the_formula_evaluates_and_the_worked_numbers_add_up(layer, image, kernel):
    rng = np.random.default_rng(0)
    x, k = (tg.Parameter(rng.integers(1, 9, shape)) for shape in (image, kernel))
    loss = (layer(x, k) ** 2).sum()
    more = tg.Parameter(rng.normal(size=(3, *image[1:])))
    for wrt, expected in zip(
        (x, k), tg.gradients((layer(more, k) ** 2).sum(), [more, k]), strict=True
    ):
        explanation = tg.explain(loss, wrt)
        found = eval(explanation.formula, explanation.namespace | {"x": more.value})
        np.testing.assert_allclose(found, expected.value, atol=1e-9)
        assert not re.search("reshape|transpose|windows\\(", str(explanation))
        assert "For example" in explanation._repr_latex_()
        sums = re.findall(r"= ((?:[\d.]+ × [\d.]+(?: \+ )?)+) = ([\d.e]+)", text_of(loss, wrt))
        assert sums
        for terms, total in sums:
            assert eval(terms.replace("×", "*")) == pytest.approx(float(total), rel=2e-3)


def test_the_nans_of_a_row_that_was_dropped_stay_out_of_the_kernels_gradient():
    x, k = tg.Parameter([[IMAGE + 1], [-IMAGE - 1]]), tg.Parameter(KERNEL[None, None])
    with np.errstate(invalid="ignore"):
        kept = tg.where(np.reshape([True, False], (2, 1, 1, 1)), nn.conv2d(tg.sqrt(x), k), 0)
    (kept * DELTA).sum().backward()
    np.testing.assert_allclose(k.grad[0, 0], correlate2d(np.sqrt(IMAGE + 1), DELTA, "valid"))
