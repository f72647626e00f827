# %% [markdown]
# # 12. Deep nets
#
# Each layer of a net builds on what the one before has found, so a **deep** net, with many layers,
# can do a great deal. Backprop does not care how long the chain is. Can we just stack ten layers,
# and train them?
#
# We will give them an easy task, which one hidden layer could learn: is a point inside a circle?
# `rng.normal(0, spread, shape)` draws random numbers from a bell-shaped curve round 0. We use it
# for the points, and for the first weights too. `np.hypot` gives each point's distance from the
# centre.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.engine import ancestors  # only for a check
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh

SEED = 0
rng = np.random.default_rng(SEED)


def circle(count, rng):
    points = rng.normal(0, 1, (count, 2))
    return points, np.hypot(points[:, 0], points[:, 1]) < 1.18


points, inside = circle(300, rng)  # about half are inside

# %% [markdown]
# Our net has ten hidden layers of 32 ReLUs. A layer's `init=` takes a function, which is given the
# shape of the weights and returns their first values. The biases then start at 0. Ignore
# `batch_norm` for now.


# %%
def ten_layers(spread, activation=tg.relu, batch_norm=False):
    draws = np.random.default_rng(SEED)

    def first_weights(shape):
        return draws.normal(0, spread, shape)

    layers = []
    for n_in in [2] + [32] * 9:
        layers.append(nn.Linear(n_in, 32, init=first_weights))
        if batch_norm:
            layers.append(nn.BatchNorm(32))
        layers.append(activation)
    return nn.Sequential(*layers, nn.Neuron(32, init=first_weights))


def loss_of(net):
    return nn.binary_cross_entropy_with_logits(net(points), inside)


# %% [markdown]
# Small random weights have served us well, so try a spread of 0.05. We train by plain descent, with
# the `tg.fit` of [lesson 11](11_overfitting.py). Today's question is whether a net can learn at
# all, so we score it on its training points.


# %%
def learn(name, net, kind=tg.optim.SGD, rate=0.05):
    tg.seed(SEED)
    history = tg.fit(
        net,
        points,
        inside,
        loss=nn.binary_cross_entropy_with_logits,
        optimizer=kind(net.parameters(), lr=rate),
        epochs=30,
        batch_size=50,
    )
    print(f"{name}: {np.mean((net(points).data > 0) == inside):.0%} right")
    return history


small = learn("Small weights", ten_layers(0.05))

# %% [markdown]
# That is about what a coin would get. To see why, look at the gradients before the first step.
# `tg.plot_gradient_flow` takes a loss, and draws the length of each layer's gradient: the root of
# the sum of its squares, over the layer's weights and biases. A layer is named by its place in the
# `Sequential`, where the ReLUs take up places too.

# %%
faint = ten_layers(0.05)
tg.plot_gradient_flow(loss_of(faint)).figure.savefig("12_small.svg")

# %% [markdown]
# Read it from right to left, as backprop goes. The scale is logarithmic, so the straight line means
# that each layer divides the gradient by about the same number. The first layer gets less than a
# hundred-thousandth of what the last gets. The gradient has **faded**, or **vanished**.
#
# Perhaps the weights should be larger. Try a spread of 1.

# %%
print(f"With a spread of 1, the first loss is {loss_of(ten_layers(1)):.0f}")

