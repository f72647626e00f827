# %% [markdown]
# # 25. Project: your own tensor engine
#
# Could the engine that you wrote in [lesson 8](08_your_own_engine.py) learn to read the digits of
# [lesson 9](09_softmax.py)? Take a net with 64 inputs, 50 hidden neurons and 10 outputs. It has
# 3,700 weights. Each needs a product and a sum for each picture, so one batch of 32 pictures makes
# about 240,000 nodes. Twenty epochs would make nearly two hundred million Python objects.
#
# The cure is to let a node hold a whole array, as the library's tensors do, and leave the
# arithmetic to NumPy. The same net then needs about twenty nodes for a batch. In this project you
# build that engine, in seven stages, and train the net on it. Allow an afternoon.
#
# Use only NumPy in your answers. The library is here to draw, and to check your gradients against
# its own. Each stage builds on those before it, so take them in order.
#
# Here is the graph that your engine must handle by the end, with the shape of each node. The box
# `log_loss` is the cross-entropy of each row. The long rule above it is lesson 9's $p - y$, times
# the gradient that arrives.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
rng = np.random.default_rng(SEED)

pictures, digits = data.digits()
pixels = pictures.reshape(-1, 64)


# %%
def graph_of_the_net():
    X = tg.Tensor(pixels[:32], name="X")
    shapes = {"W1": (64, 50), "b1": 50, "W2": (50, 10), "b2": 10}
    W1, b1, W2, b2 = (tg.Parameter(np.zeros(shapes[n]), name=n) for n in shapes)
    H = tg.relu(X @ W1 + b1).named("H")
    return nn.cross_entropy((H @ W2 + b2).named("logits"), digits[:32])


tg.draw(graph_of_the_net(), "25_net.svg", show="shapes", direction="down")

# %% [markdown]
# ## The design
#
# In lesson 8, a node kept a local slope for each input. The obvious plan is to do that again. But
# `X @ W1` has 1,600 numbers, and `W1` has 3,200. A slope for every pair would be a table of five
# million numbers, and nearly all of them would be 0.
#
# [Lesson 7](07_backprop_by_hand.py) never needed that table. It went straight from the gradient
# that arrives, $G$, to the share $X^\top G$. So in place of a slope, a node keeps a **rule** for
# each input. A rule is a function. It takes the gradient of the node, and returns that input's
# share, **in the shape of that input**.
#
# Here is the class, and one op as a pattern. An op is a plain function that takes nodes and returns
# a new node. Its rule is a `lambda`, which remembers the `a` that it was made with.


# %%
class Node:
    def __init__(self, data, inputs=()):
        self.data = np.array(data, dtype=float)
        self.inputs = inputs  # pairs of an input and its rule
        self.grad = np.zeros(self.data.shape)


def square(a):
    return Node(a.data**2, [(a, lambda g: g * 2 * a.data)])


result = square(Node([1, 2, 3]))
source, rule = result.inputs[0]
print("The value is", result.data)
print("The share is", rule(np.array([1, 10, 100])))

# %% [markdown]
# The local slopes are 2, 4 and 6, and the rule has multiplied each by the gradient that we gave it.
#
# ## Stage 1: the backward pass
#
# **25a. Backward.** Write a function `backward(result)`. The node `result` holds one number, though
# perhaps in a shape such as `(1, 1)`. Set its gradient to 1, in that shape. Then give every node
# behind it its gradient, by adding shares to `.grad`. Each rule must be called just once.


# %% Answer 25a
def backward(result):
    raise NotImplementedError


# %%
def check_backward(flip):
    calls = []

    def op(value, *pairs):
        def counted(rule):
            return lambda g: calls.append(rule) or rule(g)

        return Node(value, [(node, counted(rule)) for node, rule in pairs][::flip])

    start = fresh.normal(size=(2, 3))
    a = Node(start)
    h = op(3 * start, (a, lambda g: 3 * g))
    s = op(np.sin(h.data), (h, lambda g: g * np.cos(h.data)))
    top = op((s.data * h.data).sum(), (s, lambda g: g * h.data), (h, lambda g: g * s.data))
    right = tg.grad(lambda a: (tg.sin(3 * a) * 3 * a).sum())(start)
    with no_autodiff():
        backward(top)
    expect(np.all(top.grad == 1), "Start by setting the result's gradient to 1.")
    expect(len(calls) == len(set(calls)), "A rule was called twice. Visit each node once.")
    hint = "A node may pass back only when all of its shares have been added up."
    expect_close("gradient, with a node that is used twice,", a.grad, right, hint)


