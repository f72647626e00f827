import platform
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import optim


# The expected values are from the optimisers of the same names in PyTorch 2.13.
@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        (optim.SGD, {"lr": 0.1}, [0.40955425336106027, -1.9352839202207257]),
        (optim.SGD, {"lr": 0.1, "momentum": 0.9}, [-0.39085557134286647, -1.822224196844496]),
        (optim.RMSprop, {"lr": 0.1}, [3.4029399889580204e-09, 0.0001491904998609577]),
        (optim.Adam, {"lr": 0.1}, [0.503049726619494, -1.5354848968662944]),
        (optim.AdamW, {"lr": 0.1, "weight_decay": 0.2}, [0.4277887827260425, -1.3658654167221693]),
    ],
)
def test_five_steps_match_pytorch(kind, options, expected):
    p = tg.Parameter([1, -2])
    optimizer = kind([p, p], **options)
    for _ in range(5):
        optimizer.zero_grad()
        (tg.sin(p) * p).sum().backward()
        optimizer.step()
    assert_allclose(p.data, expected, rtol=1e-12)


@pytest.mark.parametrize(("limit", "moved"), [(1, [-0.6, -0.8]), (10, [-3, -4])])
def test_clipping_scales_all_gradients_together(limit, moved):
    a, b = tg.Parameter(0), tg.Parameter(0)
    (3 * a + 4 * b).backward()
    optim.SGD([a, b], 1, clip_norm=limit).step()
    assert_allclose([a.data, b.data], moved)


def test_the_rate_follows_a_schedule():
    p, unused = tg.Parameter(0), tg.Parameter(7)
    optimizer, path = optim.SGD([p, unused], optim.cosine_decay(2, steps=2)), []
    for _ in range(4):
        p.grad = 1
        optimizer.step()
        path.append(p.item())
    assert_allclose(path, [-2, -3, -3, -3])
    assert unused.item() == 7


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: optim.SGD([], 1), "nothing to learn"),
        (lambda: optim.SGD(tg.nn.Neuron(1), 1), r"parameters\(\)"),
        (lambda: optim.SGD([tg.Parameter(1) * 2], 1), "result of an op"),
        (lambda: optim.SGD([tg.Parameter(1)], np.nan), "learning rate"),
        (lambda: optim.SGD([tg.Parameter(1)], 1, momentum=1), "momentum"),
        (lambda: optim.SGD([tg.Parameter(1)], 1).step(), r"backward\(\)"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        mistake()


@pytest.mark.parametrize("kind", [optim.SGD, optim.RMSprop, optim.Adam])
def test_weight_decay_is_a_penalty_on_the_squares(kind):
    def run(decay, penalty):
        p = tg.Parameter([1, -2])
        optimizer = kind([p], 0.1, weight_decay=decay)
        for _ in range(5):
            optimizer.zero_grad()
            (tg.sin(p) + penalty / 2 * p**2).sum().backward()
            optimizer.step()
        return p.data

    assert_allclose(run(0.7, 0), run(0, 0.7))
    with pytest.raises(ValueError, match="weight_decay must be 0 or more"):
        run(-1, 0)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about that library's malloc")
def test_a_step_reuses_the_memory_of_the_step_before():
    program = """
import resource, numpy as np, tinygrad_edu as tg
w = tg.Parameter(np.ones(100_000))
optimizer = tg.optim.SGD([w], 0.1)
for _ in range(4):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    optimizer.zero_grad()
    tg.tanh(tg.tanh(2 * w) + w).sum().backward()
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    pages_fetched = int(subprocess.check_output([sys.executable, "-c", program]))
    assert pages_fetched < 100  # each of its arrays has 200
