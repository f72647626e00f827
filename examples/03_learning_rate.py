# %% [markdown]
# # 3. The learning rate, and why we standardise
#
# The last lesson's loss had stopped falling, so was its line the best one? It was not.
# The data is the same seven rows. From here on, `tg.fit` runs the loop.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close

heights, weights = data.heights()


def descend(x, rate, epochs=1000, first_weight=0):
    neuron = tg.nn.Neuron(1, init=lambda shape: first_weight)
    optimizer = tg.optim.SGD(neuron.parameters(), lr=rate)
    return tg.fit(neuron, x, weights, optimizer=optimizer, epochs=epochs)


slow = descend(heights, rate=0.0001)
print(f"Loss {slow.loss[-1]:.3f}. Converged: {slow.converged}")
print(tg.diagnose(slow))

# %% [markdown]
# The loss is a long, narrow valley. Descent drops to its floor at once, and then crawls along it.

# %%
tg.plot_descent(slow).figure.savefig("03_valley.svg")

# %% [markdown]
# A larger rate would crawl faster. But the steep walls set a limit: beyond it each step overshoots
# by more than the last.

# %%
try:
    descend(heights, rate=0.04)
except tg.DivergenceError as error:
    print(error)

# %% [markdown]
# The valley is narrow because every height is near 5.6, so the weight and the bias do almost the
# same job. Subtract the mean and divide by the spread, and the valley becomes a round bowl.
# Wherever we start, even far away, descent now heads straight for the bottom.

# %%
standardised = (heights - heights.mean()) / heights.std()
fast = descend(standardised, rate=0.1, first_weight=-60)
m = fast.model.weight.item() / heights.std()
c = fast.model.bias.item() - m * heights.mean()
print(f"Loss {fast.loss[-1]:.3f}. Converged: {fast.converged}")
print(f"In feet and kilograms, m = {m:.7f} and c = {c:.7f}")

bowl = tg.plot_descent(fast)
bowl.set_aspect("equal")  # the same scale on both axes, or a circle would look oval
bowl.figure.savefig("03_bowl.svg")

# %% [markdown]
# ## Exercises
#
# **3a.** With standardised heights, one rate reaches the bottom in a single step. Find it, by trial
# or on paper.

# %% Answer 3a
best_rate = ...

# %%
with exercise("3a", best_rate):
    after_one_step = descend(standardised, best_rate, epochs=1).final_loss
    expect(
        after_one_step < 1.01 * fast.final_loss, f"One step leaves a loss of {after_one_step:.4g}."
    )

# %% [markdown]
# **3b.** Standardise a table, which has a row for each person and a column for each feature. Every
# column should end with a mean of 0 and a spread (`std`) of 1.


# %% Answer 3b
def standardise(table):
    raise NotImplementedError


# %%
with exercise("3b"):
    table = standardise(np.column_stack([heights, weights]))
    hint = "Each column needs its own mean and its own spread: look up `axis=`."
    expect_close("first column", table[:, 0], standardised, hint)
    expect_close("second column", table[:, 1], (weights - 443 / 7) / weights.std(), hint)
