# %% [markdown]
# # 17. Side trip: your own op
#
# The engine has found the gradient of everything that we have written. Is there a function that it
# gets wrong? And if so, can we teach it?
#
# The engine knows ops such as `+`, `@` and `tanh`. Here is a function for which it has no op. Given
# $x$, it finds the $y$ for which
#
# $$
# y^3 + y = x
# $$
#
# For $x = 2$ that is $y = 1$, and for $x = 10$ it is $y = 2$. For other $x$, we can search. The
# left side rises with $y$, so we try the middle of a range, see whether it is too high, and keep
# the half that holds the answer. Sixty halvings give every digit. Recall that
# `np.where(condition, a, b)` takes `a` where the condition holds, and `b` elsewhere, so the search
# works on a whole array at once.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0


def search(x):
    low, high = -100.0, 100.0  # wide enough for any x up to a million
    for _ in range(60):
        middle = (low + high) / 2
        too_high = middle**3 + middle > x
        low = np.where(too_high, low, middle)
        high = np.where(too_high, middle, high)
    return (low + high) / 2


print("y =", search(np.array([2, 10])).round(6))

# %% [markdown]
# It works. Now let us find its slope at 2, both by a nudge and by backprop.

# %%
print(f"By a nudge: {(search(2 + 1e-6) - search(2)) / 1e-6:.4f}")
print(f"By backprop: {tg.grad(search)(2.0):.4f}")

# %% [markdown]
# Backprop says 0, and gives no warning. Look at how the code uses $x$: only in a comparison. The
# result is made of $-100$ and $100$, added and halved, and $x$ only chooses among them. Backprop
# differentiates the arithmetic that ran, which is not always the function that we meant.
#
# ## Find the slope on paper
#
# We have no formula for $y$, but we do not need one. The equation tells us how $x$ depends on $y$:
#
# $$
# \frac{dx}{dy} = 3y^2 + 1
# $$
#
# If $x$ moves 4 times as far as $y$, then $y$ moves a quarter as far as $x$. So we turn it upside
# down:
#
# $$
# \frac{dy}{dx} = \frac{1}{3y^2 + 1}
# $$
#
# At $x = 2$ we have $y = 1$, so the slope is $1/4$, as the nudge said. At $x = 10$ it is $1/13$.
# Notice that this needs only the answer, and nothing of the sixty steps that found it.
#
# ## Tell the engine
#
# In [lesson 8](08_your_own_engine.py), each of your ops did two things: it computed a value, and it
# knew how to pass a gradient back. Ours are the same. `tg.Op` takes a name, a forward function, and
# a **rule**.
#
# The forward function gets plain arrays, and the engine does not look inside it. The rule is called
# as `rule(g, out, x)`. It gets the gradient `g` that arrives, the op's output, and its
# input. It returns the gradient of the input, which is `g` times the op's own slope:
#
# $$
# \frac{\partial L}{\partial x} = g \cdot \frac{1}{3y^2 + 1}
# $$
#
# `elementwise=True` says that each number of the output depends only on the matching number of the
# input.


# %%
def rule(g, out, x):
    return g / (3 * out**2 + 1)


root = tg.Op("root", search, rule, elementwise=True)

x = tg.Value(2, name="x")
y = root(x).named("y")
tg.draw((5 * y).named("L"), "17_graph.svg")

# %% [markdown]
# The whole search is now one box. The gradient 5 arrives at $y$, is multiplied by $1/4$, and
# reaches $x$ as 1.25. Every built-in op is made in just this way.
#
# ## Check the rule
#
# The engine believes whatever a rule says. With a wrong rule, a net often still trains, only worse,
# so you may never notice. Always test a new op with `tg.gradcheck`, which compares backprop with
# nudging. Here it is on our op, and on one whose rule has `x` where it should have `out`.

# %%
print("The rule is right:", tg.gradcheck(root, [-3, 0, 2, 10]))

slip = tg.Op("slip", search, lambda g, out, x: g / (3 * x**2 + 1), elementwise=True)
print("At 0, the slip passes:", tg.gradcheck(slip, 0.0))
try:
    tg.gradcheck(slip, 2.0)
except AssertionError as error:
    print(error)

