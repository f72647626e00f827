import numpy as np
import pytest
import scipy.special
import sklearn.metrics
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import nn


def test_values_match_outside_references():
    p, y = np.array([0.1, 0.6, 0.95]), np.array([0, 1, 0])
    assert nn.mse(p, y).item() == pytest.approx(sklearn.metrics.mean_squared_error(y, p))
    assert nn.mae(p, y).item() == pytest.approx(sklearn.metrics.mean_absolute_error(y, p))
    assert nn.huber(p, y, delta=0.5).item() == pytest.approx(scipy.special.huber(0.5, p - y).mean())
    expected = pytest.approx(sklearn.metrics.log_loss(y, p))
    z = scipy.special.logit(p)
    assert nn.binary_cross_entropy(p, y).item() == expected
    assert nn.binary_cross_entropy_with_logits(z, y).item() == expected
    assert nn.cross_entropy(np.stack([0 * z, z], axis=1), y).item() == expected


def test_a_trailing_axis_of_one_is_matched():
    assert nn.mse([[1], [2], [3]], [1, 2, 3]).item() == 0
    assert nn.mse([1, 2, 3], [[1], [2], [3]]).item() == 0
    assert nn.cross_entropy([[0, 0]], [[1]]).item() == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    "loss", [nn.mse, nn.mae, nn.huber, nn.binary_cross_entropy, nn.binary_cross_entropy_with_logits]
)
def test_other_shapes_are_refused_and_float32_is_kept(loss):
    with pytest.raises(ValueError, match=r"\(1, 3\).*\(3,\)"):
        loss([[1, 0, 1]], [1, 0, 1])
    with pytest.raises(ValueError, match="at least one row"):
        loss([], [])
    assert loss(tg.Parameter(np.float32([0.5, 0.2])), [0.0, 1.0]).dtype == np.float32


def test_unsigned_integers_do_not_wrap_round():
    assert nn.mse(np.uint8([0]), np.uint8([20])).item() == 400


@pytest.mark.parametrize(
    "reshape",
    [
        lambda p: p,
        lambda p: p.reshape(1, 1).T[0],
        lambda p: tg.stack([p, p]),
        lambda p: tg.concatenate([p[None], p[None]])[[0, 1, 1]],
        lambda p: p.astype(np.float64),
    ],
)
@pytest.mark.parametrize(("z", "y"), [(40, 0), (5000, 0), (-5000, 1)])
def test_a_saturated_sigmoid_is_exact(z, y, reshape):
    def loss(z):
        p = reshape(tg.sigmoid(z))
        return nn.binary_cross_entropy(p, np.full(p.shape, y))

    assert tg.value_and_grad(loss)(z) == pytest.approx((abs(z), np.sign(z)))
    assert tg.hessian(loss)(z) == pytest.approx(0)
    with tg.no_grad():
        assert loss(tg.Value(z)).item() == abs(z)


@pytest.mark.parametrize(("y", "slope"), [(0, 0.5), (1, -0.5)])
def test_logit_zero(y, slope):
    for loss in (
        lambda z: nn.binary_cross_entropy(tg.sigmoid(z), y),
        lambda z: nn.binary_cross_entropy_with_logits(z, y),
    ):
        assert tg.value_and_grad(loss)(0) == pytest.approx((np.log(2), slope))
        assert tg.hessian(loss)(0) == 0.25


def test_the_sigmoid_has_its_own_gradient_and_its_other_uses_count():
    def loss(z):
        p = tg.sigmoid(z)
        before, flat = (p**2).sum(), p.ravel()
        twice = nn.binary_cross_entropy(flat, [0, 1]) + nn.binary_cross_entropy(p, [[1, 1]])
        return before + twice + tg.sin(flat).sum()

    assert tg.gradcheck(loss, [[0.3, -1.2]])
    assert tg.gradcheck(tg.grad(loss), [[0.3, -1.2]])
    p = tg.sigmoid(tg.Value(np.log(3)))
    nn.binary_cross_entropy(p, 0).backward()
    assert p.grad == pytest.approx(1 / (1 - 0.75))


