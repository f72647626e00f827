# %% [markdown]
# # 21. The gradient of the input
#
# A net looks at a picture and says "3". Why? Which pixels made it say so, and how little would we
# have to change them to make it say something else?
#
# Until now we have held the data still, and asked how the loss depends on the weights. In this
# lesson we hold the weights still, and ask about the data. First we need a net. This one has a
# hidden layer of 64 ReLUs, and it learns the digits of [lesson 9](09_softmax.py) (Alpaydin and
# Kaynak, 1998; CC BY 4.0), each as a row of 64 pixels. The last 500 are held out.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)
pictures, labels = data.digits()
pixels = pictures.reshape(-1, 64)
X_train, y_train = pixels[:-500], labels[:-500]
X_test, y_test = pixels[-500:], labels[-500:]


# %%
def accuracy(net, X, y):
    return np.mean(net(X).data.argmax(axis=1) == y)


net = nn.MLP([64, 64, 10], "relu")
adam = tg.optim.Adam(net.parameters(), lr=0.01)
tg.fit(net, X_train, y_train, loss=nn.cross_entropy, optimizer=adam, epochs=20, batch_size=64)
print(f"It reads {accuracy(net, X_test, y_test):.0%} of the test digits.")

# %% [markdown]
# ## Rub out a pixel
#
# Take the test digit that the net is surest is a 3. (An index inside a list, as in `X[[5]]`, gives
# a table of one row.) A natural way to find the pixels that matter is to rub out each in turn, and
# see how far the chance of "3" falls. `np.eye(64)` is a square table with 1s down its diagonal and
# 0s elsewhere. So multiplying by `1 - np.eye(64)` makes 64 copies of the picture, each with a
# different pixel set to 0.


# %%
def chances(X):
    return tg.softmax(net(X).data)


three = X_test[[chances(X_test)[:, 3].argmax()]]  # (1, 64)
rubbed = three * (1 - np.eye(64))
print(f"Chance of a 3: {chances(three)[0, 3]:.4f}")
print(f"Lowest with one pixel gone: {chances(rubbed)[:, 3].min():.4f}")

# %% [markdown]
# According to this, no pixel matters much. Two things are wrong with the method.
#
# The first is that we watched the chance. A chance near 1 is on the flat top of its curve. As with
# the sigmoid in [lesson 5](05_titanic.py), its slope is $p(1 - p)$, which at $p = 0.9999$ is only
# $0.0001$. The logits may be moving a long way while the chance shows nothing. So we will watch the
# logits, and ask a sharper question: why a 3 *and not an 8*? Call the difference of their two
# logits the **lead**, $s = z_3 - z_8$. The net prefers the 3 for as long as $s$ is above 0.
#
# The second is the cost. We ran the net once for each pixel, and a photograph has millions. We had
# this trouble with weights in [lesson 1](01_chain_rule.py), and the cure is the same.
#
# ## One more step back
#
# To the chain rule, an input is a number like any other. In [lesson 7](07_backprop_by_hand.py) we
# found two rules for $Z = XW + b$, when the gradient $G$ arrives at $Z$. The weights get
# $X^\top G$, and $X$ gets $G W^\top$. At the first layer we never used the second rule, since we
# could not change the data. Now we use it.
#
# Here is a net with two inputs, three ReLUs and no biases. Its output is $s = h \cdot v$. A vector
# on the left of a matrix, as in $xW$, counts as one row.
#
# $$
# \begin{aligned}
# x &= [1, 2] \\
# W &= \begin{bmatrix} 2 & 1 & -1 \\ 1 & -2 & 3 \end{bmatrix} \\
# v &= [1, 5, -2]
# \end{aligned}
# $$
#
# Going forward, $z = xW = [4, -3, 5]$, so $h = [4, 0, 5]$ and $s = -6$. Going back, the gradient at
# $h$ is $v$. The middle ReLU is off and passes nothing, so the gradient at $z$ is $G = [1, 0, -2]$.
# Each input has a path through each neuron, and the paths add:
#
# $$
# \begin{aligned}
# \frac{\partial s}{\partial x_0} &= 1 \cdot 2 + 0 \cdot 1 + (-2)(-1) = 4 \\
# \frac{\partial s}{\partial x_1} &= 1 \cdot 1 + 0 \cdot (-2) + (-2) \cdot 3 = -5
# \end{aligned}
# $$
#
# That is $G W^\top$. The engine keeps a gradient for data if we ask it to, with
# `tg.Tensor(..., requires_grad=True)`.

