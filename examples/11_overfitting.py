# %% [markdown]
# # 11. Overfitting, and how to hold a net back
#
# A net with more weights than rows can learn the noise in those rows by heart. The data is
# generated, so we know the truth: a smooth wave, plus noise. We train on 25 points, and hold out
# others that the net never learns from.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect_close

rng = np.random.default_rng(2)


def noisy_wave(count):
    x = np.sort(rng.uniform(-2, 2, count))[:, None]
    return x, np.sin(2 * x[:, 0]) + rng.normal(0, 0.3, count)


training, validation, test = noisy_wave(25), noisy_wave(100), noisy_wave(1000)


def train(weight_decay=0, early_stopping=False):
    tg.seed(0)
    net = tg.nn.MLP([1, 32, 32, 1], "tanh")
    falling_rate = tg.optim.cosine_decay(0.02, 2000)
    optimizer = tg.optim.Adam(net.parameters(), falling_rate, weight_decay=weight_decay)
    return tg.fit(
        net,
        *training,
        optimizer=optimizer,
        epochs=2000,
        validation=validation,
        early_stopping=early_stopping,
    )


def report(name, history):
    on_test = tg.nn.mse(history.predict(test[0]), test[1])
    print(f"{name}: training loss {history.final_loss:.3f}, test loss {on_test:.3f}")


free = train()
report("Left free", free)
tg.plot_fit(free).figure.savefig("11_free.svg")

# %% [markdown]
# The curve bends to reach almost every point. The noise alone costs a loss of 0.3² = 0.09, so a
# training loss far below that is bad news. The held-out validation points show when it went wrong:
# their loss fell at first, and then rose.

# %%
tg.plot_loss(free).figure.savefig("11_loss.svg")

# %% [markdown]
# The simplest cure is to stop early, and go back to the epoch with the lowest validation loss.
# `tg.fit` does so by default when it is given validation rows.

# %%
report("Stopped early", train(early_stopping=True))

# %% [markdown]
# Another cure is to make sharp bends costly. They need large weights, so we add a penalty for the
# squares of the weights to the loss. Its gradient pulls each weight towards 0, which is why it is
# called weight decay. Anything that holds a net back like this is called regularisation.

# %%
decayed = train(weight_decay=0.005)
report("Weight decay", decayed)
tg.plot_fit(decayed).figure.savefig("11_decay.svg")

# %% [markdown]
# Both fit the training points worse, and new points better. We make our choices by the validation
# points, so their loss flatters us a little. That is why the final score comes from a third set.
#
# **Try it.** Raise the decay to 0.1. Now both losses are high, which is called underfitting.
#
# ## Exercises
#
# **11a.** Weight decay adds `decay * w` to the gradient of each weight `w`. Write the penalty that
# has just that gradient. `parameters` is a list of tensors, and the result is one number.


# %% Answer 11a
def penalty(parameters, decay):
    raise NotImplementedError


# %%
with exercise("11a"):
    a, b = tg.Parameter([1, -2, 3]), tg.Parameter([[4, 5], [-6, 7]])
    for w, gradient in zip([a, b], tg.gradients(penalty([a, b], 0.1), [a, b]), strict=True):
        expect_close("penalty's gradient", gradient, 0.1 * w.data, "What is the slope of w²?")

# %% [markdown]
# **11b.** Dropout is a third cure. In training it sets each hidden value to 0 with chance `p`, so
# that no neuron can count on another. It scales up the rest, so that the average stays the same.
# Write it in NumPy, with `rng.random(h.shape)`.


# %% Answer 11b
def dropout(h, p):
    raise NotImplementedError


# %%
with exercise("11b"):
    for p in rng.uniform(0.2, 0.8, 3):
        h = rng.uniform(1, 5, (300, 300))
        dropped = dropout(h.copy(), p)
        expect_close("share of zeros", np.mean(dropped == 0), p, "Drop with chance p.", rtol=0.05)
        scaled = np.where(dropped == 0, 0, h / (1 - p))
        expect_close("result", dropped, scaled, "What keeps the average the same, for any p?")
