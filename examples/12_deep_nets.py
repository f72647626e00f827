# %% [markdown]
# # 12. Deep nets: first weights, and batch norm
#
# Each layer multiplies the size of the signal by some factor, and does the same to the gradient on
# its way back. Over ten layers, any factor that is not near 1 is a disaster. The data is generated:
# is a point inside a circle?

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close

rng = np.random.default_rng(0)
points = rng.normal(size=(300, 2))
inside = np.linalg.norm(points, axis=1) < 1.18  # about half are

# %% [markdown]
# A neuron adds up 32 inputs, which multiplies their mean square by 32 × the weights' variance. A
# ReLU then zeroes half of the results. So the factor is 1 when the weights have a spread of `sqrt(2
# / 32)`, which is 0.25. This is called He initialisation.

# %%
for spread in (0.05, 0.25, 1):
    h = rng.normal(size=(300, 32))
    for _ in range(10):
        h = tg.relu(h @ rng.normal(0, spread, (32, 32)))
    print(f"Spread {spread}: a signal of size 1 comes out with size {np.sqrt(np.mean(h**2)):.1g}")

# %% [markdown]
# With first weights that are too small, the gradient fades in the same way as it goes back, and
# the net learns nothing.


# %%
def train_ten_layers(name, spread, batch_norm=False):
    def first_weights(shape):
        return rng.normal(0, spread, shape)

    tg.seed(0)
    layers = []
    for n_in in [2] + [32] * 9:
        layers.append(nn.Linear(n_in, 32, init=first_weights))
        layers += [nn.BatchNorm(32), tg.relu] if batch_norm else [tg.relu]
    net = nn.Sequential(*layers, nn.Neuron(32, "sigmoid"))

    optimizer = tg.optim.SGD(net.parameters(), lr=0.05)
    history = tg.fit(net, points, inside, optimizer=optimizer, epochs=30, batch_size=50)
    print(f"{name}: {np.mean((history.predict(points) > 0.5) == inside):.0%} right")
    return history


small = train_ten_layers("Small weights", 0.05)
print(tg.diagnose(small))
tg.plot_gradient_flow(small).figure.savefig("12_small.svg")

# %% [markdown]
# With He's spread, the gradient arrives at the first layer about as large as it left the last. Our
# layers choose such a spread by themselves, unless you pass `init=`.

# %%
he = train_ten_layers("He weights", 0.25)
tg.plot_gradient_flow(he).figure.savefig("12_he.svg")

# %% [markdown]
# Batch norm sets the size by force. After each layer it standardises each neuron's outputs over the
# batch, as we did to the heights in lesson 3, and then applies a scale and a shift that it learns.
# Now even the small weights work. After training, it uses running averages in place of the batch's
# own mean and spread, so that it can take one row at a time.

# %%
normed = train_ten_layers("Small weights with batch norm", 0.05, batch_norm=True)
names = ["small", "He", "small, with batch norm"]
tg.plot_loss([small, he, normed], labels=names).figure.savefig("12_loss.svg")

# %% [markdown]
# **Try it.** Swap `tg.relu` for `tg.sigmoid`, whose slope is never above 1/4. What happens to the
# gradient on its way back, even with He's spread?
#
# ## Exercises
#
# **12a.** A layer has `n_in` inputs and no activation at all. What spread of weights keeps the size
# of its signal?


# %% Answer 12a
def spread_for(n_in):
    raise NotImplementedError


# %%
with exercise("12a"):
    for n_in in (100, 400):
        outputs = rng.normal(size=(200, n_in)) @ rng.normal(0, spread_for(n_in), (n_in, 200))
        expect(0.9 < outputs.std() < 1.1, f"A signal of size 1 comes out as {outputs.std():.2g}.")

# %% [markdown]
# **12b.** Write batch norm. `z` is a tensor with a row for each example and a column for each
# neuron. Add 1e-5 to the variance before you take its root, in case it is 0. Use tensor methods
# such as `z.mean(axis=...)` and `z.var(axis=...)`, and backprop will do the rest.


# %% Answer 12b
def batch_norm(z, scale, shift):
    raise NotImplementedError


# %%
with exercise("12b"):
    z = tg.Parameter(rng.normal(5, 3, (6, 3)))
    yours, ours = batch_norm(z, 2, -1), 2 * nn.BatchNorm(3)(z) - 1
    expect_close(
        "output", yours, ours, "Standardise each column, then scale, then shift.", rtol=1e-3
    )
    (your_gradient,), (our_gradient,) = (tg.gradients(out[0].sum(), [z]) for out in (yours, ours))
    hint = "The mean and the variance depend on z too, so keep them in the graph."
    expect_close("gradient", your_gradient, our_gradient, hint, rtol=1e-3)
