# %% [markdown]
# # 7. Backprop by hand
#
# In [lesson 6](06_xor.py), `backward` found a gradient for every weight of a hidden layer. The data
# never said what a hidden neuron should give. So how did it know which way to move those weights?
#
# In this lesson you do the whole job yourself, first on single numbers and then on matrices. It
# comes down to four rules. The aim is that you can work them out again when you have forgotten
# them, so have a pencil ready.
#
# ## A hidden layer, one number at a time
#
# Here is about the smallest net with a hidden layer. It has one input, two ReLUs, one output, and
# no biases. Its loss is the squared error.
#
# $$
# \begin{aligned}
# z_1 &= w_1 x & h_1 &= \operatorname{relu}(z_1) \\
# z_2 &= w_2 x & h_2 &= \operatorname{relu}(z_2) \\
# \hat y &= u_1 h_1 + u_2 h_2 & L &= (\hat y - y)^2
# \end{aligned}
# $$
#
# The cell builds it, with `pred` for $\hat y$, and draws it with `show="blank"`. That gives the
# inputs, and leaves the rest to us.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff


def tiny_net(target, **numbers):
    names = ["x", "w1", "w2", "u1", "u2"]
    x, w1, w2, u1, u2 = (tg.Value(numbers[n], name=n) for n in names)
    h1 = tg.relu((w1 * x).named("z1")).named("h1")
    h2 = tg.relu((w2 * x).named("z2")).named("h2")
    pred = (u1 * h1 + u2 * h2).named("pred")
    return ((pred - target) ** 2).named("L")


loss = tiny_net(x=2, w1=1.5, w2=-1, u1=2, u2=5, target=1)
tg.draw(loss, "07_tiny.svg", direction="down", show="blank")

# %% [markdown]
# Go forward first, and write down every value, because the way back needs them. We get $z_1 = 3$
# and $z_2 = -2$. So $h_1 = 3$, $h_2 = 0$, $\hat y = 6$ and $L = 25$.
#
# Now go back, with the two rules of [lesson 1](01_chain_rule.py). A gradient is **the gradient that
# arrives, times the local slope**. And if a number is used more than once, **its paths add**.
#
# The slope of the square is twice the error, so the gradient of $\hat y$ is $2(6 - 1) = 10$. That
# 10 arrives at the product $u_1 h_1$. In a product, the slope for one factor is the other factor:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial u_1} &= 10 \cdot h_1 = 30 \\[6pt]
# \frac{\partial L}{\partial h_1} &= 10 \cdot u_1 = 20
# \end{aligned}
# $$
#
# That 20 answers our question. A hidden neuron has no target, but it does have a gradient. It says
# that $h_1$ should be smaller, and how much that matters. From there we carry on to $w_1$ in the
# same way.
#
# The cell has all of the working. `tg.mark` takes a loss and a dict of gradients, and marks each
# line.

# %%
working = {
    "pred": 2 * (6 - 1),
    "u1": 10 * 3,
    "u2": 10 * 0,
    "h1": 10 * 2,
    "h2": 10 * 5,
    "z1": 20 * 1,  # this ReLU is on, so its slope is 1
    "z2": 50 * 0,  # this one is off, so nothing gets through
    "w1": 20 * 2,
    "w2": 0 * 2,
    "x": 20 * 1.5 + 0 * -1,  # x is used twice, so it gets two shares
}
print(tg.mark(loss, working))

# %% [markdown]
# All ten are right. Notice that we found the 10 once, and the 20 once, and then used them again and
# again. That is why backprop is cheap.
#
# It is also why one slip spoils every line after it. Here we forget to multiply by the 10 at `h1`.
# `tg.mark` finds the slip, says what it looks like, and gives credit for the lines that follow from
# it.

# %%
print(tg.mark(loss, {"pred": 10, "h1": 2, "z1": 2, "w1": 4}))