# %%
x = tg.Tensor([[1, 2]], requires_grad=True)
W = np.array([[2, 1, -1], [1, -2, 3]])
v = np.array([1, 5, -2])
h = tg.relu(x @ W)
s = (h * v).sum()
s.backward()
print("gradient of x:", x.grad[0])
tg.draw(s, "21_graph.svg")

# %% [markdown]
# Follow the gradients in the picture from $s$ to $x$. One backward pass gave the slope for every
# input, and it would do so for a million.
#
# **21a. Back to the input, by hand.** This net has a tanh in place of the ReLU, and a bias:
# `s = np.tanh(x @ W + b) @ v`. The shapes are `(inputs,)` for `x`, `(inputs, hidden)` for `W`, and
# `(hidden,)` for `b` and `v`. Return the gradient of `s` with respect to `x`, in the shape of `x`.
# Use NumPy, without the engine.


# %% Answer 21a
def input_gradient(x, W, b, v):
    raise NotImplementedError


# %%
with exercise("21a"):
    for inputs, hidden in [(4, 3), (3, 3)]:
        point = tg.Parameter(fresh.normal(size=inputs))
        first = fresh.normal(0, 0.5, (inputs, hidden))
        bias, last = fresh.normal(size=(2, hidden))
        (tg.tanh(point @ first + bias) @ last).backward()
        hint = "Go back through v, then through the slope of tanh, and then through W."
        with no_autodiff():
            yours = input_gradient(point.data.copy(), first, bias, last)
        expect_close("gradient", yours, point.grad, hint)

# %% [markdown]
# ## A map of what matters
#
# The gradient of a picture has one number for each pixel, so it is a picture too. It is called a
# **saliency map**. Here is the map of the lead of 3 over 8. To confirm it, we also nudge each pixel
# in turn, in the slow way.


# %%
def lead(X):
    logits = net(X)
    return logits[:, 3] - logits[:, 8]


tracked = tg.Tensor(three, requires_grad=True)
lead(tracked).sum().backward()
saliency = tracked.grad[0]

nudged = (lead(three + 1e-6 * np.eye(64)) - lead(three)).data / 1e-6
print("Nudging agrees:", np.allclose(saliency, nudged, atol=1e-4))
print(f"Mean left of the middle: {saliency.reshape(8, 8)[2:6, 2:4].mean():.2f}")

scaled = saliency / np.abs(saliency).max()
tiles = np.reshape([three[0], scaled], (2, 8, 8))
tg.plot_images(tiles, ["picture", "saliency"]).figure.savefig("21_saliency.svg")

# %% [markdown]
# More ink on a blue pixel would favour the 3, and more on an orange pixel would favour the 8. Leave
# the edges aside for now, and look just left of the middle, where a 3 is open. That patch is mostly
# orange, and its mean is below 0. That is where you would put your pen to turn a 3 into an 8. The
# net's reasons include ink that is *not* there, which rubbing out could never have shown.
#
# A gradient is a slope at one point. So the map tells us what *small* changes would do to *this*
# picture. A larger change switches ReLUs on and off, and then the map is different.
#
# **21b. Predict.** The top left pixel is blank in every training picture, so the net has learned
# nothing about it. Its first weights were random. What is that pixel's saliency?

# %% Answer 21b
guess = ...  # "zero" or "not zero"

# %%
with exercise("21b", guess):
    expect(guess in ("zero", "not zero"), 'Answer "zero" or "not zero".')
    outcome = "not zero" if saliency[0] else "zero"
    hint = "Which of the two rules gives a pixel's gradient? Is the pixel itself a factor in it?"
    expect(guess == outcome, hint)
    print(f"Its saliency is {saliency[0]:.3f}, and its most ink was {X_train[:, 0].max():g}.")
    print("With no ink, its weights got no gradient, so they are still random.")
    print("A map shows what the net responds to, whether or not it has a good reason.")

# %% [markdown]
# ## Fooling the net
#
# If we know which way each pixel pushes the answer, we can push it ourselves. Say that we may
# change each pixel by at most $\epsilon$ (epsilon), and that we want the net to be wrong. First try
# it blindly: move every pixel up or down by $\epsilon = 0.15$ at random. `rng.choice` picks from a
# list, as a coin would. `np.clip(a, low, high)` moves any number that is outside those limits to
# the nearer one. The limits may be numbers or arrays. Here they keep each pixel from 0 to 1.

