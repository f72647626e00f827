# %% [markdown]
# # 7. Backprop through a hidden layer, by hand
#
# You understand backprop once you can do it on paper. Here is about the smallest net with a hidden
# layer: one input, two ReLUs and one output, with no biases. This lesson needs no data.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, no_autodiff


def tiny_net(target, **numbers):
    x, w1, w2, u1, u2 = (tg.Value(numbers[n], name=n) for n in ["x", "w1", "w2", "u1", "u2"])
    h1 = tg.relu((w1 * x).named("z1")).named("h1")
    h2 = tg.relu((w2 * x).named("z2")).named("h2")
    pred = (u1 * h1 + u2 * h2).named("pred")
    return ((pred - target) ** 2).named("L")


loss = tiny_net(x=2, w1=1.5, w2=-1, u1=2, u2=5, target=1)
tg.draw(loss, "07_worked.svg", direction="down")

# %% [markdown]
# Go forward first: `z1 = 3` and `z2 = -2`, so `h1 = 3`, `h2 = 0` and `pred = 6`. Then go back. Each
# gradient is **the gradient that arrives, times the local slope**. `tg.mark` checks every line.

# %%
working = {
    "pred": 2 * (6 - 1),  # the slope of the square is twice the error
    "u1": 10 * 3,  # in a product, the slope for one factor is the other factor
    "u2": 10 * 0,
    "h1": 10 * 2,
    "h2": 10 * 5,
    "z1": 20 * 1,  # this ReLU is on, so its slope is 1
    "z2": 50 * 0,  # this one is off, so nothing gets through
    "w1": 20 * 2,
    "w2": 0 * 2,
    "x": 20 * 1.5 + 0 * -1,  # x is used twice, so it gets two shares
}
print(tg.mark(loss, working))

# %% [markdown]
# One slip spoils every line after it. `tg.mark` finds the first, says what it looks like, and gives
# credit for the lines that follow from it.

# %%
print(tg.mark(loss, {"pred": 10, "h1": 2, "z1": 2, "w1": 4}))

# %% [markdown]
# With whole layers and many rows, the steps are the same, but they are matrix products. For `Z = X
# @ W`, there are two rules. If you forget them, the shapes remind you: a gradient has the shape of
# the thing that it belongs to.
#
#     gradient of W = X.T @ (gradient of Z)
#     gradient of X = (gradient of Z) @ W.T
#
# A bias is used once for each row, so its gradient is the sum over the rows.
#
# ## Exercises
#
# **7a.** Here is the same net with other numbers. Go forward and then back on paper, and fill in
# the gradients.

# %%
your_loss = tiny_net(x=3, w1=2, w2=0.5, u1=-1, u2=2, target=-0.5)
tg.draw(your_loss, "07_blank.svg", direction="down", show="blank")

# %% Answer 7a
by_hand = {
    "pred": ...,
    "u1": ...,
    "u2": ...,
    "h1": ...,
    "h2": ...,
    "w1": ...,
    "w2": ...,
    "x": ...,
}

# %%
with exercise("7a", by_hand):
    names = ["pred", "u1", "u2", "h1", "h2", "w1", "w2", "x"]
    with no_autodiff():
        working = dict.fromkeys(names) | by_hand
    marks = tg.mark(your_loss, working)
    expect(marks.passed, f"\n{marks}")

# %% [markdown]
# **7b.** Now do it for whole layers, in NumPy. The forward pass is written for you. Return a dict
# with the gradient of each of `pred`, `U`, `H`, `Z`, `W` and `b`. The slope of tanh is `1 - H**2`.


# %% Answer 7b
def backward(X, W, b, U, y):
    Z = X @ W + b
    H = np.tanh(Z)
    pred = H @ U
    # The loss is np.mean((pred - y) ** 2).
    raise NotImplementedError


# %%
with exercise("7b"):
    rng = np.random.default_rng(0)
    X, W, b, U, y = (rng.normal(size=shape) for shape in [(5, 2), (2, 3), 3, (3, 1), (5, 1)])
    with no_autodiff():
        yours = backward(X, W, b, U, y)
    expect(isinstance(yours, dict), 'Return a dict, such as {"pred": ..., "U": ...}.')

    Z = (X @ tg.Parameter(W, name="W") + tg.Parameter(b, name="b")).named("Z")
    pred = (tg.tanh(Z).named("H") @ tg.Parameter(U, name="U")).named("pred")
    marks = tg.mark(
        ((pred - y) ** 2).mean(), dict.fromkeys(["pred", "U", "H", "Z", "W", "b"]) | yours
    )
    expect(marks.passed, f"\n{marks}")