# %% [markdown]
# **7a. Your turn.** Here is the same net with other numbers, and a target of −0.5. Go forward and
# then back on paper. Fill in the gradient of each name, as a number or as arithmetic. Three
# significant figures are enough.

# %%
your_loss = tiny_net(x=3, w1=2, w2=0.5, u1=-1, u2=2, target=-0.5)
tg.draw(your_loss, "07_blank.svg", direction="down", show="blank")

# %% Answer 7a
by_hand = {
    "pred": ...,
    "u1": ...,
    "u2": ...,
    "h1": ...,
    "h2": ...,
    "w1": ...,
    "w2": ...,
    "x": ...,
}

# %%
with exercise("7a", by_hand):
    with no_autodiff():
        lines = dict.fromkeys(["pred", "u1", "u2", "h1", "h2", "w1", "w2", "x"]) | by_hand
    marks = tg.mark(your_loss, lines)
    expect(marks.passed, f"\n{marks}\nIf even pred is wrong, check your forward pass first.")

# %% [markdown]
# ## A whole layer: the obvious guess
#
# A real layer has thousands of weights, and we cannot write a line for each. We want one rule for
# all of $Z = XW + b$. Here is a layer that is small enough to follow, with two examples, two inputs
# and two neurons:
#
# $$
# X = \begin{pmatrix} 1 & 2 \\ 3 & -1 \end{pmatrix} \quad
# W = \begin{pmatrix} 3 & 1 \\ -2 & 2 \end{pmatrix}
# $$
#
# Suppose that the backward pass has got as far as $Z$. Each number in $Z$ then has a gradient. We
# keep those in a matrix $G$ of the same shape, so that $G_{ij}$ is $\partial L / \partial Z_{ij}$.
# Every gradient is kept in this way: **it has the shape of the thing that it belongs to**.
#
# The layer need not know where $G$ came from. In our example the loss is the sum of the squares of
# $Z - Y$, for some targets $Y$. So $G = 2(Z - Y)$, which comes to
#
# $$
# G = \begin{pmatrix} 2 & -4 \\ 6 & 10 \end{pmatrix}
# $$
#
# What is the gradient of $W$? For single numbers it would be the input times the gradient that
# arrives. So the obvious guess is `X @ G`. We can test that against the engine. `tg.grad(f)` turns
# a function `f` into a new function, which gives the gradient of `f` at the array that you pass.

# %%
X = np.array([[1.0, 2], [3, -1]])
W = np.array([[3.0, 1], [-2, 2]])
b = np.array([1.0, 0])
Y = np.array([[-1.0, 7], [9, -4]])


def layer_loss(X, W, b):
    return ((X @ W + b - Y) ** 2).sum()


G = 2 * (X @ W + b - Y)
print("G:", G, sep="\n")
print("Our guess:", X @ G, sep="\n")
print("The engine:", tg.grad(lambda W: layer_loss(X, W, b))(W), sep="\n")