# %% [markdown]
# A net that only guessed would have a loss of 0.69. This one's is enormous, and its gradients are
# as wild. They have **exploded**. Somewhere between 0.05 and 1 there must be a right spread, and we
# can calculate it. But first we need a way to reason about numbers that have not yet been drawn.
#
# ## The mean and variance of a draw
#
# Suppose that a weight $w$ is decided by a coin: $1$ for heads, and $-1$ for tails. We cannot say
# what it will be. We can say what the average of very many such draws would be. That is the
# **mean** of the draw, written $E[w]$, with $E$ for "expected". To find it, multiply each outcome
# by its chance, and add up:
#
# $$
# E[w] = \tfrac12 \cdot 1 + \tfrac12 \cdot (-1) = 0
# $$
#
# The mean says nothing about how large the draws are. For that we have the **variance**: the mean
# of the squared distance from the mean. When the mean is 0, as it is for all our weights, the
# variance is $E[w^2]$. For the coin it is 1. The root of the variance is the **spread**, or
# standard deviation, written $\sigma$. (The letter has nothing to do with the sigmoid here.) These
# are the mean and the spread of [lesson 3](03_learning_rate.py), taken over an endless column of
# draws.
#
# Now make a neuron, with the inputs 3 and 4, and toss a coin for each of its weights. The tosses
# are **independent**: neither tells us anything about the other. So there are four outcomes, all
# equally likely.
#
# | $w_1$ | $w_2$ | $z = 3w_1 + 4w_2$ | $z^2$ |
# |---|---|---|---|
# | 1 | 1 | 7 | 49 |
# | 1 | −1 | −1 | 1 |
# | −1 | 1 | 1 | 1 |
# | −1 | −1 | −7 | 49 |
#
# The mean of $z$ is 0, and its variance is $100 / 4 = 25$. That is $3^2 + 4^2$. To see why,
# multiply out the square:
#
# $$
# z^2 = 9w_1^2 + 24\,w_1 w_2 + 16w_2^2
# $$
#
# The mean of a sum is the sum of the means. The product $w_1 w_2$ is as often negative as positive,
# so its mean is 0. That leaves $9\,E[w_1^2] + 16\,E[w_2^2]$. Nothing here needed a coin: any
# independent weights with a mean of 0 and a spread of $\sigma$ give $25\sigma^2$. Let us draw
# 100,000 such neurons from the bell curve, with $\sigma = 2$. `.var()` gives the variance of an
# array.

# %%
z = rng.normal(0, 2, (100_000, 2)) @ np.array([3, 4])
print(f"z has a mean of {z.mean():.1f} and a variance of {z.var():.1f}")

# %% [markdown]
# The mean is close to 0, and the variance to $25 \times 2^2 = 100$.
#
# ## Through one layer
#
# A neuron with $k$ inputs is no different. All the products of two different weights average to 0,
# and the squares remain:
#
# $$
# \begin{aligned}
# E[z^2] &= \sigma^2\,(x_1^2 + \dots + x_k^2) \\
# &= k\sigma^2 \times \text{mean of } x^2
# \end{aligned}
# $$
#
# Each neuron of a layer is one more draw of this kind. So the layer's weighted sums have about
# $k\sigma^2$ times the mean square of its inputs. We will call the root of a mean square the
# **size** of the numbers.
#
# **12a. Keep the size.** A layer has `n_in` inputs, and no activation at all. Return the spread of
# weights for which its outputs have the same size as its inputs.


# %% Answer 12a
def spread_for(n_in):
    raise NotImplementedError


# %%
with exercise("12a"):
    for width in fresh.integers([80, 300], [120, 400]).tolist():
        chosen = spread_for(width)
        expect(chosen is not None, "Your spread is None. Is a `return` missing?")
        sums = fresh.normal(size=(200, width)) @ fresh.normal(0, chosen, (width, 200))
        expect(
            0.9 < sums.std() < 1.1,
            f"With {width} inputs of size 1, the outputs have size {sums.std():.2g}. "
            "The mean square must be multiplied by 1. Solve that for sigma, not for its square.",
        )

# %% [markdown]
# ## Through ten layers
#
# Next comes the ReLU. A weighted sum is as likely to be negative as positive, so the ReLU sets half
# of them to 0. In our table, it turns the squares 49, 1, 1, 49 into 49, 0, 1, 0. It halves the mean
# square. So a whole layer multiplies the size by
#
# $$
# \sqrt{k\sigma^2 / 2}
# $$
#
# With $k = 32$, that is $4\sigma$. Ten layers multiply by it ten times over.
#
# | Spread $\sigma$ | One layer | Ten layers |
# |---|---|---|
# | 0.05 | 0.2 | about $10^{-7}$ |
# | 0.25 | 1 | 1 |
# | 1 | 4 | about $10^6$ |
#
# Let us send numbers of size 1 through ten such layers.

