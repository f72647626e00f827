"""Accumulation, recorded values, depth and memory."""

import copy
import gc
import pickle
import threading
import traceback

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tinygrad_edu as tg
from tinygrad_edu.engine import ancestors, backpropagate
from tinygrad_edu.engine.details.values import free_in_turn


def test_repeated_backward_accumulates_in_leaves():
    x = tg.Value(2)
    y = (3 * x) * x
    assert x.grad is None
    y.backward()
    assert x.grad == 12
    y.backward()
    assert x.grad == 24
    x.grad = 0
    y.backward()
    assert x.grad == 12


def test_inner_nodes_hold_the_latest_pass():
    x = tg.Value(2)
    h = x * x
    (3 * h).backward()
    assert (x.grad, h.grad) == (12, 3)
    (5 * h).backward()
    assert (x.grad, h.grad) == (32, 5)


def test_shared_subexpressions_are_visited_once():
    x = y = tg.Value(1)
    for _ in range(50):
        y = y + y
    y.backward()
    assert x.grad == 2**50


def test_repeated_index():
    x = tg.Parameter([1, 2, 3])
    x[[1, 1, 1, 2]].sum().backward()
    assert_array_equal(x.grad, [0, 3, 1])


def test_broadcasting_is_undone():
    x = tg.Parameter(np.ones((2, 1)))
    (x * [[1, 2, 3]]).sum().backward()
    assert x.grad.tolist() == [[6], [6]]


def test_leaves_do_not_share_a_gradient_array():
    a, b = tg.Parameter([1, 2]), tg.Parameter([3, 4])
    seed = np.ones(2)
    (a + b).backward(seed)
    a.grad *= 5
    assert b.grad.tolist() == seed.tolist() == [1, 1]


def test_a_walk_reports_each_edge():
    x = tg.Value(3)
    square = x * x
    steps = []
    backpropagate(2 * square, np.float64(1), report=steps.append)
    assert [(s.position, s.upstream, s.contribution) for s in steps] == [
        (1, 1, 2),
        (0, 2, 6),
        (1, 2, 6),
    ]
    assert steps[0].source is square
    assert x.grad is None


def test_untracked_ops_and_indices_are_recorded():
    x, rows = tg.Tensor([1.0, -2.0]), tg.Tensor([1, 1])
    y = tg.where(x > 0, x, 0)[rows]
    assert not y.requires_grad
    assert [node.op.name for node in ancestors(y) if node.op] == ["greater", "where", "index"]
    assert y.inputs[1] is rows


def test_nodes_know_their_module_and_whether_a_backward_pass_made_them():
    net = tg.nn.MLP([2, 3, 1])
    loss = net([[1, 2]]).sum()
    first_product = next(node for node in ancestors(loss) if node.op is tg.ops.matmul)
    assert first_product.context.modules == (net, net[0])
    assert not loss.context.backward
    assert tg.gradients(loss, [net[0].weight])[0].context.backward


def change_by_assignment(x, _):
    x.data = [10, 10]


def change_in_place(x, _):
    x.data -= 7


def change_an_element(x, _):
    x.data[0] = 10


def change_through_an_earlier_view(_, view):
    view[:] = 10


@pytest.mark.parametrize(
    "change",
    [change_by_assignment, change_in_place, change_an_element, change_through_an_earlier_view],
)
def test_changing_data_alters_later_ops_and_no_recorded_value(change):
    x = tg.Parameter([3, 4])
    view = x.data[:1] if change is change_through_an_earlier_view else None
    y = (x.reshape(2) * x).sum()
    change(x, view)
    y.backward()
    assert x.grad.tolist() == [6, 8]
    first = tg.gradients(y, [x])[0]
    assert first.data.tolist() == [6, 8]
    assert tg.gradients(first.sum(), [x])[0].data.tolist() == [2, 2]
    assert (x + 0).data[0] in (10, -4)


