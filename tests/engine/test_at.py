"""x.at[index].set and .add. test_every_op.py checks their gradients for every kind of index."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tinygrad_edu as tg
from tinygrad_edu.engine.ops import At


def test_only_the_last_of_a_repeated_index_is_set_and_all_are_added():
    def total(how):
        return lambda x, v: (getattr(x.at[[1, -2, 2]], how)(v) * np.array([1, 10, 100])).sum()

    value, (of_x, of_v) = tg.value_and_grad(total("set"), (0, 1))(np.ones(3), [np.nan, 5, 6])
    assert (value, of_x.tolist(), of_v.tolist()) == (651, [1, 0, 0], [0, 10, 100])
    value, (of_x, of_v) = tg.value_and_grad(total("add"), (0, 1))(np.ones(3), [4.0, 5, 6])
    assert (value, of_x.tolist(), of_v.tolist()) == (801, [1, 10, 100], [10, 10, 100])


@np.errstate(invalid="ignore")
def test_what_is_overwritten_has_no_effect():
    slope = tg.grad(lambda x: np.sqrt(x).at[:2].set(0).sum())([-1.0, 0, 4])
    assert slope.tolist() == [0, 0, 0.25]


def test_types():
    assert At(tg.Tensor(np.float32([1, 2])))[0].set(0.1).dtype == np.float32
    assert At(tg.Tensor([1, 2]))[0].set(0.5).tolist() == [0.5, 2]
    assert_array_equal(At([1, 2])[[0, 0]].add(3), np.int64([7, 2]), strict=True)
    assert_array_equal(At([True, True])[:1].set([False]), np.array([False, True]), strict=True)


@pytest.mark.parametrize("how", ["set", "add"])
def test_a_bad_index_or_value_is_refused(how):
    x = tg.Parameter(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"picks shape \(2,\).*has shape \(3,\)"):
        getattr(x.at[:, 0], how)([1, 2, 3])
    with pytest.raises(IndexError, match="out of bounds"):
        getattr(x.at[2], how)(0)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_compiled_code_follows_the_index_and_the_mask(backend):
    def f(x, i):
        y = x.at[i].set(x[:2] * 3).at[x < 0].set(0)
        return (y.at[1:].add(x[0]).at[x > 2].add(1) ** 2 % 7).sum()

    compiled = tg.jit(tg.value_and_grad(f), backend=backend)
    for x, i in [([1.0, -2, 3], [0, 2]), ([-1.0, 2, 4], [1, 1]), ([3.0, 2, -4], [-1, 2])]:
        x, i = np.array(x), np.array(i)
        y = x.copy()
        y[i] = x[:2] * 3
        y[x < 0] = 0
        y[1:] += x[0]
        value, slope = compiled(x, i)
        assert value == ((y + (x > 2)) ** 2 % 7).sum()
        assert_array_equal(slope, tg.grad(f)(x, i))
    assert compiled.traces <= 2


def test_it_is_drawn_and_explained():
    x, v = tg.Parameter([1.0, 2, 3], name="x"), tg.Parameter([4.0, 5], name="v")
    loss = (x.at[[0, 0]].set(v) ** 2).sum()
    assert "where" in tg.draw(loss).dot.source
    formula = tg.explain(loss, v).formula
    assert "where" in formula