# %%
for spread in (0.05, 0.25, 1):
    h = rng.normal(0, 1, (300, 32))
    for _ in range(10):
        h = tg.relu(h @ rng.normal(0, spread, (32, 32)))
    print(f"Spread {spread}: they come out with size {np.sqrt(np.mean(h**2)):.1g}")

# %% [markdown]
# Each is within a few times of the table, which is close for layers of only 32 neurons. We can
# watch this happen in the net that failed. `tg.plot_activations` takes a net and its input, and
# draws a histogram of what each layer's activation gives.

# %%
tg.plot_activations(faint, points).figure.savefig("12_faint.svg")

# %% [markdown]
# The first layer has a spike at 0, from the ReLUs that are off, and a tail from those that are on.
# The tail shrinks at each layer, and soon there is only the spike. Almost nothing of the input
# reaches the output.
#
# What about the way back? In [lesson 7](07_backprop_by_hand.py) we found that a layer passes back
# $G W^\top$. Each number in that is again a sum of 32 terms, each with a weight of its own. And the
# ReLU again stops half of them. So the same argument gives the same factor. The gradient fades or
# explodes on its way back, just as the activations do on their way forward. That is the straight
# line in our picture, which falls to about 0.2 of itself at each layer.
#
# Then why do the last layers not learn, at least? What the picture shows there is their biases'
# gradient, which is the sum of $G$ over the rows. A weight's gradient is $X^\top G$, and needs
# both. The early layers have a tiny $G$, and the late layers a tiny $X$, so the weights hardly move
# in any layer.
#
# The cure is to make the factor 1:
#
# $$
# \frac{k\sigma^2}{2} = 1
# \quad\Rightarrow\quad
# \sigma = \sqrt{\frac{2}{k}}
# $$
#
# These are called **He weights**, after Kaiming He. For 32 inputs the spread is 0.25. (Our first
# layer has only 2 inputs, so by rights it should have more. But a factor that comes just once does
# little harm.)

# %%
he = learn("He weights", ten_layers(0.25))
sound = ten_layers(0.25)  # a new one, before any training
tg.plot_gradient_flow(loss_of(sound)).figure.savefig("12_he.svg")

# %% [markdown]
# The line is now roughly level, and the same net, at the same rate, gets over 90% right.
#
# You have been using this all along. If you give `nn.Linear` or `nn.MLP` the activation `"relu"`
# and no `init=`, its ReLU layers get He weights, and a bias of 0.1. Other layers get **Glorot
# weights**, whose variance is 2 divided by the number of inputs and outputs together. That suits
# tanh, which is close to a line of slope 1 near 0. You can also ask for either, with `init="he"` or
# `init="glorot"`.
#
# ## Dead ReLUs
#
# A good start does not last if the steps are too large. Here is the same good net, trained with
# Adam at the reckless rate of 0.3. Afterwards we pass the points through it, one layer at a time,
# and count the neurons whose largest activation is 0.

# %%
reckless = ten_layers(0.25)
wrecked = learn("Large steps", reckless, tg.optim.Adam, rate=0.3)

h, silent = points, []
for layer in reckless.layers:
    h = layer(h)
    if layer is tg.relu:
        silent.append(int(np.sum(h.data.max(axis=0) == 0)))
print("ReLUs that give 0 for every row, by layer:", silent)
print(f"That is {sum(silent)} of the 320")

# %% [markdown]
# Over half of the net has fallen silent. A few large steps have pushed the weights so far that many
# neurons have $z < 0$ for every row. Such a ReLU always gives 0, and its slope is always 0. So its
# weights get no gradient, and nothing pulls them back. It is **dead**.
#
# `tg.diagnose` looks for such troubles for you. Give it a loss, and it reports what it can measure
# in that graph.

# %%
print(tg.diagnose(loss_of(reckless)))