with exercise("25a"):
    check_backward(1)
    check_backward(-1)

# %% [markdown]
# The checks of your ops use the next function, which you need not read. It runs your op and the
# library's on the same arrays, and sends the same random gradient back through both. It raises an
# error if they differ. You can call it yourself, as in
# `compare("square", backward, square, tg.square, [np.array([1, 2, 3])])`.


# %%
def compare(name, backward, yours, ours, arrays, hint=""):
    nodes, tensors = [Node(x) for x in arrays], [tg.Parameter(x) for x in arrays]
    right = ours(*tensors)
    G = fresh.normal(size=right.shape)
    (right * G).sum().backward()
    with no_autodiff():
        out = yours(*nodes)
        expect(hasattr(out, "inputs"), f"Your {name} should return a Node.")
        expect_close(f"value of {name}", out.data, right, "Check the forward pass.")
        for node, rule in out.inputs:
            got, shape = np.shape(rule(G)), node.data.shape
            fault = f"A rule of {name} gives the shape {got} for an input of {shape}."
            expect(got == shape, f"{fault} A share must have its input's shape.")
        backward(Node((out.data * G).sum(), [(out, lambda g: g * G)]))
    for letter, node, tensor in zip("ab", nodes, tensors, strict=False):
        expect_close(f"gradient of {letter} in {name}", node.grad, tensor.grad, hint)


# %% [markdown]
# ## Stage 2: undoing a broadcast
#
# The rule for a sum looks easy: hand $G$ to both inputs. Try that on a bias.

# %%
bias, G = Node([10, 20, 30]), np.array([[1, 2, 3], [4, 5, 6]])
try:
    bias.grad += G
except ValueError as error:
    print("NumPy refuses:", error)

# %% [markdown]
# The bias has the shape `(3,)`, and $G$ has `(2, 3)`. Broadcasting copied the bias to both rows,
# and what is copied on the way forward must be summed on the way back. Here is the library adding a
# row to a column, with the same $G$.

# %%
row = tg.Parameter([[10, 20, 30]], name="row")
column = tg.Parameter([[100], [200]], name="column")
both = (row + column).named("both")
loss = (both * G).sum()
loss.backward()
print("The row gets", row.grad.tolist(), "and the column gets", column.grad.tolist())
tg.draw(loss, "25_broadcast.svg", direction="down")

# %% [markdown]
# The row gets the sums down the columns of $G$, and the column gets the sums along its rows. In
# general, NumPy broadcasts an array in two steps:
#
# 1. If it has too few axes, it gets new ones **in front**. So `(3,)` becomes `(1, 3)`.
# 2. Any axis of length 1 is stretched to fit. So `(1, 3)` becomes `(2, 3)`.
#
# **25b. Unbroadcast.** Write `unbroadcast(g, shape)`. An array of that `shape` was broadcast to the
# shape of the array `g`. Return its share of `g`, as an array of that `shape`. It must work for any
# number of axes, and for the shape `()` of a single number. `g.ndim` is the number of axes of `g`.


# %% Answer 25b
def unbroadcast(g, shape):
    raise NotImplementedError


# %%
def check_unbroadcast(small, large, hint):
    g = fresh.normal(size=large)
    right = tg.grad(lambda x: (tg.broadcast_to(x, large) * g).sum())(np.zeros(small))
    with no_autodiff():
        expect_close(f"share for {small}, from {large},", unbroadcast(g, small), right, hint)


with exercise("25b"):
    check_unbroadcast((2, 3), (2, 3), "Nothing was copied, so there is nothing to sum.")
    check_unbroadcast((3,), (3, 3), "New axes go in front. The copies' gradients add up.")
    for small in [(4,), (), (3, 4)]:
        check_unbroadcast(small, (2, 3, 4), "Sum away every new axis, however many there are.")
    for small in [(2, 1, 4), (1, 3, 1), (3, 1)]:
        check_unbroadcast(small, (2, 3, 4), "Sum along each stretched axis, and keep that axis.")