# %% [markdown]
# ("Finite differences" is the formal name for nudging.) At 0, the input and the output happen to be
# equal, so the slip goes unseen. Test at several points, and not only at round ones.
#
# One rule gives us more than gradients. The engine can run it on tensors as well as on arrays, and
# so record it as a graph. That is how it wrote the labels in our picture, and it can even go
# backwards through the rule, to find a second derivative. By the chain rule, we expect
#
# $$
# \frac{d^2y}{dx^2} = \frac{-6y}{(3y^2 + 1)^2} \cdot \frac{dy}{dx}
# $$
#
# At $y = 1$, that is $-6/64 = -0.09375$.

# %%
print(f"The second derivative at 2 is {tg.grad(tg.grad(root))(2.0):g}")

# %% [markdown]
# For this to work, write a rule with operators, and with NumPy's everyday functions, such as
# `np.exp`, `np.sqrt`, `np.where` and `np.cumsum`, which work on tensors too. Use no `.data`, and no
# `if` on a value.
#
# ## Two inputs
#
# An op needs a rule for each of its inputs, and each rule is given all of them. Take $y = a / b$.
# Its slopes are $1/b$ for $a$, and $-a/b^2 = -y/b$ for $b$. With $a = 6$ and $b = 2$, they are
# $0.5$ and $-1.5$.

# %%
ratio = tg.Op(
    "ratio",
    lambda a, b: a / b,
    lambda g, out, a, b: g / b,  # the rule for a
    lambda g, out, a, b: -g * out / b,  # the rule for b
    elementwise=True,
)
a, b = tg.Parameter([6, 6, 6]), tg.Parameter(2)
ratio(a, b).sum().backward()
print("Gradients:", a.grad, "and", b.grad)

# %% [markdown]
# The one $b$ was broadcast to meet three $a$s, so its gradient is three shares of $-1.5$. Our rule
# did not have to add them up. The engine does that for every op.
#
# **17a. A length.** Make an op, called `length`, for $\sqrt{a^2 + b^2}$. Work out both of its rules
# on paper. Each is called as `rule(g, out, a, b)`.

# %% Answer 17a
length = ...  # tg.Op("length", the function, the rule for a, the rule for b, elementwise=True)

# %%
with exercise("17a", length):
    expect(isinstance(length, tg.Op), "Make it with tg.Op.")
    sides, arriving = fresh.uniform([1, -5], [3, -4]), fresh.uniform(2, 9)
    first, second = tg.Value(sides[0]), tg.Value(sides[1])
    expect_close("length", length(first, second), np.hypot(*sides), "Check the forward function.")
    with no_autodiff():
        for one_rule in filter(None, length.rules):
            one_rule(*np.array([1.0, 5, 3, -4]))
    (arriving * length(first, second)).backward()
    right = tg.grad(lambda both: arriving * tg.hypot(*both))(sides)
    hint = "A rule returns g times the op's own slope."
    expect_close("gradient of a", first.grad, right[0], hint)
    expect_close("gradient of b", second.grad, right[1], hint)

# %% [markdown]
# ## An op, or a layer?
#
# You will seldom need an op. Write one when the engine cannot follow the calculation, or when you
# know a slope that is much cheaper or more exact than the long way round. Anything that can be
# built from existing ops needs no rule. If it has parameters, make it a module, as in
# [lesson 20](20_residual_nets.py).
#
# Our `root` is steep near 0 and flatter further out, rather like tanh, so it can serve as an
# activation. This layer gives each neuron a learned gain before it. We fit a wave, to see our rule
# at work in a real net.


# %%
class Bend(nn.Module):
    def __init__(self, width):
        self.gain = tg.Parameter(np.full(width, 3.0))

    def forward(self, x):
        return root(self.gain * x)


tg.seed(SEED)
X = np.linspace(-2, 2, 20)[:, None]
wave = np.sin(2 * X[:, 0])
net = nn.Sequential(nn.Linear(1, 16), Bend(16), nn.Linear(16, 16), Bend(16), nn.Neuron(16))

optimizer = tg.optim.Adam(net.parameters(), tg.optim.cosine_decay(0.03, 200))
for _ in range(200):
    loss = nn.mse(net(X), wave)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"The loss on the wave ends at {loss:.4f}")
tg.plot_fit(net, X, wave).figure.savefig("17_wave.svg")

# %% [markdown]
# The loss ends below 0.01. The gradient of every hidden weight came back through the rule that we
# worked out on paper.
#
# **17b. A learned leak.** Write a layer that leaves positive inputs as they are, and multiplies
# negative ones by a slope that it learns. The slope is one number, which starts at 0.25. `forward`
# takes a tensor, and returns one of the same shape. `tg.where` works like `np.where`, and passes
# the gradient to whichever side it chose.


