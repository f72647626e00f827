# %% [markdown]
# # 20. Residual nets
#
# In [lesson 12](12_deep_nets.py), the right first weights let us train ten layers. Why not thirty,
# or a hundred?
#
# A deeper net ought never to be worse. Its extra layers could hand on their input unchanged, and
# then it would be the shallow net again. Let us see whether training finds that out. The data is
# the digits of [lesson 9](09_softmax.py). Each net has a first layer, from the 64 pixels to 24
# numbers, and a last layer, from 24 numbers to 10 logits. Between them we put **blocks**: small
# nets, each of which takes 24 numbers and gives 24.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.engine import ancestors  # only for a check
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
pictures, labels = data.digits()
pixels, labels = pictures.reshape(-1, 64)[:1280], labels[:1280]

# %% [markdown]
# Our first kind of block is two layers. One has ReLUs, and so it gets He weights. The other has no
# activation, and so it gets a spread of $\sqrt{1/k}$, for its $k$ inputs. For a square layer, that
# is what `init="glorot"` gives. So both keep the size of what passes through them.


# %%
def plain_block(width):
    return nn.Sequential(
        nn.Linear(width, width, "relu", init="he"),
        nn.Linear(width, width, init="glorot"),
    )


def stack(block, count, *ending):
    tg.seed(SEED)
    blocks = [block(24) for _ in range(count)]
    return nn.Sequential(nn.Linear(64, 24), *blocks, *ending, nn.Linear(24, 10))


# %% [markdown]
# We train a net of one block, and a net of sixteen, in just the same way.


# %%
def learn(name, net):
    first = nn.cross_entropy(net(pixels), labels)
    history = tg.fit(
        net,
        pixels,
        labels,
        loss=nn.cross_entropy,
        optimizer=tg.optim.Adam(net.parameters(), lr=0.003),
        epochs=6,
        batch_size=64,
    )
    print(f"{name}: the loss goes from {first:.2f} to {history.final_loss:.2f}")
    return history


shallow = learn("1 plain block", stack(plain_block, 1))
deep = learn("16 plain blocks", stack(plain_block, 16))

# %% [markdown]
# The deep net is far worse. This is not overfitting, for these are the losses on the training rows.
# It could do as well as the shallow net, but descent is slow to find the way.
#
# What has gone wrong? Let us follow the digits through a new deep net. After every fourth block we
# print the size of the numbers: the root of their mean square, as in lesson 12. We also ask whether
# the digits can still be told apart, by a crude test. It finds the average row for each of the ten
# digits, and counts the rows that lie nearest to their own digit's average. `np.argmin` is like
# `argmax`, but finds the place of the smallest.


# %%
def told_apart(h):
    averages = [h[labels == digit].mean(axis=0) for digit in range(10)]
    distances = [((h - average) ** 2).sum(axis=1) for average in averages]
    return np.mean(np.argmin(distances, axis=0) == labels)


def follow(net):
    h = pixels
    for count in range(17):
        h = net.layers[count](h).data
        if count % 4 == 0:
            size = np.sqrt(np.mean(h**2))
            print(f"{count:2} blocks: size {size:6.2f}, told apart {told_apart(h):.0%}")


follow(stack(plain_block, 16))

# %% [markdown]
# The size drifts, but by nothing like the factors of a million that we saw in lesson 12. The
# trouble is in the other column. Before the blocks, the test gets over 75% right. After them it
# gets under 30%, where guessing would get 10%.
#
# Each random layer stirs the numbers, and each ReLU throws half of them away. So the last layers
# see a scrambled input, and the first layers get their gradient through the same scramble. To hand
# on its input unchanged, a block would need very special weights, and random ones are nothing like
# them.
#
# ## Make doing nothing easy
#
# So let us build a block that hands on its input unless it has a reason not to. Call the two layers
# $f$. In place of $f(x)$, the block gives
#
# $$
# y = x + f(x)
# $$
#
# Now the layers need only learn what to *change*, which is called the **residual**. If $f$ gives 0,
# the block does nothing. The path that carries $x$ round $f$ is a **skip connection**, and a net of
# such blocks is a **residual net**.
#
# Now go backwards. $x$ is used twice, so there are two paths, and paths add. If the gradient $g$
# arrives at $y$, then
#
# $$
# \frac{\partial L}{\partial x} = g + g\,f'(x)
# $$
#
# The first term is $g$ itself. It has not been multiplied by any weight, or stopped by any ReLU.
#
# Try it with one number. Let $f(x) = wx$, with $w = 0.1$ and $x = 2$. Then $y = 2.2$. If $y$ is
# itself the loss, $g$ is 1, and the gradient of $x$ should be $1 + 0.1$.

