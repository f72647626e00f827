# %% [markdown]
# # 2. Regression is one neuron
#
# Predict weight from height with a line, `m·height + c`. To learn `m` and `c`, measure how wrong
# the line is, and step both against their gradients. The seven rows ship with tinygrad_edu.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data
from tinygrad_edu.teaching.exercises import exercise, expect_close, no_autodiff

heights, weights = data.heights()
RATE, EPOCHS = 0.0001, 1000

# %% [markdown]
# First the way that tutorials do it, with both derivatives worked out on paper.

# %%
m = c = 0.0
for _ in range(EPOCHS):
    error = m * heights + c - weights
    m -= RATE * 2 * np.mean(error * heights)
    c -= RATE * 2 * np.mean(error)
print(f"By hand:     m = {m:.12f}, c = {c:.12f}")

# %% [markdown]
# Now write only the model and the loss, and let backprop do the calculus.

# %%
height, weight = tg.Tensor(heights, name="height"), tg.Tensor(weights, name="weight")
m, c = tg.Parameter(0, name="m"), tg.Parameter(0, name="c")

for _ in range(EPOCHS):
    pred = (m * height + c).named("pred")
    loss = ((pred - weight) ** 2).mean()
    m.grad = c.grad = 0  # gradients add up until they are cleared
    loss.backward()
    m.data -= RATE * m.grad
    c.data -= RATE * c.grad
print(f"By backprop: m = {m:.12f}, c = {c:.12f}")

# %% [markdown]
# The digits agree because the formulas do. The engine can print the ones that it found.

# %%
print("dloss/dm =", tg.explain(loss, m).formula)
print("dloss/dc =", tg.explain(loss, c).formula)
tg.draw(loss, "02_graph.svg")

# %% [markdown]
# Each row pulls on `m` and `c` in its own way, and the gradient is the sum of those pulls.
#
# **Try it.** Change `row`. Which row pulls hardest?

# %%
tg.draw(loss, "02_one_row.svg", row=3)

# %% [markdown]
# ## Exercises
#
# **2a.** Swap the square for an absolute value, so that the loss is the mean of `abs(error)`. Work
# out its two derivatives on paper, and return them. Use NumPy alone: `np.sign` may help.


# %% Answer 2a
def gradients_of_abs_loss(m, c):
    raise NotImplementedError  # return the gradient of m, and the gradient of c


# %%
with exercise("2a"):
    for line in [(10.0, 1.0), (11.0, 2.0)]:
        by_backprop = tg.grad(lambda p: abs(p[0] * heights + p[1] - weights).mean())(np.array(line))
        hint = "Only the slope of the square has changed. What is the slope of abs?"
        with no_autodiff():
            expect_close("pair of gradients", gradients_of_abs_loss(*line), by_backprop, hint)

# %% [markdown]
# **2b.** Write one step of descent for any list of parameters. It will be called again and again.


# %% Answer 2b
def take_step(parameters, loss, rate):
    raise NotImplementedError


# %%
with exercise("2b"):
    a, b = tg.Parameter(8), tg.Parameter(-4)
    take_step([a, b], a**2 + b**2, 0.25)
    expect_close("first step", [a, b], [4, -2], "Run backward, then move against each gradient.")
    take_step([a, b], a**2 + b**2, 0.25)
    expect_close("second step", [a, b], [2, -1], "Is the first step's gradient still there?")