# %% [markdown]
# It finds the same fault, and suggests cures. One is the **leaky ReLU**, which multiplies a
# negative $z$ by 0.01 in place of 0, so that some gradient always gets through. The last line is
# the limit on the rate that we met in lesson 3, for plain descent at these weights. It is no
# advice: a dead net's loss is nearly flat, so its limit can be high.
#
# If you give `tg.diagnose` a history, it goes further: it tries out remedies in short runs of its
# own, and tells you which helped.
#
# ## Batch norm
#
# He weights set the size once, at the start. We could instead set it by force, at every step. In
# lesson 3 we standardised the inputs. **Batch norm** does the same inside the net, to each neuron's
# $z$, over the rows of the batch.
#
# Say that a batch has four rows, for which one neuron gives 1, 3, 5 and 7. Their mean $\mu$ (mu) is
# 4. The distances from it are $-3, -1, 1, 3$, so their variance $v$ is $20 / 4 = 5$. Batch norm
# gives
#
# $$
# \text{scale} \cdot \frac{z - \mu}{\sqrt{v + 10^{-5}}} + \text{shift}
# $$
#
# The $10^{-5}$ guards against a variance of 0. The scale and the shift are parameters, one pair for
# each neuron, which start at 1 and 0. They let the net learn another size, if it wants one. So we
# expect $-3 / \sqrt5 = -1.34$, and then $-0.45$, $0.45$ and $1.34$. In the cell, a second neuron
# gives 100 times as much as the first.

# %%
z = tg.Parameter([[1, 100], [3, 300], [5, 500], [7, 700]])
normed = nn.BatchNorm(2)(z)
print(normed.data.round(2))

normed[0, 0].backward()
print("Gradient of the first column:", z.grad[:, 0].round(3))

# %% [markdown]
# Both columns come out the same, so the size of the weights no longer matters.
#
# Look at the gradient, too. We went back from the first row's output alone, yet every row has a
# gradient, because every row has a part in $\mu$ and $v$. The four add up to 0. They must: if we
# raise all four values of $z$ together, $\mu$ rises with them, and the output does not move.
#
# Now give the hopeless small weights a batch norm before each ReLU.

# %%
rescued = learn("Small weights with batch norm", ten_layers(0.05, batch_norm=True))
runs = {"small": small, "He": he, "small, with batch norm": rescued}
tg.plot_loss(runs).figure.savefig("12_loss.svg")

# %% [markdown]
# Over 90% again. The price is that a row's output now depends on the other rows in its batch. That
# will not do when the net is put to use, perhaps on a single row. So the layer keeps running
# averages of $\mu$ and $v$, like those of [lesson 10](10_momentum_and_adam.py), and uses them in
# evaluation mode. As with dropout, you must remember `.eval()`.
#
# **12b. Write batch norm.** Write what it does in training. `z` is a tensor, with a row for each
# example and a column for each neuron. `scale` and `shift` are numbers. Return a tensor of the same
# shape as `z`. Use the tensor's methods `z.mean(axis=...)` and `z.var(axis=...)`, and `tg.sqrt`, so
# that backprop can go through it.


# %% Answer 12b
def batch_norm(z, scale, shift):
    raise NotImplementedError


# %%
with exercise("12b"):
    given = tg.Parameter(fresh.normal(5, 3, (12, 3)))
    gain, lift = fresh.uniform(1.5, 3, 2)
    yours, ours = batch_norm(given, gain, lift), gain * nn.BatchNorm(3)(given) + lift
    hint = "Standardise each column, then scale, then shift."
    expect_close("output", yours, ours, hint, rtol=1e-3)
    hint = "The mean and the variance depend on z too, so keep them in the graph: no `.data`."
    expect(isinstance(yours, tg.Tensor), hint)
    arriving = fresh.normal(size=(12, 3))
    both = [tg.gradients((out * arriving).sum(), [given])[0] for out in (yours, ours)]
    expect_close("gradient", *both, hint, rtol=1e-3)