# %%
x, w = tg.Value(2, name="x"), tg.Value(0.1, name="w")
y = (x + (w * x).named("f")).named("y")
tg.draw(y, "20_skip.svg")

# %% [markdown]
# Two arrows leave $x$, and its gradient of 1.1 is the sum of what comes back along them.
#
# Put three such blocks in a row, with the slopes $a$, $b$ and $c$ for their three $f$s. With no
# skips, the gradient is multiplied by $abc$. With them, it is multiplied by
#
# $$
# \begin{aligned}
# &(1 + a)(1 + b)(1 + c) \\
# &= 1 + (a + b + c) \\
# &\quad + (ab + ac + bc) + abc
# \end{aligned}
# $$
#
# There is one term for each way through the net, since at each block we may go through $f$ or round
# it. The plain net has only the last and longest way. If each slope is 0.1, it passes back 0.001.
# The residual net passes back $1 + 0.3 + 0.03 + 0.001 = 1.331$, nearly all of it along the short
# ways. So every block, however early, hears from the loss directly.


# %%
def plain_chain(x):
    return 0.1 * (0.1 * (0.1 * x))


def residual_chain(x):
    for _ in range(3):
        x = x + 0.1 * x
    return x


print(f"Plain: {tg.grad(plain_chain)(2.0):.3f}")
print(f"Residual: {tg.grad(residual_chain)(2.0):.3f}")

# %% [markdown]
# **20a. Back through a block.** Now do it for whole layers, in NumPy, with the rules of
# [lesson 7](07_backprop_by_hand.py). The block is `Y = X + relu(X @ W1) @ W2`, and `G` is the
# gradient of `Y`. Return the gradient of `X`. `X` and `G` have the shape `(rows, width)`, `W1` has
# `(width, hidden)`, and `W2` has `(hidden, width)`.


# %% Answer 20a
def back_through_block(X, W1, W2, G):
    raise NotImplementedError


# %%
with exercise("20a"):
    given = [fresh.normal(size=shape) for shape in [(6, 3), (3, 5), (5, 3), (6, 3)]]
    right = tg.grad(lambda X, W1, W2, G: ((X + tg.relu(X @ W1) @ W2) * G).sum())(*given)
    with no_autodiff():
        yours = back_through_block(*(array.copy() for array in given))
    hint = "Go back through W2, the ReLU and W1. The ReLU's slope is 1 where X @ W1 > 0."
    if np.shape(yours) == right.shape and np.allclose(yours + given[3], right):
        hint = "That is the path through f. X has a second path."
    expect_close("gradient", yours, right, hint, rtol=5e-3)

# %% [markdown]
# ## A module of your own
#
# `nn.Sequential` cannot build this block, since it only passes each result on to the next layer. We
# need a layer of our own. Every layer and net that you have used is a **module**: an object of a
# class that is built on `nn.Module`. To write one, you write two methods.
#
# - `__init__` runs once, when the module is made. It makes the layers, and any `tg.Parameter`s, and
#   keeps them in attributes of `self`.
# - `forward` runs whenever the module is called, as in `block(x)`. It computes the output.
#
# There is no backward method to write, since `forward` is made of ops that the engine knows.


# %%
class Residual(nn.Module):
    def __init__(self, width):
        self.f = plain_block(width)

    def forward(self, x):
        return x + self.f(x)


block = Residual(24)
for name, parameter in block.named_parameters().items():
    print(name, parameter.shape)

# %% [markdown]
# The brackets in `class Residual(nn.Module)` give our class all the methods of `nn.Module`, such as
# `.parameters()`, `.eval()` and `.state_dict()`. These search the attributes, and the modules and
# lists in them, so they found our four parameters unaided. `.named_parameters()` also tells where
# each was found.
#
# Let us follow the digits through sixteen of these, and then train them.

# %%
follow(stack(Residual, 16))
bare = learn("16 residual blocks", stack(Residual, 16))

