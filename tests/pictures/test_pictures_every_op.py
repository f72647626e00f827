"""Every built-in op can be drawn, and the axes that it is said to work along in step are so."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_cases import CASES

import tinygrad_edu as tg
from tinygrad_edu.engine import ancestors
from tinygrad_edu.symbolic.axis_labels import axis_labels


def result_of(call, make):
    args = [make(x) if np.asarray(x).dtype.kind == "f" else x for x in call.args]
    return call.function(*(x if isinstance(x, tg.Tensor) else tg.Tensor(x) for x in args))


@pytest.mark.filterwarnings("ignore::tinygrad_edu.BroadcastWarning")
@pytest.mark.parametrize("name", CASES)
@settings(max_examples=8)
@given(data=st.data())
@pytest.mark.slow
def test_each_edge_with_a_gradient_has_a_label(name, data):
    call, scale = data.draw(CASES[name]), tg.Value(1)
    loss = result_of(call, lambda x: tg.Tensor(x) * scale).sum()
    has_rows = all(x.size for x in ancestors(loss)) and any(np.ndim(x) for x in call.args)
    for row in [None, 0] if has_rows else [None]:
        edges = tg.draw(loss, row=row).scene.edges
        assert all(bool(edge.lines) == bool(edge.steps) for edge in edges)


@pytest.mark.filterwarnings("ignore::tinygrad_edu.BroadcastWarning")
@pytest.mark.parametrize("name", CASES)
@settings(max_examples=8)
@given(data=st.data())
def test_a_gradient_stays_in_its_place_along_linked_axes(name, data):
    node = result_of(data.draw(CASES[name]), tg.Parameter)
    if node.op is None:
        return
    of_inputs, of_output = axis_labels(node)
    assert [len(labels) for labels in of_inputs] == [np.ndim(x) for x in node.input_values]
    assert len(of_output) == node.ndim
    source = node.inputs[0]
    if not (node.requires_grad and node.size and getattr(source, "requires_grad", False)):
        return
    for axis, label in enumerate(of_inputs[0]):
        if label in list(of_output):
            along = list(of_output).index(label)
            seed = np.zeros(node.shape)
            np.moveaxis(seed, along, 0)[0] = np.random.default_rng(0).random(
                seed.take(0, along).shape
            )
            source.grad = None
            node.backward(seed)
            if source.grad is not None:
                assert not np.moveaxis(source.grad, axis, 0)[1:].any()