# %% [markdown]
# The guess has the right shape and raises no error, and every number in it is wrong. We had better
# derive the rule.
#
# ## Rule 1: the weights
#
# When a matrix formula puzzles you, **write it out as single numbers**. The first index is the row
# and the second is the column. Both count from 0, as in Python.
#
# $$
# \begin{aligned}
# Z_{00} &= X_{00} W_{00} + X_{01} W_{10} + b_0 \\
# Z_{01} &= X_{00} W_{01} + X_{01} W_{11} + b_1 \\
# Z_{10} &= X_{10} W_{00} + X_{11} W_{10} + b_0 \\
# Z_{11} &= X_{10} W_{01} + X_{11} W_{11} + b_1
# \end{aligned}
# $$
#
# These are only sums and products, which you can already do. Pick one weight, say $W_{10}$, and
# ask: **where is it used?** It is in $Z_{00}$, where its slope is $X_{01}$. It is also in $Z_{10}$,
# where its slope is $X_{11}$. That is one path for each example. Multiply each slope by the
# gradient that arrives there, and add the paths:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial W_{10}} &= X_{01} G_{00} + X_{11} G_{10} \\
# &= 2 \cdot 2 + (-1) \cdot 6 = -2
# \end{aligned}
# $$
#
# The engine has −2 in row 1, column 0, at the bottom left. Before you read on, do the same for
# $W_{01}$. You should get 26.
#
# Now do it for any weight, in a layer of any size. We use $i$ for an example, $k$ for an input and
# $j$ for a neuron:
#
# $$
# Z_{ij} = \sum_k X_{ik} W_{kj} + b_j
# $$
#
# The weight $W_{kj}$ joins input $k$ to neuron $j$. It is used in $Z_{ij}$ for every example $i$,
# with the slope $X_{ik}$. So the paths add up over $i$:
#
# $$
# \frac{\partial L}{\partial W_{kj}} = \sum_i X_{ik} \, G_{ij}
# $$
#
# The calculus is done. It remains to say this sum with `@`. It is the dot product of *column* $k$
# of $X$ with column $j$ of $G$. But a matrix product takes *rows* from its left side, and that is
# why our guess failed. So we turn the columns of $X$ into rows. That is the transpose, `X.T` or
# $X^\top$, for which $(X^\top)_{ki} = X_{ik}$:
#
# $$
# \frac{\partial L}{\partial W_{kj}} = \sum_i (X^\top)_{ki} \, G_{ij}
# $$
#
# Now the index that we sum over is on the inside, next to itself, as in any matrix product. So
#
# $$
# \boxed{\frac{\partial L}{\partial W} = X^\top G}
# $$
#
# This is the `X.T @ error` of [lesson 4](04_house_prices.py), with a column for each neuron.
#
# ## Rule 2: the inputs
#
# We cannot change the data. But in a later layer, $X$ is the output of the layer before, which is
# waiting for its own $G$. So we need the gradient of $X$ too.
#
# Ask the same question. Where is $X_{01}$ used? Look at the four lines again. It is in $Z_{00}$,
# with the slope $W_{10}$, and in $Z_{01}$, with the slope $W_{11}$. This time there is one path for
# each neuron:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial X_{01}} &= G_{00} W_{10} + G_{01} W_{11} \\
# &= 2 \cdot (-2) + (-4) \cdot 2 = -12
# \end{aligned}
# $$
#
# In general, $X_{ik}$ is used in $Z_{ij}$ for every neuron $j$, with the slope $W_{kj}$. So the
# paths add up over $j$. To get that index on the inside, we must transpose $W$:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial X_{ik}} &= \sum_j G_{ij} \, W_{kj} \\
# &= \sum_j G_{ij} \, (W^\top)_{jk}
# \end{aligned}
# $$
#
# $$
# \boxed{\frac{\partial L}{\partial X} = G \, W^\top}
# $$
#
# On the way forward, $W$ carries values from the inputs to the neurons. On the way back, $W^\top$
# carries gradients from the neurons to the inputs, along the same weights.
#
# ## Rule 3: the bias
#
# Where is $b_0$ used? In $Z_{00}$ and $Z_{10}$, each time with a slope of 1. So its gradient is
# $2 + 6 = 8$. Broadcasting copied the bias to every row, and each copy is a path:
#
# $$
# \boxed{\frac{\partial L}{\partial b_j} = \sum_i G_{ij}}
# $$
#
# In NumPy that is `G.sum(axis=0)`. Whatever is copied on the way forward is summed on the way back.
#
# The next cell works out all three rules, and then has the engine draw the layer.

# %%
print("W gets", X.T @ G, sep="\n")
print("X gets", G @ W.T, sep="\n")
print("b gets", G.sum(axis=0))

