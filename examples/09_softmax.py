# %% [markdown]
# # 9. Ten classes: softmax, and its p − y
#
# To a net, a picture is a row of numbers, one for each pixel. These are 1,797 handwritten digits of
# 8 × 8 pixels (Alpaydin and Kaynak, 1998; CC BY 4.0), which ship with tinygrad_edu.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data
from tinygrad_edu.teaching.exercises import exercise, expect_close, no_autodiff

pictures, labels = data.digits()
pixels = pictures.reshape(-1, 64)

for line in np.hstack(pictures[:5]):
    print("".join(" .+#"[round(3 * ink)] * 2 for ink in line))
print("The labels are", labels[:5])

# %% [markdown]
# With ten classes the net has ten outputs, called logits, which may be any numbers. Softmax turns
# them into chances: `exp` makes each one positive, and dividing by their sum makes them add up to
# 1. Here it is for three classes.

# %%
logits = tg.Parameter([2, 1, -1], name="logits")
p = (tg.exp(logits) / tg.exp(logits).sum()).named("p")
print("p =", p.data.round(3))

# %% [markdown]
# As in lesson 5, the loss is minus the log of the chance that went to the right class. Say that
# class 1 is right, and write that as `y = [0, 1, 0]`. The way back leads through a log, a division,
# a sum and an `exp`. Yet nearly everything cancels, and the gradient of the logits is just `p − y`.

# %%
y = np.array([0, 1, 0])
loss = -tg.log(p[1])
loss.backward()
print("gradient =", logits.grad.round(3))
print("   p - y =", (p.data - y).round(3))

# %% [markdown]
# So a step raises the right class's logit by the chance that it missed, and lowers each of the
# others by the chance that it took. `tg.nn.cross_entropy` does the softmax and the loss in one op,
# so give it logits.
#
# Now train one layer of ten neurons. Each step looks at only a batch of 64 rows, which gives a
# rough gradient for far less work. The last 500 pictures are kept back as a test.

# %%
tg.seed(0)
layer = tg.nn.Linear(64, 10, init="zeros")
history = tg.fit(
    layer, pixels[:-500], labels[:-500], loss="cross_entropy", batch_size=64, epochs=30
)

chances = tg.softmax(layer(pixels[-500:]).data)
right = chances.argmax(axis=1) == labels[-500:]
print(f"It reads {right.mean():.1%} of the test pictures.")

# %% [markdown]
# The chances tell us more than the best guess does. The layer is less sure when it is wrong.

# %%
sureness = chances.max(axis=1)
print(f"On average it is {sureness[right].mean():.0%} sure when it is right,")
print(f"and {sureness[~right].mean():.0%} sure when it is wrong.")

# %% [markdown]
# ## Exercises
#
# **9a.** `exp(1000)` is too large for a computer, so the softmax above fails on large logits. Write
# one in NumPy that does not. It takes a table, with a row of logits for each picture. What can you
# do to a whole row without changing its chances?


# %% Answer 9a
def softmax(logits):
    raise NotImplementedError


# %%
with exercise("9a"):
    small = np.array([[2.0, 1, -1], [0, 3, 3]])
    expect_close("softmax", softmax(small), tg.softmax(small), "Each row should add up to 1.")
    large = small + np.array([[1000], [-1000]])
    expect_close("softmax of large logits", softmax(large), tg.softmax(small), "Shift each row.")

# %% [markdown]
# **9b.** The logits are `X @ W`, and the loss is the mean over the rows. Return the gradient of
# `W`, with no backprop. `P` has a row of chances for each picture, and `Y` has a row with a 1 at
# its class.


# %% Answer 9b
def gradient_of_weights(X, P, Y):
    raise NotImplementedError


# %%
with exercise("9b"):
    X, W = pixels[:20], tg.Parameter(np.random.default_rng(0).normal(size=(64, 10)))
    tg.nn.cross_entropy(X @ W, labels[:20]).backward()
    with no_autodiff():
        yours = gradient_of_weights(X, tg.softmax(X @ W.data), np.eye(10)[labels[:20]])
    expect_close("gradient", yours, W.grad, "Go back through the mean, and then through X @ W.")
