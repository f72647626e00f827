"""One test factory: each op's value, first and second derivatives, and float32."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from op_cases import CASES, COMBINATIONS

import tinygrad_edu as tg
from tinygrad_edu import ops


def finite_differences(f, args, h=1e-6):
    slopes = [np.zeros(x.shape) for x in args]
    for position, x in enumerate(args):
        for index in np.ndindex(x.shape):
            nudge = np.zeros(x.shape)
            nudge[index] = h
            above, below = (
                f([*args[:position], np.asarray(x + d), *args[position + 1 :]])
                for d in (nudge, -nudge)
            )
            slopes[position][index] = (above - below) / (2 * h)
    return slopes


def tracked(args, dtype=np.float64):
    return [tg.Parameter(x.astype(dtype)) for x in args]


def test_every_op_has_a_case():
    assert set(CASES) == set(ops.BUILT_IN)


@pytest.mark.parametrize("name", [*ops.BUILT_IN, *COMBINATIONS])
@given(data=st.data())
def test_op(name, data):
    call = data.draw((CASES | COMBINATIONS)[name])
    inputs = tracked(call.args)
    out = call.function(*inputs)
    expected = call.reference(*call.args)
    assert out.shape == np.shape(expected)
    assert_allclose(out.data, expected, rtol=1e-10, atol=1e-12)
    assert_allclose(call.function(*call.args), expected, rtol=1e-10, atol=1e-12)
    if name in COMBINATIONS:
        assert out.requires_grad == (name != "round")
    else:
        assert out.requires_grad == ops.BUILT_IN[name].differentiable
        assert out.op is ops.BUILT_IN[name] or name == "detach"
        if ops.BUILT_IN[name].elementwise:  # which it may have from its family
            assert out.shape == np.broadcast_shapes(*map(np.shape, out.input_values))
    if not out.requires_grad:
        return

    # Through a sine, so that the upstream gradient differs by element and depends on the inputs.
    phases = np.arange(out.size).reshape(out.shape)

    def loss(function, args):
        return np.sin(function(*args) + phases).sum()

    loss(call.function, inputs).backward()
    as_graphs = tg.gradients(loss(call.function, inputs), inputs)
    measured = finite_differences(lambda args: loss(call.reference, args), call.args)
    for x, graph, slope in zip(inputs, as_graphs, measured, strict=True):
        assert x.grad.shape == graph.shape == x.shape
        assert_allclose(x.grad, slope, rtol=1e-5, atol=1e-6)
        assert_allclose(graph.data, x.grad, rtol=1e-12, atol=1e-14)

    def blend_of_slopes(xs):
        slopes = tg.gradients(loss(call.function, xs), xs)
        return sum((g * np.cos(np.arange(g.size)).reshape(g.shape)).sum() for g in slopes)

    measured = finite_differences(lambda args: blend_of_slopes(tracked(args)).item(), call.args)
    for second, slope in zip(tg.gradients(blend_of_slopes(inputs), inputs), measured, strict=True):
        assert_allclose(second.data, slope, rtol=1e-5, atol=1e-5)

    narrow = tracked(call.args, np.float32)
    narrow_out = call.function(*narrow)
    assert narrow_out.dtype == np.float32
    narrow_out.backward(np.cos(out.data + phases))
    for x32, x in zip(narrow, inputs, strict=True):
        assert x32.grad.dtype == np.float32
        assert_allclose(x32.grad, x.grad, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "shapes", [((), (3,)), ((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 4)), ((2, 2, 3), (2, 3, 4))]
)
def test_dot_follows_numpy(shapes):
    a, b = (np.random.default_rng(0).normal(size=shape) for shape in shapes)
    expected = np.tensordot(a, b, (-1, -2)) if b.ndim > 2 else np.dot(a, b)
    assert_allclose(np.dot(tg.Parameter(a), b).data, expected)
    assert tg.gradcheck(tg.dot, a, b)
