# %% [markdown]
# # 6. XOR, and the hidden layer
#
# One neuron divides the plane with one straight line. No line puts (0, 1) and (1, 0) on one side
# and (0, 0) and (1, 1) on the other. All the data in this lesson is generated.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect_close

tg.seed(0)
X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])

history = tg.fit(tg.nn.Neuron(2, "sigmoid"), X, y)
print("One neuron gives the chances", history.predict(X).round(2))

# %% [markdown]
# Change one line. Each hidden neuron draws a line of its own, and the last combines them.
# Backprop needs nothing new: the chain is just longer.

# %%
net = tg.nn.MLP([2, 8, 1], activation="tanh")
history = tg.fit(net, X, y)
print("A hidden layer gives the chances", history.predict(X).round(2))
tg.draw(net, "06_net.svg")

# %% [markdown]
# With enough lines a net can follow any curve. Here are two interlocking moons, with a fifth of
# the points kept back to test it on.

# %%
rng = np.random.default_rng(0)
angle, moon = rng.uniform(0, np.pi, 500), rng.integers(0, 2, 500)
arc = np.stack([np.cos(angle), np.sin(angle)], axis=1)
points = np.where(moon[:, None], [1, 0.5] - arc, arc) + rng.normal(0, 0.1, (500, 2))

for name, model in [("neuron", tg.nn.Neuron(2, "sigmoid")), ("net", tg.nn.MLP([2, 16, 16, 1]))]:
    history = tg.fit(model, points[:400], moon[:400])
    right = np.mean((history.predict(points[400:]) > 0.5) == moon[400:])
    print(f"The {name} gets {right:.0%} of the test points right.")
    tg.plot_boundary(history).figure.savefig(f"06_moons_{name}.svg")

# %% [markdown]
# **Try it.** Drag the slider to watch the boundary bend.

# %%
tg.explore(history, "06_training.html")

# %% [markdown]
# ## Exercises
#
# **6a.** Solve XOR with no training. Choose weights for two hidden ReLUs, so that `relu(X @
# hidden_weights + hidden_biases) @ output_weights` is exactly `y`. Small whole numbers are enough.

# %% Answer 6a
hidden_weights = ...  # 2 × 2: a row for each input, and a column for each hidden neuron
hidden_biases = ...  # 2 numbers
output_weights = ...  # 2 numbers

# %%
with exercise("6a", hidden_weights, hidden_biases, output_weights):
    outputs = tg.relu(X @ hidden_weights + hidden_biases) @ output_weights
    expect_close("output", outputs, y, f"It is {outputs}. Can one neuron fire for (1, 1) alone?")

# %% [markdown]
# **6b.** Without an activation between them, two layers are no better than one. Show it: return the
# weights and the biases of one layer that gives the same as `(x @ W1 + b1) @ W2 + b2`.


# %% Answer 6b
def as_one_layer(W1, b1, W2, b2):
    raise NotImplementedError


# %%
with exercise("6b"):
    W1, b1, W2, b2 = (rng.normal(size=shape) for shape in [(2, 5), 5, (5, 3), 3])
    W, b = as_one_layer(W1, b1, W2, b2)
    expect_close("layer", X @ W + b, (X @ W1 + b1) @ W2 + b2, "Multiply out the brackets.")
