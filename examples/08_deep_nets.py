# %% [markdown]
# # 8. Why deep nets stall
#
# Going back through a layer multiplies the gradient by that layer's slopes. A sigmoid's slope is
# never above 1/4, so ten of them leave almost nothing for the first layer to learn from.
# The data is generated: is a point inside a circle?

# %%
import numpy as np

import tinygrad_edu as tg

points = np.random.default_rng(0).normal(size=(300, 2))
inside = np.linalg.norm(points, axis=1) < 1.18  # about half are


def train_ten_layers(activation):
    tg.seed(0)
    net = tg.nn.MLP([2, *[16] * 10, 1], activation)
    optimizer = tg.optim.SGD(net.parameters(), lr=0.05)
    history = tg.fit(net, points, inside, optimizer=optimizer, epochs=100, batch_size=50)
    right = np.mean((history.predict(points) > 0.5) == inside)
    print(f"Ten {activation} layers: {right:.0%} right")
    tg.plot_gradient_flow(history).figure.savefig(f"08_{activation}.png")
    return history


print(tg.diagnose(train_ten_layers("sigmoid")))

# %% [markdown]
# A ReLU's slope is 1 wherever it is on, and its first weights are scaled to make up for the half
# that are off. So the gradient arrives at the first layer about as large as it left the last.

# %%
history = train_ten_layers("relu")

# %% [markdown]
# **Try it.** Tanh has a slope of 1 at 0. Does it stall? And how deep can the sigmoid net be before
# it does?