def test_changing_a_scalar_or_a_result_alters_no_recorded_value():
    x = tg.Value(3)
    y = x * x
    x.data = 10
    y.backward()
    assert x.grad == 6
    w = tg.Parameter([0.0])
    e = w.exp()
    e.data[0] = 99
    e.backward()
    assert w.grad == 1


def test_outside_arrays_are_copied_on_entry():
    w, d, rows, shape = tg.Parameter([1, 1]), np.array([2.0, 3.0]), np.array([0, 1]), [2]
    y = (w * d)[rows].reshape(shape).sum()
    d[:], rows[:], shape[0] = 50, 0, 7
    y.backward()
    assert w.grad.tolist() == [2, 3]


def test_looking_at_data_does_not_make_every_op_copy_it():
    x = tg.Tensor(np.arange(5.0))
    x.data.sum()
    assert (x + 1).input_values[0] is (x + 2).input_values[0]


def test_data_that_is_kept_stays_the_tensors_value_across_ops():
    x = tg.Parameter([1, 2])
    kept, part = x.data, x.data.reshape(2, 1)[1]
    first = x + 0
    kept -= 1
    assert x.data is kept
    del kept
    second = x + 0
    part *= 5
    assert [y.tolist() for y in (first, second, x)] == [[1, 2], [0, 1], [0, 5]]


def stepped(x):
    x.sum().backward()
    tg.optim.SGD([x], 0.1).step()
    return x


def after_a_loan(x):
    x.data[0] = 3
    return x


@pytest.mark.parametrize(
    "way",
    [
        lambda x: x.value,
        lambda x: x.value[:1],
        lambda x: x.exp().value,
        lambda x: x.exp().output,
        lambda x: x.reshape(2, 1).output,
        lambda x: (x * [1, 2]).input_values[1],
        lambda x: (x > 0).output,
        lambda x: np.array(x.detach(), copy=False),
        lambda x: stepped(x).value,
        lambda x: after_a_loan(x).value,
        lambda x: (x.data, (x * x).input_values[0])[1],
        lambda x: copy.deepcopy(x).value,
        lambda x: pickle.loads(pickle.dumps(x.exp())).output,
        lambda x: copy.deepcopy((x.exp(), stepped(x)))[0].input_values[0],
    ],
)
def test_a_recorded_array_cannot_be_written_to(way):
    array = way(tg.Parameter([3, 4]))
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 50


def test_a_users_op_can_change_no_record():
    x, scratch, scale = tg.Parameter([3, 4]), np.zeros(2), np.array([2.0, 2.0])
    scaled = tg.Op(
        "scaled", lambda x, by: np.multiply(x, by, out=scratch), lambda g, out, x, by: g * by
    )
    loss = (scaled(x, by=scale) ** 2).sum()
    scratch[:] = scale[:] = 50
    loss.backward()
    assert x.grad.tolist() == [24, 32]
    with pytest.raises(ValueError, match="read-only"):
        tg.Op("in_place", lambda x: np.negative(x, out=x), None)(x)


def test_arrays_that_the_user_owns_stay_writable():
    given = np.ones(2)
    results = [tg.exp(given), tg.grad(tg.sum)(given), np.array(tg.Tensor(given))]
    x = tg.Parameter(given)
    x.data = given
    x.backward(given)
    assert all(array.flags.writeable for array in [given, x.data, x.grad, *results])


def chain(length):
    x = y = tg.Value(1)
    for _ in range(length):
        y = y + x
    return x, y


def test_a_deep_graph_goes_backward_and_is_freed():
    x, y = chain(200_000)
    y.backward()
    assert x.grad == 200_001
    del y


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_deep_graph_can_be_copied(clone):
    x, middle = chain(5_000)
    x2, middle2, y2 = clone((x, middle, tg.relu(middle * 2)))
    y2.backward()
    assert (type(x2), x2.grad, middle2.grad, x.grad) == (tg.Value, 10_002, 2, None)


