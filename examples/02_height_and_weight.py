# %% [markdown]
# # 2. Regression is one neuron
#
# Predict weight from height with a line, `m·height + c`. To learn `m` and `c`, measure how wrong
# the line is, and step both against their gradients. The seven rows ship with tinygrad_edu.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data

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
print("∂loss/∂m =", tg.explain(loss, m).formula)
print("∂loss/∂c =", tg.explain(loss, c).formula)
tg.draw(loss, "02_graph.svg")

# %% [markdown]
# Each row pulls on `m` and `c` in its own way, and the gradient is the sum of those pulls.
#
# **Try it.** Which row pulls hardest? Then swap the square for `abs`, which would have meant new
# derivatives on paper.

# %%
tg.draw(loss, "02_one_row.svg", row=3)