# %% [markdown]
# ## Stage 3: arithmetic
#
# **25c. Add and multiply.** Write `add(a, b)` and `multiply(a, b)`, which work element by element.
# Both arguments are nodes, and either may be broadcast. To use a plain number, you will wrap it
# first, as in `multiply(a, Node(-1))`.


# %% Answer 25c
def add(a, b):
    raise NotImplementedError


def multiply(a, b):
    raise NotImplementedError


# %%
with exercise("25c"):
    for shapes in [[(2, 3), (2, 3)], [(2, 3), (3,)], [(2, 1), (1, 3)], [(), (2, 3)]]:
        pair = [fresh.normal(size=shape) for shape in shapes]
        compare("add(a, b)", backward, add, tg.add, pair, "The slope of a sum is 1.")
        hint = "Multiply g by the other factor first, and undo the broadcast after that."
        compare("multiply(a, b)", backward, multiply, tg.multiply, pair, hint)

# %% [markdown]
# ## Stage 4: a layer
#
# **25d. The matrix product and the ReLU.** Write `matmul(a, b)`, for two nodes that hold matrices,
# and `relu(a)`. Try to derive the rules afresh before you look them up. `np.maximum(x, 0)` takes
# the larger of each element and 0.


# %% Answer 25d
def matmul(a, b):
    raise NotImplementedError


def relu(a):
    raise NotImplementedError


# %%
with exercise("25d"):
    for shapes in [[(3, 3), (3, 3)], [(5, 2), (2, 3)]]:
        pair = [fresh.normal(size=shape) for shape in shapes]
        hint = "Write out one element of the product. Which index do this input's paths add over?"
        compare("matmul(a, b)", backward, matmul, tg.matmul, pair, hint)
    hint = "Let g through where the input was above 0."
    compare("relu(a)", backward, relu, tg.relu, [fresh.normal(size=(6, 5))], hint)

# %% [markdown]
# ## Stage 5: the parts of a loss
#
# **25e. Exp, log and total.** Write `exp(a)` and `log(a)`, which work element by element. Then
# write `total(a, axis)`, whose value is `a.data.sum(axis=axis, keepdims=True)`. An `axis` of `None`
# sums over all the axes.
#
# A broadcast copies on the way forward, and sums on the way back. What must a sum do on the way
# back? `np.broadcast_to(x, shape)` may help.


# %% Answer 25e
def exp(a):
    raise NotImplementedError


def log(a):
    raise NotImplementedError


def total(a, axis):
    raise NotImplementedError


# %%
def check_total(axis):
    def ours(a):
        return a.sum(axis=axis, keepdims=True)

    hint = "Each element went into one sum, with a slope of 1."
    arrays = [fresh.normal(size=(2, 3))]
    compare(f"total(a, {axis})", backward, lambda a: total(a, axis), ours, arrays, hint)


with exercise("25e"):
    hint = "Multiply the gradient that arrives by the local slope."
    compare("exp(a)", backward, exp, tg.exp, [fresh.normal(size=(2, 3))], hint)
    compare("log(a)", backward, log, tg.log, [fresh.uniform(1, 3, (2, 3))], hint)
    for axis in (0, 1, None):
        check_total(axis)

# %% [markdown]
# ## Stage 6: the loss
#
# Now your engine can do some calculus for you. Lesson 9 showed that the loss of one row is
#
# $$
# L = \log \sum_k e^{z_k} - \sum_k y_k z_k
# $$
#
# where $y$ is one-hot, so that the second sum picks out the logit of the right class. Build that
# from your ops, with no new rule, and $p - y$ should come out of `backward` by itself.
#
# **25f. Cross-entropy.** Write `cross_entropy(logits, labels)`. The node `logits` has the shape
# `(n, classes)`, and `labels` is a plain array of $n$ whole numbers. Return a node that holds one
# number, the mean loss of the rows. `np.eye(classes)[labels]` makes the one-hot rows.
#
# It must work for logits near 1,000, so shift each row first. The shift does not change the loss,
# so it needs no gradient. Work it out in NumPy, and wrap it in a `Node`.