# %% [markdown]
# ## Exercises
#
# **12c. Sigmoids.** Keep the ten layers and the spread of 0.25, with no batch norm, but put
# sigmoids in place of the ReLUs. What does the gradient do on its way back?

# %% Answer 12c
guess = ...  # "fades", "holds" or "explodes"

# %%
with exercise("12c", guess):
    squashed = ten_layers(0.25, tg.sigmoid)
    first, tenth = tg.gradients(loss_of(squashed), [squashed[0].weight, squashed[18].weight])
    ratio = np.linalg.norm(first.data) / np.linalg.norm(tenth.data)
    seen = "fades" if ratio < 0.01 else "explodes" if ratio > 100 else "holds"
    expect(guess == seen, "Going back, each layer multiplies by a slope. How steep is a sigmoid?")
    print(f"The first layer gets {ratio:.1g} times the gradient of the tenth.")
    print("The weights multiply its size by 1.4, but a sigmoid's slope is 1/4 at most.")

# %% [markdown]
# **12d. Find the bugs.** `he_weights` should return He weights for a layer of ReLUs, as an array of
# the given `shape`, which is that of $W$ in $XW + b$. It has two mistakes.


# %% Answer 12d
def he_weights(shape):
    return rng.normal(0, 2 / shape[1], shape)


# %%
with exercise("12d"):
    for shape, hint in [
        ((200, 200), "Does `rng.normal` take a variance, or a spread?"),
        ((400, 100), "Square layers work now. Which axis of W counts the inputs?"),
    ]:
        drawn = he_weights(shape)
        expect(np.shape(drawn) == shape, "Return an array of the given shape.")
        size = np.sqrt(np.mean(tg.relu(fresh.normal(size=(200, shape[0])) @ drawn) ** 2))
        expect(0.9 < size < 1.1, f"A layer of shape {shape} turns size 1 into {size:.2g}. {hint}")

# %% [markdown]
# **12e. Ten layers of sigmoids.** For many years, a net like this was thought too hard to train.
# Write `train(X, y)`, which builds one, trains it, and returns it. `X` holds 400 points, in the
# shape `(400, 2)`, and `y` says which are inside the circle.
#
# The net must have at least ten hidden layers, one after another, each with `tg.sigmoid` as its
# activation. It must give one logit for each row. All else is up to you, and you may use `tg.fit`.
# The check puts the net in evaluation mode, and the target is 90% right on new points. A width of
# 16, and 40 epochs in batches of 100, are enough. A falling rate helps a net to settle. Remember
# that a schedule counts steps, which here are 40 epochs times 4 batches.


# %% Answer 12e
def train(X, y):
    raise NotImplementedError


# %%
with exercise("12e"):
    trained = train(*circle(400, fresh))
    expect(isinstance(trained, nn.Module), "Return the net.")
    new_points, truth = circle(2000, fresh)
    logits = trained.eval()(new_points)
    expect(logits.size == 2000, "The net must give one logit for each row.")
    depth = sum(node.op is tg.sigmoid for node in ancestors(logits))
    expect(depth >= 10, f"Your net has {depth} layers of sigmoids, and needs ten.")
    score = np.mean((logits.data.ravel() > 0) == truth)
    print(f"Your net gets {score:.1%} of the new points right.")
    expect(score > 0.7, "It has hardly learned. What could set the size of z at every layer?")
    expect(score >= 0.9, "It is learning. Try Adam, with a rate that falls from 0.02.")

# %% [markdown]
# ## What to remember
#
# - Each layer multiplies the size of the activations, and of the gradient, by some factor. Over
#   many layers, any factor that is not near 1 makes them fade or explode.
# - For independent draws, variances add. So a sum over $k$ inputs multiplies the mean square by
#   $k\sigma^2$, and a ReLU halves it.
# - He weights, with a spread of $\sqrt{2/k}$, make the factor 1.
# - A ReLU that is off for every row gets no gradient. Large steps kill ReLUs.
# - Batch norm standardises each neuron over the batch, whatever the size of the weights. It needs
#   `.eval()`.