inputs = tg.Parameter(X, name="X")
Z = (inputs @ tg.Parameter(W, name="W") + tg.Parameter(b, name="b")).named("Z")
tg.draw(((Z - Y) ** 2).sum(), "07_layer.svg", direction="down")

# %% [markdown]
# Find $G$ in the box of `Z`, and then compare the gradients in the boxes of `W`, `X` and `b` with
# ours. The rules are written on the arrows, or **edges**, with ↑ in place of $G$.
#
# Shapes give you a quick test. Say that there are 5 examples, 2 inputs and 3 neurons, so that $G$
# is `(5, 3)`.
#
# | Gradient of | Rule | Shapes | Result |
# |---|---|---|---|
# | $W$ | `X.T @ G` | `(2, 5) @ (5, 3)` | `(2, 3)` |
# | $X$ | `G @ W.T` | `(5, 3) @ (3, 2)` | `(5, 2)` |
# | $b$ | `G.sum(axis=0)` | `(5, 3)`, summed down | `(3,)` |
#
# With three different sizes, no other order of the factors gives the right shape. Our bad guess
# would have raised an error at once. It ran only because the matrices were square, so test your own
# code on ones that are not.
#
# ## Rule 4: the activation
#
# An activation, $H = f(Z)$, works on each number separately. So where is $Z_{ij}$ used? In
# $H_{ij}$, and nowhere else. There is one path, and nothing to add up. If $G$ is now the gradient
# that arrives at $H$, then
#
# $$
# \boxed{\frac{\partial L}{\partial Z_{ij}} = G_{ij} \, f'(Z_{ij})}
# $$
#
# This is a product element by element: `*` in NumPy, and not `@`. For a ReLU it is `G * (Z > 0)`,
# since `True` counts as 1 and `False` as 0. For tanh, the slope $f'$ is $1 - H_{ij}^2$.
#
# That is all that a net needs. Start with the gradient of the loss. Then take the layers from last
# to first. At each one, rules 1 and 3 give the gradients of its parameters, and rules 2 and 4 give
# the $G$ for the layer before.
#
# ## Checking a gradient
#
# A wrong gradient often raises no error. The net just learns badly. So check every gradient that
# you derive, by nudging. That is too slow for training, but it is fine for one small test.
#
# We nudge one element at a time, both up and down by a small step $\varepsilon$. That measures the
# slope across the point, which is far more accurate than on one side of it:
#
# $$
# \frac{\partial L}{\partial w} \approx \frac{L(w + \varepsilon) - L(w - \varepsilon)}{2\varepsilon}
# $$
#
# In the cell, `np.ndindex` lists every position in an array of a given shape. We check rule 2.


# %%
def by_nudging(f, array, step=1e-6):
    gradient = np.zeros(array.shape)
    for position in np.ndindex(array.shape):
        nudge = np.zeros(array.shape)
        nudge[position] = step
        gradient[position] = (f(array + nudge) - f(array - nudge)) / (2 * step)
    return gradient


nudged = by_nudging(lambda X: layer_loss(X, W, b), X)
print(f"Rule 2 is out by at most {abs(nudged - G @ W.T).max():.0e}")
print(f"Without its transpose, by {abs(nudged - G @ W).max():.0f}")
print("The engine passes:", tg.gradcheck(layer_loss, X, W, b))

# %% [markdown]
# The right rule is out by less than a millionth, which is rounding. The wrong one is out by 30.
# `tg.gradcheck` does the same test on the engine's own gradients, for every argument of a function.
# It returns `True`, or raises an error that names the element at fault.
#
# One warning: a nudge that crosses the corner of a ReLU measures a mix of two slopes. If a check
# fails for just one neuron, see whether its pre-activation is 0 on some row.
#
# ## Exercises
#
# **7b. A whole net.** Write the backward pass of a net with one hidden layer, in NumPy. The forward
# pass is given. `X` has $n$ rows, and `pred` and `y` both have the shape `(n, 1)`. Return a dict
# with the keys `"pred"`, `"U"`, `"H"`, `"Z"`, `"W"` and `"b"`, and the gradient of each. Work in
# that order. The loss is a mean, so each row's squared error is divided by $n$.