# %% [markdown]
# The loss now falls a very long way. But it has to, for we have a new trouble: the size explodes,
# and the first loss is huge. Lesson 12 tells us why. $f$ keeps the size of its input, and its last
# weights are independent draws with a mean of 0. So the mean squares of $x$ and $f(x)$ add:
#
# $$
# \begin{aligned}
# E[y^2] &= E[x^2] + E[f(x)^2] \\
# &= 2\,E[x^2]
# \end{aligned}
# $$
#
# Sixteen blocks double it sixteen times, and so multiply the size by about $\sqrt{2^{16}} = 256$.
# Layers as narrow as ours follow that only roughly. Each block was meant to make a small change.
# But each one shouts as loudly as all those before it put together, and so the digits still get
# scrambled.
#
# ## Layer norm
#
# The cure is to standardise what goes into $f$. Then $f(x)$ has a mean square of about 1, however
# large $x$ has grown. Each block *adds* 1 to the mean square, in place of doubling it. Sixteen
# blocks give a size of about $\sqrt{16} = 4$, and the later ones make smaller and smaller changes
# by comparison.
#
# Batch norm would do. But there is a simpler way, which needs no batch. **Layer norm** standardises
# each *row* by itself, using the mean $\mu$ and the variance $v$ of that row's own numbers:
#
# $$
# \text{scale} \cdot \frac{x - \mu}{\sqrt{v + 10^{-5}}} + \text{shift}
# $$
#
# As in batch norm, each column has a learned scale and shift, which start at 1 and 0. The row 1, 3,
# 5, 7 has $\mu = 4$ and $v = 5$, so it becomes $-1.34$, $-0.45$, $0.45$, $1.34$. The row 0, 0, 0,
# 40 has $\mu = 10$ and $v = 300$, so it becomes $-0.58$ three times, and then $1.73$.

# %%
print(nn.LayerNorm(4)([[1, 3, 5, 7], [0, 0, 0, 40]]).data.round(2))

# %% [markdown]
# | | Batch norm | Layer norm |
# |---|---|---|
# | Standardises each | column | row |
# | A row depends on other rows | in training | never |
# | Training and evaluation modes | differ | are the same |
#
# The norm goes on the way into $f$, and never on the skip connection, which must stay clear. One
# more goes after the last block, so that the last layer gets numbers of size 1 too. Given an
# `example=` of the input, `tg.draw` shows how any module is wired. Here is a net of just two
# blocks.


# %%
class Block(nn.Module):
    def __init__(self, width):
        self.norm = nn.LayerNorm(width)
        self.f = plain_block(width)

    def forward(self, x):
        return x + self.f(self.norm(x))


two_blocks = stack(Block, 2, nn.LayerNorm(24))
tg.draw(two_blocks, "20_blocks.svg", example=pixels[:5])

# %% [markdown]
# A block that repeats is drawn once. Find the arrow that goes round its layers, straight to the
# sum. Now for sixteen.

# %%
follow(stack(Block, 16))
normed = learn("16 with layer norm", stack(Block, 16, nn.LayerNorm(24)))
runs = {"1 plain": shallow, "16 plain": deep, "16 residual, with norm": normed}
tg.plot_loss(runs).figure.savefig("20_loss.svg")

# %% [markdown]
# The size grows gently, to between 3 and 6. Even through sixteen random blocks, our crude test
# tells about half of the digits apart, or more. The net is as deep as the one that failed, and its
# loss ends below 0.2. These digits are too easy to need such depth, but depth has stopped doing
# harm. Nearly every very deep net is built this way, and you will meet this very block again in the
# GPT of [lesson 16](16_gpt.py).
#
# ## Exercises
#
# **20b. Write layer norm.** Write it as a module, without `nn.LayerNorm`. `RowNorm(width)` keeps
# two parameters, `self.scale` and `self.shift`, each of the shape `(width,)`. They start as ones
# and as zeros. `forward` takes a tensor of the shape `(rows, width)`, and returns one of that
# shape. A tensor's `.mean` and `.var` both take `axis=` and `keepdims=`.


# %% Answer 20b
class RowNorm(nn.Module):
    def __init__(self, width):
        raise NotImplementedError

    def forward(self, x):
        raise NotImplementedError


# %%
with exercise("20b"):
    yours, ours = RowNorm(6), nn.LayerNorm(6)
    kept = yours.named_parameters()
    expect(set(kept) == {"scale", "shift"}, "Keep a tg.Parameter in self.scale, and in self.shift.")
    expect_close("first scale", kept["scale"], np.ones(6), "One for each column.")
    expect_close("first shift", kept["shift"], np.zeros(6), "One for each column.")
    kept["scale"].data = ours.weight.data = fresh.uniform(1, 2, 6)
    kept["shift"].data = ours.bias.data = fresh.normal(size=6)
    for count in (6, 3):
        rows, arriving = tg.Parameter(fresh.normal(5, 9, (count, 6))), fresh.normal(size=(count, 6))
        hint = "Standardise each row, with keepdims=True. Then use the scale and the shift."
        expect_close("output", yours(rows), ours(rows), hint, rtol=1e-3)
        both = [tg.gradients((norm(rows) * arriving).sum(), [rows])[0] for norm in (yours, ours)]
        expect_close("gradient", *both, "Keep the mean and the variance in the graph.", rtol=1e-3)