def test_a_shallow_copy_has_its_own_value_and_gradient():
    w = tg.Parameter([1, 2], name="w")
    w.sum().backward()
    twin = copy.copy(w)
    twin.data[0] = twin.grad[0] = 9
    assert (w.data[0], w.grad[0], twin.name) == (1, 1, "w")


def test_passes_leave_nothing_for_the_collector():
    net, x = tg.nn.MLP([2, 4, 1]), tg.Tensor(np.ones((3, 2)))

    def one_pass():
        p = tg.sigmoid(net(x))
        loss = tg.nn.binary_cross_entropy(p, [0, 1, 1]) + tg.where(p > 0.5, p, 0).sum()
        loss.backward()
        tg.gradients(loss, net.parameters())
        tg.grad(lambda v: (v * v).sum())([1.0, 2.0])

    one_pass()
    gc.collect()
    gc.disable()
    try:
        for _ in range(20):
            one_pass()
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_no_grad_as_block_and_decorator():
    x = tg.Value(2)
    with pytest.raises(KeyError), tg.no_grad():
        assert (x * x).op is None
        raise KeyError
    double = tg.no_grad()(lambda x: 2 * x)
    assert not double(x).requires_grad
    assert not double(x).requires_grad
    assert (x * x).requires_grad


def test_no_grad_belongs_to_its_thread():
    x, inside, done = tg.Value(2), threading.Event(), threading.Event()

    def other():
        with tg.no_grad():
            inside.set()
            done.wait()

    thread = threading.Thread(target=other)
    thread.start()
    inside.wait()
    tracked = (x * x).requires_grad
    done.set()
    thread.join()
    assert tracked


def test_detach_stops_the_gradient_and_drops_the_graph():
    x = tg.Value(3)
    constant = (x * 2).detach()
    (constant * x).backward()
    assert (x.grad, constant.inputs) == (6, ())


def test_a_loop_over_rows_mixes_with_other_uses():
    data = np.arange(120.0).reshape(40, 3) / 100
    x = tg.Parameter(data)
    h, before = 2 * x, x.sum()
    rows = [(row**2).sum() for row in h] + [x[[i, i], 0].sum() for i in range(40)]
    (before + sum(rows) + h.mean()).backward()
    np.testing.assert_allclose(h.grad, 4 * data + 1 / 120)
    np.testing.assert_allclose(x.grad, 8 * data + 1 + 2 / 120 + [2, 0, 0])


@pytest.mark.parametrize("as_graph", [False, True])
@pytest.mark.parametrize("order", [range(500), range(499, -1, -1), [*range(250)] * 2])
def test_a_loop_over_rows_makes_no_whole_array_for_each_row(order, as_graph, monkeypatch):
    x, made, zeros = tg.Parameter(np.ones((500, 4))), [], np.zeros
    total = sum(i * x[i].sum() for i in order)
    monkeypatch.setattr(np, "zeros", lambda shape, *rest: made.append(shape) or zeros(shape, *rest))
    found = tg.gradients(total, [x])[0].data if as_graph else total.backward() or x.grad
    assert sum(map(np.prod, made)) <= x.size
    assert found.tolist() == [[i * order.count(i)] * 4 for i in range(500)]


def test_a_loop_over_saturated_sigmoids_stays_exact():
    z = tg.Parameter(np.full(20, 40.0))
    sum(tg.nn.binary_cross_entropy(p, 0) for p in tg.sigmoid(z)).backward()
    assert z.grad.tolist() == [1] * 20


def test_freeing_in_turn_frees_a_whole_chain_without_nesting(monkeypatch):
    """A browser's Python frees tensors in this way."""
    depths = []

    def watched(node):
        depths.append(len(traceback.extract_stack()))
        free_in_turn(node)

    gc.collect()
    monkeypatch.setattr(tg.Tensor, "__del__", watched, raising=False)
    x, y = chain(300)
    kept = y.inputs[0]
    del y
    kept.backward()
    assert (len(depths), x.grad) == (1, 300)
    del kept
    assert len(depths) == 300
    assert max(depths) - min(depths) <= 2
