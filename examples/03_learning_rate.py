# %% [markdown]
# # 3. The learning rate, and why we standardise
#
# The last lesson's loss had stopped falling, so was its line the best one? It was not.
# The data is the same seven rows. From here on, `tg.fit` runs the loop.

# %%
import tinygrad_edu as tg
from tinygrad_edu import data

heights, weights = data.heights()


def descend(x, rate):
    neuron = tg.nn.Neuron(1, init="zeros")
    optimizer = tg.optim.SGD(neuron.parameters(), lr=rate)
    return tg.fit(neuron, x, weights, optimizer=optimizer, epochs=1000)


slow = descend(heights, rate=0.0001)
print(f"Loss {slow.loss[-1]:.3f}. Converged: {slow.converged}")
print(tg.diagnose(slow))

# %% [markdown]
# The loss is a long, narrow valley. Descent drops to its floor at once, and then crawls along it.

# %%
tg.plot_descent(slow).figure.savefig("03_valley.png")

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
# (Its plot looks oval only because the two axes have different scales.)

# %%
fast = descend((heights - heights.mean()) / heights.std(), rate=0.1)
m = fast.model.weight.item() / heights.std()
c = fast.model.bias.item() - m * heights.mean()
print(f"Loss {fast.loss[-1]:.3f}. Converged: {fast.converged}")
print(f"In feet and kilograms, m = {m:.7f} and c = {c:.7f}")
tg.plot_descent(fast).figure.savefig("03_bowl.png")

# %% [markdown]
# **Try it.** With standardised heights, one rate reaches the bottom in a single step. Find it.