# %% Answer 7b
def backward(X, W, b, U, y):
    Z = X @ W + b
    H = np.tanh(Z)
    pred = H @ U
    # The loss is np.mean((pred - y) ** 2).
    raise NotImplementedError


# %%
def check_whole_net(n):
    shapes = [(n, 2), (2, 3), 3, (3, 1), (n, 1)]
    X, W, b, U, y = (fresh.uniform(-1, 1, shape) for shape in shapes)
    with no_autodiff():
        yours = backward(X.copy(), W.copy(), b.copy(), U.copy(), y.copy())
    expect(isinstance(yours, dict), 'Return a dict, such as {"pred": ..., "U": ...}.')

    W, b, U = tg.Parameter(W), tg.Parameter(b), tg.Parameter(U)
    Z = X @ W + b
    H = tg.tanh(Z)
    pred = H @ U
    ((pred - y) ** 2).mean().backward()
    for name, node, hint in [
        ("pred", pred, "Go back through the mean and the square. Take n from the arrays."),
        ("U", U, "U is the last layer's weights. What is that layer's input, and its G?"),
        ("H", H, "H is the last layer's input, so this is rule 2."),
        ("Z", Z, "Multiply the gradient of H by the slope of tanh, element by element."),
        ("W", W, "Use rule 1. The gradient that arrives at this layer is that of Z."),
        ("b", b, "The bias is copied to every row of Z, and the paths add."),
    ]:
        expect(name in yours, f'Your dict has no "{name}".')
        right = node.grad
        if np.squeeze(yours[name]).shape == right.squeeze().shape:  # (1, 3) will do for (3,)
            right = right.reshape(np.shape(yours[name]))
        expect_close(f"gradient of {name}", yours[name], right, hint, rtol=5e-3)


with exercise("7b"):
    check_whole_net(5)
    check_whole_net(7)

# %% [markdown]
# **7c. Predict.** In a layer $Z = XW + b$, one input is 0 in every example. What does that do to
# the gradient of $W$? Say `"row"` if one of its rows is all zeros, `"column"` if one of its columns
# is, or `"neither"`.

# %% Answer 7c
guess = ...  # "row", "column" or "neither"

# %%
with exercise("7c", guess):
    expect(guess in ("row", "column", "neither"), 'Say "row", "column" or "neither".')
    rows, targets = fresh.normal(size=(5, 3)) * [1, 0, 1], fresh.normal(size=(5, 4))
    found = tg.grad(lambda W: ((rows @ W - targets) ** 2).sum())(fresh.normal(size=(3, 4)))
    outcome = "column" if not found.any(axis=0).all() else "neither"
    outcome = "row" if not found.any(axis=1).all() else outcome
    expect(guess == outcome, "Write rule 1 as a sum. Which index of W says which input it reads?")
    print(found.round(2))
    print("Row k of W holds the weights that read input k. They multiply only zeros,")
    print("so they cannot change the loss, and they learn nothing.")

# %% [markdown]
# **7d. Find the bugs.** This function goes back through one layer, `H = relu(X @ W + b)`. It gets
# `G`, the gradient of `H`, and should return the gradients of `X`, `W` and `b`. Its author tried it
# on square matrices, and saw no error. Three lines are wrong. Mend them. You can test your version
# with `by_nudging`, on the loss `(H * G).sum()`, whose gradient at `H` is `G`.


# %% Answer 7d
def back_through_layer(X, W, b, G):
    Z = X @ W + b
    d_Z = G * (G > 0)
    d_X = d_Z @ W
    d_W = X.T @ d_Z
    d_b = d_Z.sum(axis=1)
    return d_X, d_W, d_b