def test_the_remembered_logit_is_never_stale():
    z = tg.Value(0)
    p = tg.sigmoid(z)
    z.data = 9
    assert nn.binary_cross_entropy(p, 1).item() == pytest.approx(np.log(2))
    assert not nn.binary_cross_entropy(p.detach(), 1).requires_grad
    p.data = 0.25
    assert nn.binary_cross_entropy(p, 1).item() == pytest.approx(np.log(4))


def test_certain_and_right_costs_nothing():
    value, slope = tg.value_and_grad(nn.binary_cross_entropy)([0, 1], [0, 1])
    assert value == 0
    assert_allclose(slope, [0.5, -0.5])


@pytest.mark.parametrize("label", [3, -1, 0.5, np.nan])
def test_a_bad_label_is_named(label):
    with pytest.raises(ValueError, match=f"label {label} .*from 0 to 2"):
        nn.cross_entropy(np.zeros((2, 3)), [0, label])


@pytest.mark.parametrize("options", [{}, {"ignore_index": -1}, {"reduction": "sum"}])
def test_cross_entropy_needs_a_row(options):
    with pytest.raises(ValueError, match="at least one row"):
        nn.cross_entropy(np.zeros((0, 3)), [], **options)


def test_probabilities_and_targets_must_be_in_range():
    with pytest.raises(ValueError, match=r"found 2\.5.*with_logits"):
        nn.binary_cross_entropy([2.5], [1])
    with pytest.raises(ValueError, match="targets from 0 to 1, but found -1"):
        nn.binary_cross_entropy_with_logits([2.5], [-1])


@pytest.mark.parametrize(
    ("loss", "prediction", "each"),
    [
        (nn.mse, [3, 0], [9, 1]),
        (nn.mae, [3, 0], [3, 1]),
        (nn.huber, [3, 0], [2.5, 0.5]),
        (nn.binary_cross_entropy, [0.5, 0.25], np.log([2, 4])),
        (nn.binary_cross_entropy_with_logits, [0, -np.log(3)], np.log([2, 4])),
        (nn.cross_entropy, np.log([[1, 1], [3, 1]]), np.log([2, 4])),
    ],
)
def test_reductions(loss, prediction, each):
    assert_allclose(loss(prediction, [0, 1], reduction="none").data, each)
    assert_allclose(loss(prediction, [0, 1], reduction="sum").data, sum(each))
    with pytest.raises(ValueError, match="not 'average'"):
        loss(prediction, [0, 1], reduction="average")


def test_ignored_rows_have_no_loss_no_gradient_and_no_share_of_the_mean():
    z = tg.Parameter(np.log([[1, 3], [5, 1]], dtype=np.float32))
    loss = nn.cross_entropy(z, [0, -100], ignore_index=-100)
    loss.backward()
    assert (loss.item(), loss.dtype) == (pytest.approx(np.log(4)), np.float32)
    assert_allclose(z.grad, [[-0.75, 0.75], [0, 0]], rtol=1e-6)
    assert nn.cross_entropy(z, [1, 1], ignore_index=1).item() == 0
    with pytest.raises(ValueError, match="label -1 "):
        nn.cross_entropy(z, [0, -1], ignore_index=-100)


@pytest.mark.parametrize("padding", [-np.inf, np.inf, np.nan])
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_an_ignored_row_may_hold_anything(padding, reduction):
    def loss(z):
        return nn.cross_entropy(z, [0, -100], ignore_index=-100, reduction=reduction).sum()

    for function in (tg.value_and_grad(loss), tg.jit(tg.value_and_grad(loss))):
        value, slope = function(np.array([[0, np.log(3)], [padding, padding]]))
        assert_allclose(value, np.log(4))
        assert_allclose(slope, [[-0.75, 0.75], [0, 0]])


def test_probabilities_as_targets():
    z = [[0, np.log(3), -np.inf]]
    value, slope = tg.value_and_grad(nn.cross_entropy)(z, np.array([[0.5, 0.5, 0]]))
    assert value == pytest.approx(-np.log([0.25, 0.75]).mean())
    assert_allclose(slope, [[-0.25, 0.25, 0]])
    for target, message in ([[1, 1, 0]], "adds up to 2"), ([[2, -1, 0]], "target is -1"):
        with pytest.raises(ValueError, match=message):
            nn.cross_entropy(z, target)