# %%
coins = rng.choice([-1, 1], size=X_test.shape)
noisy = np.clip(X_test + 0.15 * coins, 0, 1)
print(f"With random changes it reads {accuracy(net, noisy, y_test):.0%}")

# %% [markdown]
# The net hardly notices. To do better, let $g_i$ be the gradient of the loss at pixel $i$, and
# change that pixel by a small $d_i$. Each change moves the loss by its slope times its size, and
# these add up:
#
# $$
# \text{change in } L \approx \sum_i g_i d_i
# $$
#
# Take $g = [4, -5]$ and $\epsilon = 0.1$, and try the four ways to move both pixels as far as we
# may.
#
# | $d$ | Change in $L$ |
# |---|---|
# | $[0.1, 0.1]$ | $0.4 - 0.5 = -0.1$ |
# | $[-0.1, -0.1]$ | $-0.4 + 0.5 = 0.1$ |
# | $[-0.1, 0.1]$ | $-0.4 - 0.5 = -0.9$ |
# | $[0.1, -0.1]$ | $0.4 + 0.5 = 0.9$ |
#
# The sum is largest when each of its terms is. So move each pixel by the whole of $\epsilon$: up if
# its gradient is positive, and down if it is negative. The **sign** of a number is 1, 0 or $-1$, as
# the number is above, at or below 0.
#
# $$
# \begin{aligned}
# d_i &= \epsilon \, \operatorname{sign}(g_i) \\
# \text{change in } L &\approx \epsilon \sum_i |g_i|
# \end{aligned}
# $$
#
# Now we can see why the coins failed. Suppose that there are $N$ pixels, and that each $g_i$ is 1
# or $-1$. With our chosen signs the terms all add, to $N \epsilon$. With random signs they mostly
# cancel. It is their variances that add, as in [lesson 12](12_deep_nets.py), so the sum is
# typically about $\sqrt{N} \epsilon$ in size, and as often down as up. For 64 pixels, choosing is 8
# times as strong as chance. For a million it is 1,000 times as strong, which is why a photograph
# can be spoiled by a change too faint to see.
#
# The next cell does this to every test digit at once. Each row affects only its own part of the
# loss, so one backward pass gives each row its own gradient. The mean over the rows makes those
# gradients smaller, but leaves their signs alone.


# %%
def attack(net, X, y, epsilon):
    """Change each pixel by at most epsilon, so as to raise the loss."""
    tracked = tg.Tensor(X, requires_grad=True)
    nn.cross_entropy(net(tracked), y).backward()
    return np.clip(X + epsilon * np.sign(tracked.grad), 0, 1)


fooling = attack(net, X_test, y_test, 0.15)
print(f"With chosen changes it reads {accuracy(net, fooling, y_test):.0%}")

shown = np.vstack([X_test[:4], fooling[:4]])  # one table above the other
read = [f"reads {digit}" for digit in chances(shown).argmax(axis=1)]
tg.plot_images(shown.reshape(-1, 8, 8), read).figure.savefig("21_fooled.svg")

# %% [markdown]
# The changes are no larger than the random ones, and now the net is wrong on more than three digits
# in four. The top row has four test digits, and the bottom row has the same four after the attack.
# To you they are the same digits, a little smudged. Inputs that are made to fool a net are called
# **adversarial examples**.
#
# So a good test score tells us that a net works on pictures like those of the test. It does not
# tell us that the net sees them as we do.
#
# ## Exercises
#
# **21c. How little is enough?** A model with no hidden layer has the lead $s = x \cdot w + b$, with
# $w = [3, -1, 0, -4]$ and $b = 1$. The input is $x = [0.8, 0.6, 0.5, 0.3]$. You may change each
# pixel by at most $\epsilon$. By hand, find the smallest $\epsilon$ that can bring the lead down
# to 0. Three significant figures are enough.

# %% Answer 21c
smallest = ...

# %%
with exercise("21c", smallest):
    weights, point = np.array([3, -1, 0, -4]), np.array([0.8, 0.6, 0.5, 0.3])
    moves = np.array(list(np.ndindex(2, 2, 2, 2))) * 2 - 1
    wanted = (point @ weights + 1) / (moves @ weights).max()
    hint = "Find the lead, with its bias. How far does it fall if every pixel moves its worst way?"
    expect_close("epsilon", smallest, wanted, hint, rtol=5e-3)