# %% Answer 17b
class LearnedLeak(nn.Module):
    def __init__(self):
        raise NotImplementedError

    def forward(self, x):
        raise NotImplementedError


# %%
with exercise("17b"):
    layer = LearnedLeak()
    expect(len(layer.parameters()) == 1, "Keep the slope in an attribute, as a tg.Parameter.")
    given = fresh.uniform(1, 5, 4) * [-1, 1, -1, 1]
    outputs = layer(tg.Tensor(given))
    hint = "Only negative inputs are multiplied, and the slope starts at 0.25."
    expect_close("output", outputs, given * [0.25, 1, 0.25, 1], hint)
    hint = "Use the parameter itself in forward, so that it is in the graph."
    expect(isinstance(outputs, tg.Tensor) and outputs.requires_grad, hint)
    outputs.sum().backward()
    expect_close("slope's gradient", np.sum(layer.parameters()[0].grad), given[::2].sum(), hint)

# %% [markdown]
# ## Exercises
#
# **17c. Find the bug.** `softplus` is $\log(1 + e^x)$, a ReLU with a rounded corner, and its slope
# is the sigmoid. This op gives the right gradient when it is the last step of a calculation.
# Anywhere else, it is wrong. Mend it.

# %% Answer 17c
softplus = tg.Op(
    "softplus",
    lambda x: np.log(1 + np.exp(x)),
    lambda g, out, x: tg.sigmoid(x),
    elementwise=True,
)

# %%
with exercise("17c"):
    given, arriving = fresh.normal(size=4), fresh.uniform(2, 5, 4)
    expect(isinstance(softplus, tg.Op) and softplus is not tg.softplus, "Mend your own op.")
    expect_close("value", softplus(given), tg.softplus(given), "The forward function was right.")
    both = [tg.grad(lambda x, op=op: op(x) @ arriving)(given) for op in (softplus, tg.softplus)]
    expect_close("gradient", *both, "A slope is only half of the chain rule. What arrives?")

# %% [markdown]
# **17d. An op that mixes its inputs.** `np.cumsum` gives running totals: it turns $(x_1, x_2, x_3)$
# into $(x_1,\; x_1 + x_2,\; x_1 + x_2 + x_3)$. It is not elementwise, since one input reaches
# several outputs. Write its rule, for an array of one axis and any length. `g`, `out` and `x` are
# arrays of that length, and you return one too. Work out the case of three on paper first.
# `g[::-1]` is `g` in reverse order.


# %% Answer 17d
def totals_rule(g, out, x):
    raise NotImplementedError


# %%
with exercise("17d"):
    for count in (3, 7):
        given, arriving = fresh.normal(size=(2, count))
        right = tg.grad(lambda x, g: tg.cumsum(x) @ g)(given, arriving)
        with no_autodiff():
            yours = totals_rule(arriving.copy(), np.cumsum(given), given)
        hint = "Paths add. Which outputs is the first input in? And the last?"
        expect_close("gradient", yours, right, hint, rtol=5e-3)

# %% [markdown]
# **17e. A rule that lies.** Rounding has a slope of 0 almost everywhere, so no gradient gets
# through it. Suppose that we make a rounding op whose rule returns `g` unchanged, as if the slope
# were 1. We start at $w = 0.2$, and run descent on $(\text{round}(w) - 3)^2$, at a rate of 0.1.
# What happens to the loss?

# %% Answer 17e
guess = ...  # "stays", "reaches 0" or "diverges"

# %%
with exercise("17e", guess):
    rounded = tg.Op("rounded", lambda x: np.round(x), lambda g, out, x: g, elementwise=True)
    at = 0.2
    for _ in range(50):
        at = at - 0.1 * tg.grad(lambda w: (rounded(w) - 3) ** 2)(at)
    seen = {0: "reaches 0", 9: "stays"}.get((round(at) - 3) ** 2, "diverges")
    expect(guess == seen, "The engine believes the rule. Work out the first two steps by hand.")
    print(f"w ends at {at:.1f}, which rounds to 3. The rule is false, but it points the right way.")
    print("This trick, called straight-through, trains nets whose weights must be whole numbers.")

# %% [markdown]
# ## What to remember
#
# - Backprop differentiates the arithmetic that ran. It cannot see through a comparison or a search.
# - An op is a forward function, and a rule for each input. A rule returns `g` times the op's own
#   slope, added up over the outputs that the input reaches.
# - The engine believes your rule, so test it with `tg.gradcheck`, at several points.
# - A layer that is built from existing ops needs no rule at all.