# %% Answer 25f
def cross_entropy(logits, labels):
    raise NotImplementedError


# %%
def check_loss(n, classes, shifts, hint):
    start, labels = fresh.normal(size=(n, classes)) + shifts, fresh.integers(0, classes, n)
    right, gradient = tg.value_and_grad(lambda z: nn.cross_entropy(z, labels))(start)
    with no_autodiff(), np.errstate(all="ignore"):
        logits = Node(start)
        out = cross_entropy(logits, labels)
        expect(hasattr(out, "inputs") and out.data.size == 1, "Return a Node of one number.")
        expect_close("loss", out.data.item(), right, hint)
        backward(out)
    hint = "A Node that is made from .data is a new leaf, and no gradient gets back through it."
    expect_close("gradient of the logits", logits.grad, gradient, hint)


with exercise("25f"):
    hint = "Use the shifted logits in both terms of each row's loss. Then take the mean of n rows."
    check_loss(5, 4, 0, hint)
    hint = "Shift each row by its own largest logit, so that no power is huge and not all are 0."
    check_loss(3, 6, np.array([[1000], [0], [-1000]]), hint)

# %% [markdown]
# ## Stage 7: read the digits
#
# **25g. Train the net.** Write `train(X, labels)`, which gets 1,297 rows of 64 pixels and their
# labels, as plain arrays. Train a net whose logits are `relu(X @ W1 + b1) @ W2 + b2`, in shuffled
# minibatches, on your own engine. Return its four nodes, `W1, b1, W2, b2`. The check tries them on
# the 500 test pictures, and they must read 88%.
#
# Nobody chooses the first weights for you now. `rng.normal(0, 0.1, shape)` gives random numbers
# with a spread of 0.1, which suits this net, and the biases can start at 0. Try 50 hidden neurons,
# batches of 32, a rate of 0.2 and 20 epochs. Remember which nodes live on from one step to the
# next.


# %% Answer 25g
def train(X, labels):
    raise NotImplementedError


# %%
def check_reader():
    names = fresh.permutation(10)  # the classes get new numbers each time
    four = train(pixels[:-500].copy(), names[digits[:-500]])
    is_four = isinstance(four, tuple | list) and len(four) == 4
    expect(is_four and all(hasattr(x, "inputs") for x in four), "Return the nodes W1, b1, W2, b2.")
    W1, b1, W2, b2 = (node.data for node in four)
    logits = np.maximum(pixels[-500:] @ W1 + b1, 0) @ W2 + b2
    score = np.mean(logits.argmax(axis=1) == names[digits[-500:]])
    expect(
        score >= 0.88,
        f"It reads {score:.1%}. Print the loss after each epoch: it should fall from about 2.3. "
        "Are the first weights random? Do you clear each parameter's gradient at every step?",
    )
    print(f"Your net, on your engine, reads {score:.1%} of the test pictures.")


with exercise("25g"), no_autodiff():
    check_reader()

# %% [markdown]
# ## Going further
#
# You have written all that lies between NumPy and a net that reads handwriting. If you want more,
# here are three things that real engines do. They are not marked.
#
# - Give `Node` the methods `__add__`, `__mul__` and `__matmul__`, so that you can write
#   `X @ W + b`.
# - Your engine works out a gradient for the pixels, and nobody uses it. Mark the leaves that want a
#   gradient, and skip each rule that leads to none of them.
# - Write the cross-entropy as one op, whose rule gives $(P - Y)/n$ times the gradient that arrives.
#   Count the nodes that this saves.
#
# ## What to remember
#
# - A tensor engine has the same graph and the same order as an engine for single numbers. Its nodes
#   are just fewer and larger.
# - An op keeps a rule for each input, and never a table of slopes. The rule turns the gradient that
#   arrives into a share of the input's shape.
# - Copying and summing go together. Whichever happens on the way forward, the other happens on the
#   way back.
# - A few ops are enough. Whatever you build from them gets its gradient with no more calculus.
