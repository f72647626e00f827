# %% [markdown]
# # 6. XOR, and the hidden layer
#
# One neuron divides the plane with one straight line. No line puts (0, 1) and (1, 0) on one side
# and (0, 0) and (1, 1) on the other. All the data in this lesson is generated.

# %%
import numpy as np

import tinygrad_edu as tg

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
    tg.plot_boundary(history).figure.savefig(f"06_moons_{name}.png")

# %% [markdown]
# **Try it.** Drag the slider to watch the boundary bend. Then pass `activation=None`: why are three
# layers now no better than one?

# %%
tg.explore(history, "06_training.html")
