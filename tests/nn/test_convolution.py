"""Convolution and pooling. Gradients are those of the output's sum."""

import tracemalloc

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn

RANDOM = np.random.default_rng(0)


def test_a_stride_that_leaves_the_last_input_out():
    x, kernel = tg.Parameter([[[1, 2, 3, 4, 5, 6]]]), tg.Parameter([[[1, 2, 3]]])
    out = nn.conv1d(x, kernel, stride=2)
    out.sum().backward()
    assert out.data.tolist() == [[[14, 26]]]
    assert (x.grad.tolist(), kernel.grad.tolist()) == ([[[1, 2, 4, 2, 3, 0]]], [[[4, 6, 8]]])


@pytest.mark.parametrize(
    ("options", "margins"),
    [
        ({}, [(0, 0), (0, 0)]),
        ({"stride": (2, 3), "padding": (1, 2)}, [(1, 1), (2, 2)]),
        ({"dilation": 2, "padding": 1, "stride": 2}, [(1, 1), (1, 1)]),
        ({"padding": "same"}, [(0, 1), (1, 1)]),
        ({"padding": "same", "dilation": 3}, [(1, 2), (3, 3)]),
    ],
)
def test_conv2d_is_scipys_correlation(options, margins):
    x, weight, bias = (RANDOM.normal(size=shape) for shape in [(2, 3, 6, 7), (4, 3, 2, 3), 4])
    gap, (down, across) = options.get("dilation", 1), np.broadcast_to(options.get("stride", 1), 2)
    spread = np.zeros((4, 3, gap + 1, 2 * gap + 1))
    spread[..., ::gap, ::gap] = weight
    images = np.pad(x, [(0, 0), (0, 0), *margins])
    whole = np.array([[scipy.signal.correlate(i, k, "valid")[0] for k in spread] for i in images])
    expected = whole[..., ::down, ::across] + bias[:, None, None]
    assert_allclose(nn.conv2d(x, weight, bias, **options).data, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("pool", "row", "size", "padding", "expected", "gradient"),
    [
        (nn.max_pool2d, [-3, -1, -2], 2, 1, [-3, -1], [1, 1, 0]),
        (nn.max_pool2d, [1, 2, 9, 3, 4], 3, 0, [9, 9], [0, 0, 2, 0, 0]),
        (nn.max_pool2d, [4, 4, 1], 2, 0, [4], [0.5, 0.5, 0]),
        (nn.avg_pool2d, [2, 4, 6], 2, 1, [1, 5], [0.5, 0.5, 0.5]),
    ],
)
def test_pooling(pool, row, size, padding, expected, gradient):
    x, options = tg.Parameter([[[row]]]), {"stride": 2, "padding": (0, padding)}
    out = pool(x, (1, size), **options)
    out.sum().backward()
    assert (out.data.ravel().tolist(), x.grad.ravel().tolist()) == (expected, gradient)
    assert pool([[[row]]], (1, size), **options).data.ravel().tolist() == expected  # integers


IMAGES = np.ones((2, 1, 4, 4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Conv2d(1, 2, 3)(IMAGES[:, 0]), r"\(2, 4, 4\) and \(2, 1, 3, 3\).*x\[:, None\]"),
        (lambda: nn.Conv2d(3, 2, 3)(IMAGES), "channels come last"),
        (lambda: nn.Conv2d(1, 2, 3, dilation=2)(IMAGES), r"spans \(5, 5\).*size \(4, 4\)"),
        (lambda: nn.Conv2d(1, 2, 3, stride=0)(IMAGES), "stride is 0"),
        (lambda: nn.Conv2d(1, 2, 3, stride=2, padding="same")(IMAGES), "stride of 1"),
        (lambda: nn.Conv2d(1, 2, 3, padding=-1)(IMAGES), "padding is -1"),
        (lambda: nn.Conv1d(1, 2, (3, 3)), r"size is \(3, 3\)"),
        (lambda: nn.conv2d(IMAGES, IMAGES, [1, 2, 3]), r"bias takes shape \(2,\).*given \(3,\)"),
        (lambda: nn.MaxPool2d(2, padding=2)(IMAGES), "at most half"),
        (lambda: nn.AvgPool2d(2)(IMAGES[0]), r"given \(1, 4, 4\)"),
    ],
)
def test_a_bad_shape_or_option_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_first_weights_keep_the_size_of_a_signal():
    assert nn.Conv2d(8, 50, 5, "relu").weight.data.var() == pytest.approx(2 / 200, rel=0.1)


def test_memory_grows_in_proportion_to_the_batch():
    net = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), nn.MaxPool2d(2), nn.Conv2d(4, 4, 3))

    def peak(rows):
        x = tg.Parameter(np.ones((rows, 2, 12, 12)))
        tracemalloc.start()
        try:
            net(x).sum().backward()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 3 < peak(128) / peak(32) < 4.2


def test_a_small_net_tells_rows_from_columns_wherever_they_lie():
    y, X = np.arange(80) % 2, RANDOM.normal(0, 0.1, (80, 1, 6, 6))
    for image, upright, place in zip(X, y, RANDOM.integers(6, size=80), strict=True):
        (image[0].T if upright else image[0])[place] += 1
    tg.seed(0)
    model = nn.Sequential(nn.Conv2d(1, 4, 3, "relu", padding="same"), nn.MaxPool2d(6), nn.Flatten())
    history = tg.fit(nn.Sequential(model, nn.Linear(4, 2)), X[:40], y[:40], epochs=80)
    assert (history.predict(X[40:]).argmax(1) == y[40:]).all()
    assert history.predict(X[0]).shape == (1, 2)
    assert tg.diagnose(history).findings == []


def test_diagnose_counts_channels_and_looks_at_pixels():
    model = nn.Sequential(nn.Conv2d(1, 5, 2, "relu"), nn.Flatten(), nn.Neuron(45))
    images = RANDOM.random((8, 1, 4, 4))
    (found,) = tg.diagnose(nn.mse(model(255 * images), np.ones(8))).findings[-1:]
    assert found.kind == "unscaled_inputs"
    assert "(X - X.mean()) / X.std()" in found.advice  # the whole image, and not pixel by pixel
    model[0].bias.data = -100
    (found,) = tg.diagnose(nn.mse(model(images), np.ones(8))).findings
    assert "5 of 5 in layers.0" in found.what


def test_upsampling_repeats_each_pixel_and_adds_up_its_shares():
    x = tg.Parameter([[[[1, 2], [3, 4]]]])
    out = nn.upsample(x, (2, 3))
    assert out.data[0, 0].tolist() == np.kron([[1, 2], [3, 4]], np.ones((2, 3))).tolist()
    out.backward(np.arange(24).reshape(out.shape))
    assert x.grad.tolist() == [[[[24, 42], [96, 114]]]]
    assert nn.upsample([[[1, 2]]], 2).tolist() == [[[1, 1, 2, 2]]]


@pytest.mark.parametrize(
    ("shape", "factor", "message"),
    [((2, 2), 2, "rows, channels"), ((1, 1, 2, 2), 1.5, "factor is 1.5"), ((1, 1, 2), 0, "from 1")],
)
def test_bad_upsampling_is_refused(shape, factor, message):
    with pytest.raises(ValueError, match=message):
        nn.upsample(np.ones(shape), factor)