# %%
def check_layer(n, inputs, neurons):
    shapes = [(n, inputs), (inputs, neurons), neurons, (n, neurons)]
    X, W, b, G = (fresh.normal(size=shape) for shape in shapes)
    right = tg.grad(lambda p: (tg.relu(p[0] @ p[1] + p[2]) * G).sum())([X, W, b])
    with no_autodiff():
        d_X, d_W, d_b = back_through_layer(X, W, b, G)
    expect_close("gradient of W", d_W, right[1], "Look at d_Z. What decides whether a ReLU is on?")
    expect_close("gradient of X", d_X, right[0], "Its paths add over the neurons. Does your sum?")
    expect_close("gradient of b", d_b, right[2], "Along which axis was the bias copied?")


with exercise("7d"):
    check_layer(6, 6, 6)
    check_layer(7, 3, 4)

# %% [markdown]
# Now shut the book. The last two exercises need rules that are not on this page, so use the method:
# write out one element, ask where a number is used, add its paths, and turn the sum into a product.
#
# **7e. Examples in columns.** Many books give each example a column, and write a layer as
# `Z = W @ X + b`. There `W` is `(neurons, inputs)`, `X` is `(inputs, n)`, and `b` is
# `(neurons, 1)`. Given `G`, the gradient of `Z`, return the gradients of `W`, `X` and `b`, in that
# order, each in its own shape. A sum with `keepdims=True` keeps the summed axis, with a length
# of 1.


# %% Answer 7e
def back_through_columns(W, X, G):
    raise NotImplementedError


# %%
def check_columns():
    W, X, b, G = (fresh.normal(size=shape) for shape in [(3, 2), (2, 5), (3, 1), (3, 5)])
    right = tg.grad(lambda p: ((p[0] @ p[1] + p[2]) * G).sum())([W, X, b])
    with no_autodiff():
        yours = back_through_columns(W, X, G)
    expect(isinstance(yours, tuple | list) and len(yours) == 3, "Return three gradients.")
    hint = "Z[j, i] is the sum over k of W[j, k] * X[k, i]. Where is {} used?"
    expect_close("gradient of W", yours[0], right[0], hint.format("W[j, k]"))
    expect_close("gradient of X", yours[1], right[1], hint.format("X[k, i]"))
    expect_close("gradient of b", yours[2], right[2], "The bias is now copied to every column.")


with exercise("7e"):
    check_columns()

# %% [markdown]
# **7f. A matrix that meets itself.** `S = X @ X.T` holds the dot product of every row of `X` with
# every row. `X` is `(n, inputs)`, so `S` is `(n, n)`. Given `G`, the gradient of `S`, return the
# gradient of `X`. Shapes alone will not get you there.


# %% Answer 7f
def back_through_pairs(X, G):
    raise NotImplementedError


# %%
def check_pairs():
    X, G = fresh.normal(size=(4, 3)), fresh.normal(size=(4, 4))
    right = tg.grad(lambda X: (X @ X.T * G).sum())(X)
    hint = (
        "S[i, j] is the sum over k of X[i, k] * X[j, k]. So one row of X is used along a row "
        "of S, and also down a column of S. G[i, j] need not equal G[j, i]."
    )
    with no_autodiff():
        expect_close("gradient", back_through_pairs(X, G), right, hint)


with exercise("7f"):
    check_pairs()

# %% [markdown]
# ## What to remember
#
# - To derive a rule, write out one element, ask where a number is used, and add its paths. Then
#   transpose until the summed index is on the inside.
# - For $Z = XW + b$, a weight is used once for each example, and $W$ gets $X^\top G$. An input is
#   used once for each neuron, and $X$ gets $G W^\top$.
# - What is copied on the way forward is summed on the way back. So $b$ gets the sum of the rows of
#   $G$.
# - An activation multiplies $G$ by its slope, element by element.
# - A gradient has the shape of the thing that it belongs to. Check it by nudging, on matrices that
#   are not square.