# %% [markdown]
# **21d. Find the bug.** A forger wants more than a wrong answer: each row of `X` must be read as
# the digit that `wanted` gives for it. So `forge` does gradient descent on the *pictures*, with the
# wanted digits as the targets. It takes many small steps, because the gradient changes on the way.
# It does fool the net, but no pixel should end more than `epsilon` from where it began, and many
# do. Mend it, and keep every pixel between 0 and 1.


# %% Answer 21d
def forge(net, X, wanted, epsilon):
    forged = X
    for _ in range(30):
        tracked = tg.Tensor(forged, requires_grad=True)
        nn.cross_entropy(net(tracked), wanted).backward()
        change = np.clip(-0.03 * np.sign(tracked.grad), -epsilon, epsilon)
        forged = np.clip(forged + change, 0, 1)
    return forged


# %%
with exercise("21d"):
    rows, limit = fresh.permutation(500)[:200], fresh.uniform(0.3, 0.35)
    targets = (y_test[rows] + fresh.integers(1, 10, 200)) % 10
    yours = forge(net, X_test[rows], targets, limit)
    expect(np.shape(yours) == (200, 64), "Return the forged pictures, in the shape of X.")
    furthest = np.abs(yours - X_test[rows]).max()
    expect(
        furthest <= limit + 1e-6,
        f"With an epsilon of {limit:.2f}, a pixel moved by {furthest:.2f}. "
        "Is the limit put on each step, or on all of the steps together?",
    )
    expect(yours.min() >= 0 and yours.max() <= 1, "Keep every pixel between 0 and 1.")
    share = accuracy(net, yours, targets)
    hint = "Do your steps go down the loss, and can they add up to the whole of epsilon?"
    expect(share > 0.7, f"Only {share:.0%} are read as the wanted digit. {hint}")
    print(f"The net reads {share:.0%} of them as whatever the forger chose.")

# %% [markdown]
# **21e. Train a net that is harder to fool.** A net learns what it is shown, and ours was never
# shown an attack. Write `train(X, y)`, which builds a new net, trains it in a loop of your own, and
# returns it. `X` has 64 pixels in each row, and the net must give ten logits. You may call
# `attack`. Remember that its backward pass also adds to the `.grad` of the net's weights. Training
# takes a few seconds, so print your progress.
#
# The net must read 80% of the test digits as they are. It must also read 45% of them when they are
# attacked, with $\epsilon = 0.15$, along its own gradients.


# %% Answer 21e
def train(X, y):
    raise NotImplementedError


# %%
with exercise("21e"):
    yours = train(X_train.copy(), y_train.copy())
    expect(isinstance(yours, nn.Module), "Return the net itself, such as an nn.MLP.")
    yours.eval()
    clean = accuracy(yours, X_test, y_test)
    expect(clean >= 0.8, f"It reads only {clean:.0%} with no attack. Does your loop learn?")
    # Huge logits can hide the gradient of the loss, so we attack the lead too.
    point, every = tg.Tensor(X_test, requires_grad=True), np.arange(500)
    scores = yours(point)
    rivals = np.where(np.eye(10)[y_test], -np.inf, scores.data).argmax(axis=1)
    (scores[every, rivals] - scores[every, y_test]).sum().backward()
    by_lead = np.clip(X_test + 0.15 * np.sign(point.grad), 0, 1)
    by_loss = attack(yours, X_test, y_test, 0.15)
    attacked = min(accuracy(yours, each, y_test) for each in (by_lead, by_loss))
    print(f"It reads {clean:.0%} as they are, and {attacked:.0%} under attack.")
    hint = "Train on what it will meet: attack each batch, using the net as it is at that step."
    expect(attacked >= 0.45, f"The target is 45%. {hint}")
    print("This is called adversarial training. It helps, but it is far from a cure.")

# %% [markdown]
# ## What to remember
#
# - Backprop gives a gradient for the input as well as for the weights. It is one more $G W^\top$.
# - A saliency map is that gradient, drawn as a picture. Take it from the logits, since a chance
#   near 1 is flat. It describes small changes to one input.
# - To move the loss most with a limit on each pixel, move every pixel by the sign of its gradient.
#   Chosen changes add up, where random ones cancel.
# - Gradient descent can change anything that has a gradient. With the weights held still, it makes
#   pictures.