# %% [markdown]
# **20c. A silent start.** There is another cure for the explosion: give the *second* layer of each
# $f$ weights of 0, with `init="zeros"`. Every block then starts by doing nothing at all. But can it
# learn? In the very first backward pass, which of $f$'s two layers get a gradient for their weights
# that is not 0?

# %% Answer 20c
guess = ...  # "first", "second", "both" or "neither"

# %%
with exercise("20c", guess):
    one, two = nn.Linear(8, 8, "relu"), nn.Linear(8, 8, init="zeros")
    rows = fresh.normal(size=(20, 8))
    nn.mse(rows + two(one(rows)), fresh.normal(size=(20, 8))).backward()
    seen = ["neither", "first", "second", "both"][one.weight.grad.any() + 2 * two.weight.grad.any()]
    expect(guess == seen, "A layer's weights get X.T @ G, and it passes back G @ W.T. Which is 0?")
    print("The second layer's gradient does not depend on its own weights, so it learns.")
    print("It passes back 0 at first. After one step it is no longer 0, and both learn.")

# %% [markdown]
# **20d. Find the bug.** This block looks like ours, and it runs. But when its $f$ gives 0, it does
# not hand on its input unchanged. Mend `forward`, so that it computes just what `Block` does.


# %% Answer 20d
class Faulty(nn.Module):
    def __init__(self, width):
        self.norm = nn.LayerNorm(width)
        self.f = plain_block(width)

    def forward(self, x):
        x = self.norm(x)
        return x + self.f(x)


# %%
with exercise("20d"):
    yours, ours = Faulty(8), Block(8)
    ours.norm, ours.f = yours.norm, yours.f
    rows = tg.Tensor(fresh.normal(3, 5, (4, 8)))
    hint = "Which x goes along the skip connection? Only the input of f should be standardised."
    expect_close("output", yours(rows), ours(rows), hint)

# %% [markdown]
# **20e. Forty layers.** Write `train(X, y)`, which builds a very deep net, trains it, and returns
# it. `X` holds 1,200 digits, in the shape `(1200, 64)`, and `y` holds their labels. The net gives
# 10 logits for each row.
#
# The longest way through your net must pass through at least 40 layers of weights, and the target
# is 88% right on other digits. Write a block of your own. If it starts silent, as in 20c, it needs
# no norm, and runs faster. A width of 24, and 8 epochs in batches of 64, are enough, with Adam at a
# rate that falls from 0.005. A schedule counts steps, which here are 8 epochs times 19 batches.


# %% Answer 20e
def train(X, y):
    raise NotImplementedError


# %%
with exercise("20e"):
    images, truth = data.digits()
    order = fresh.permutation(len(truth))
    images, truth = images.reshape(-1, 64)[order], truth[order]
    trained = train(images[:1200], truth[:1200])
    expect(isinstance(trained, nn.Module), "Return the net.")
    logits = trained.eval()(images[1200:])
    expect(logits.shape == (len(truth) - 1200, 10), "The net must give 10 logits for each row.")
    depths = {}
    for node in ancestors(logits):
        before = max((depths.get(id(source), 0) for source in node.inputs), default=0)
        depths[id(node)] = before + (node.op is tg.matmul)
    depth = depths[id(logits)]
    expect(depth >= 40, f"The longest way passes through {depth} layers, and needs 40.")
    score = np.mean(logits.data.argmax(axis=1) == truth[1200:])
    print(f"Your net of {depth} layers gets {score:.1%} of the new digits right.")
    hint = (
        "Give each block a skip connection, and a silent start or a norm. "
        "If you have, does your schedule last for all the steps, epochs times batches?"
    )
    expect(score >= 0.88, hint)

# %% [markdown]
# ## What to remember
#
# - A very deep plain net trains badly, even with good first weights.
# - A residual block gives $x + f(x)$. Its gradient is $g + g\,f'(x)$, so $g$ has a clear way back
#   to every block.
# - Mean squares add. To keep the size in hand, standardise the input of $f$, or start $f$ at 0.
# - Layer norm standardises each row by itself, and is the same in training and in evaluation.
# - To write a module, make its parts in `__init__`, and compute its output in `forward`.
