"""State that a module keeps and does not learn."""

import copy
import threading

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import nn


class Centred(nn.Module):
    def __init__(self):
        self.weight = tg.Parameter(1.0)
        self.mean = nn.Buffer(0.0)
        self.calls = nn.Buffer(0)

    def forward(self, x):
        self.mean = 0.9 * self.mean + 0.1 * (self.weight * x).mean()
        self.calls += 1
        return self.weight * x - self.mean


X = np.array([1.0, 3.0])


def test_an_update_keeps_a_buffer_and_no_graph():
    model = Centred()
    for _ in range(3):
        out = model(X)
    assert model.mean.item() == pytest.approx(2 * (1 - 0.9**3))
    assert type(model.mean) is nn.Buffer
    assert (model.mean.inputs, model.mean.requires_grad) == ((), False)
    assert (model.calls.item(), model.calls.dtype.kind) == (3, "i")
    out.sum().backward()
    assert model.weight.grad == 4
    assert model.parameters() == [model.weight]


def test_the_old_buffer_keeps_its_value():
    model = Centred()
    before = model.calls
    with tg.no_grad():
        model(X)
    assert (before.item(), model.calls.item()) == (0, 1)


def test_buffers_are_saved_and_copied(tmp_path):
    model, fresh = nn.Sequential(Centred()), nn.Sequential(Centred())
    model(X)
    tg.save(model.state_dict(), tmp_path / "m")
    fresh.load_state_dict(tg.load(tmp_path / "m"))
    expected = {"layers.0.weight": 1, "layers.0.mean": 0.2, "layers.0.calls": 1}
    assert fresh.state_dict() == copy.deepcopy(model).state_dict() == expected
    with pytest.raises(ValueError, match=r"'layers\.0\.mean' is missing"):
        fresh.load_state_dict({"layers.0.weight": 1.0, "layers.0.calls": 0})


def test_a_buffer_keeps_its_shape_and_type():
    model = Centred()
    model.total = nn.Buffer(np.ones(2, np.float32))
    model.total = 0
    assert (model.total.data.tolist(), model.total.dtype) == ([0, 0], np.float32)
    with pytest.raises(ValueError, match=r"'total' has shape \(2,\).*\(3,\)"):
        model.total = np.ones(3)
    with pytest.raises(TypeError, match=r"'calls'.*Buffer\(0.0\)"):
        model.calls = 0.5


def test_a_buffer_in_a_list_is_refused():
    model = Centred()
    model.means = [nn.Buffer(0.0)]
    with pytest.raises(TypeError, match=r"'means\.0'.*attribute"):
        model.state_dict()


def test_a_buffer_may_start_as_a_class_attribute():
    class Counter(nn.Module):
        count = nn.Buffer(0)

        def forward(self):
            self.count += 1

    first, second = Counter(), Counter()
    first()
    with nn.probing():
        second()
    assert (first.state_dict(), second.state_dict()) == ({"count": 1}, {"count": 0})


def test_probing_leaves_no_trace_even_on_a_module_hidden_in_a_function():
    hidden, dropout = Centred(), nn.Dropout()
    tg.seed(0)
    expected = dropout(np.ones(20)).data
    tg.seed(0)
    with pytest.raises(KeyError), nn.probing():
        assert dropout(hidden(X)).data.tolist() == [0.8, 2.8]
        hidden.mean.data = 5.0
        nn.Linear(2, 2)
        raise KeyError
    assert hidden.state_dict() == {"weight": 1, "mean": 0, "calls": 0}
    assert dropout(np.ones(20)).data.tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore::tinygrad_edu.NotCompiledWarning")
@pytest.mark.parametrize(
    "read", [lambda m: m.state_dict()["weight"], lambda m: nn.Buffer(m.weight)]
)
def test_a_compiled_function_follows_what_it_reads_from_a_module(read):
    model = Centred()
    scaled = tg.jit(lambda x: x * read(model))
    for weight in (1, 1, 1, 5, 7):
        model.weight.data = weight
        assert scaled(tg.Tensor(2.0)).item() == 2 * weight


def test_probing_does_not_rewind_what_another_thread_draws():
    def draw():
        drawn.append(nn.Neuron(1).weight.item())

    drawn = []
    with nn.probing():
        other = threading.Thread(target=draw)
        other.start()
        other.join()
    draw()
    assert drawn[0] != drawn[1]
