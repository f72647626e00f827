# %% [markdown]
# # 8. Build your own engine
#
# You write a formula in ordinary Python, call `backward`, and every gradient appears. How can a
# program do calculus on code that it has only run?
#
# In [lesson 7](07_backprop_by_hand.py) you did the same few things over and over. You wrote down
# each value. You multiplied the gradient that arrived by a local slope. You added up the shares. A
# program that does this is called an **engine** for automatic differentiation, and a small one
# takes about thirty lines. We shall write it for single numbers, and use tinygrad_edu only to draw
# and to test.
#
# ## A number that remembers
#
# After `h = a * b`, a plain Python number knows that it is 6, and nothing more. To go backward, we
# also need to know where it came from. So we wrap each number in an object, a node, which holds
# three things:
#
# - `data` is its value.
# - `inputs` lists the nodes that went into it, each paired with the local slope for that input.
# - `grad` is its gradient. It starts at 0, and collects the shares as they arrive.
#
# A node with no inputs, such as a weight, is a **leaf**. Every other node is made by an op. The op
# has its inputs' values in hand, so it can work out its local slopes there and then:
#
# | Op | Slope for $a$ | Slope for $b$ |
# |---|---|---|
# | $a + b$ | $1$ | $1$ |
# | $ab$ | $b$ | $a$ |
#
# Python lets a class say what `+` and `*` mean for its objects. It runs `a + b` as `a.__add__(b)`,
# and `a * b` as `a.__mul__(b)`. For `2 * a` it asks the 2 first. The 2 knows nothing about nodes,
# so Python then tries `a.__rmul__(2)`.

# %%
import math

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
rng = np.random.default_rng(SEED)


# %%
class Node:
    def __init__(self, data, inputs=()):
        self.data = data
        self.inputs = inputs  # pairs of an input and its local slope
        self.grad = 0

    def new(self, data, inputs=()):
        return type(self)(data, inputs)  # a node of the same class as this one

    def __add__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        return self.new(self.data + other.data, [(self, 1), (other, 1)])

    def __mul__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        slopes = [(self, other.data), (other, self.data)]
        return self.new(self.data * other.data, slopes)

    __radd__, __rmul__ = __add__, __mul__  # 2 + a is a + 2, and 2 * a is a * 2

    def pass_back(self):
        for node, slope in self.inputs:
            node.grad += self.grad * slope


# %% [markdown]
# The first line of each op wraps `other` in a leaf if it is not a node already, so that `a + 1`
# works. Ops make their results with `self.new`, and not with `Node`, because we shall build other
# classes on this one, and a result must keep their methods. The last method is the whole of the
# chain rule. For each input $a$ of a node $h$, it does
#
# $$
# \frac{\partial L}{\partial a} \mathrel{+}= \frac{\partial L}{\partial h} \, \frac{\partial
# h}{\partial a}
# $$
#
# The product is the gradient that arrives, times the local slope. The `+=` is there because paths
# add.
#
# Let us try it on an example that we can do on paper, with $a = 2$ and $b = 3$:
#
# $$
# \begin{aligned}
# h &= ab = 6 \\
# s &= h + 1 = 7 \\
# L &= sh = 42
# \end{aligned}
# $$
#
# Here $h$ is used twice. It gets a share of $s = 7$ straight from $L$. And $s$ gets $h = 6$, which
# it passes on to $h$ with a slope of 1. So
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial h} &= 7 + 6 = 13 \\[6pt]
# \frac{\partial L}{\partial a} &= 13 \cdot b = 39
# \end{aligned}
# $$
#
# To start the backward pass, we set the gradient of $L$ to 1, since nudging $L$ moves $L$ just as
# far. Then we call `pass_back` on each node by hand.

# %%
a, b = Node(2), Node(3)
h = a * b
s = h + 1
L = s * h

L.grad = 1
L.pass_back()
s.pass_back()
h.pass_back()
print(f"By hand, h gets {h.grad} and a gets {a.grad}")

# %% [markdown]
# It works. Running the formula left a trail of nodes, each pointing to its inputs. That trail is
# the graph that you have seen since [lesson 1](01_chain_rule.py). Here is the library's picture of
# it.

# %%
a, b = tg.Value(2, name="a"), tg.Value(3, name="b")
h = (a * b).named("h")
s = (h + 1).named("s")
graph = (s * h).named("L")
tg.draw(graph, "08_graph.svg", direction="down")

# %% [markdown]
# It agrees with our 13 and our 39. See the two edges, or arrows, that leave `h`. They are about to
# cause trouble.
#
# ## First try: follow every edge
#
# All that is left is to make those calls to `pass_back` automatically. The obvious way is to start
# at the result, and go on to each input in turn. We keep a list of the nodes that are waiting, and
# `pop` takes the last one off it.
#
# `class Hasty(Node)` makes a class that has all the methods of `Node`, and one more.


# %%
class Hasty(Node):
    def backward(self):
        self.grad = 1
        waiting = [self]
        while waiting:
            node = waiting.pop()
            node.pass_back()
            waiting += [each for each, slope in node.inputs]


w, x = Hasty(2), Hasty(3)
(5 * (w * x + 1)).backward()
print(f"The gradients of 5*(w*x + 1) are w: {w.grad}, x: {x.grad}")

a, b = Hasty(2), Hasty(3)
h = a * b
((h + 1) * h).backward()
print(f"In our example, Hasty says that a gets {a.grad}")

# %% [markdown]
# The first answer is right. But in our example $a$ gets 60, and it should get 39. Follow the loop
# to see why.
#
# | Node that passes back | Its gradient then | What it does |
# |---|---|---|
# | $L$ | 1 | $s$ gets 6, and $h$ gets 7 |
# | $h$ | 7 | $a$ gets $7 \cdot 3 = 21$ |
# | $s$ | 6 | $h$ gets 6 more |
# | $h$ | 13 | $a$ gets $13 \cdot 3 = 39$ more |
#
# We came back to $h$ along both of its edges, so it passed back twice. Its first share, the 7, was
# sent on both times.
#
# ## Second try: each node once
#
# So let us keep a set of the nodes that we have seen, and skip those.


# %%
class Once(Node):
    def backward(self):
        self.grad = 1
        waiting, seen = [self], set()
        while waiting:
            node = waiting.pop()
            if node not in seen:
                seen.add(node)
                node.pass_back()
                waiting += [each for each, slope in node.inputs]


a, b = Once(2), Once(3)
h = a * b
((h + 1) * h).backward()
print(f"In our example, Once says that a gets {a.grad}")

# %% [markdown]
# Now $a$ gets 21. The last line of the table has gone, and that was the right one. The node $h$
# passed back too early, when it had only its 7. The 6 arrived afterwards, and went no further.
#
# Such faults are easy to miss, since both classes are right whenever nothing is used twice.
# `tg.check_engine` tries a class on many small formulas, and shows the simplest that it gets wrong.

# %%
print(tg.check_engine(Once))

# %% [markdown]
# ## The order of the pass
#
# The two failures give us the rule. **Each node must pass back exactly once, and only after every
# node that uses it has done so.** Only then has it got all of its shares.
#
# Is there always such an order? Yes. A node is made from nodes that exist already, so the forward
# pass made each node after its inputs. Any list in which each node comes after its inputs is called
# a **topological order**. Go through such a list from its end, and each node comes after all that
# use it.
#
# We have only the last node in hand, so we must rebuild the list from there. To **visit** a node:
#
# 1. If it has been visited before, do nothing.
# 2. Otherwise, visit each of its inputs.
# 3. Then add it to the end of the list.
#
# Step 2 is finished before step 3 starts. So a node joins the list only when all of its inputs are
# there. Here is how a visit to $L$ goes. An indented line is a visit that is made from within
# another.
#
# ```text
# visit L
#     visit s
#         visit h
#             visit a: add a
#             visit b: add b
#             add h
#         visit 1: add 1
#         add s
#     visit h: seen before
#     add L
# ```
#
# The list is $a, b, h, 1, s, L$. Read it from the end, and leave out the leaves, which have nothing
# to pass back. You get $L, s, h$, the order that we chose by hand.
#
# Step through the library's own pass below, and watch `h` wait for its second share.

# %%
tg.explore(graph, "08_explorer.html")

# %% [markdown]
# **8a. The backward pass.** Write `backward`, so that it gives every node its gradient. Inside it,
# define a function `visit(node)` that follows the three steps, and calls itself for step 2.
# Remember that `inputs` holds pairs. Build the list, set the result's gradient to 1, and then pass
# back. `reversed(a_list)` goes through a list from its end.


# %% Answer 8a
class Patient(Node):
    def backward(self):
        raise NotImplementedError


# %%
with exercise("8a"):
    try:
        (Patient(1.0) + 1).backward()
    except AttributeError as error:
        hint = "Each item of inputs is a pair of a node and a slope. Visit only the node."
        expect(not isinstance(error.obj, tuple), hint)
        raise
    report = tg.check_engine(Patient)
    expect(report.passed, f"\n{report}")

# %% [markdown]
# ## Why waiting is fast
#
# There is another way to be right. We could follow each path on its own, from the result down to a
# leaf, and add up the products at the end. That needs no order at all. But count the paths. In this
# graph, each value is used twice to make the next.

# %%
value = tg.Value(1, name="x")
for step in range(1, 4):
    value = (value * value).named(f"h{step}")
tg.draw(value, "08_paths.svg", direction="right")

# %% [markdown]
# At each step there are two edges to choose from. So there are $2 \cdot 2 \cdot 2 = 8$ paths back
# to $x$. Each has a product of 1 here, and so the gradient is 8. With 30 steps there would be over
# a billion paths, yet only 60 edges.
#
# Your `backward` adds up the paths where they meet, and sends one number on. It does one
# multiplication and one addition for each edge. So **all the gradients together cost about as much
# as a few forward passes**, however many weights there are. Nudging would cost a forward pass for
# every weight.
#
# There is a price. Every node must be kept until the backward pass has used it, so training takes
# more memory than predicting.
#
# ## More ops
#
# Your `backward` knows nothing about sums or products. So a new op needs only its value and its
# slopes. A ReLU would be:
#
# ```python
# def relu(self):
#     slope = 1 if self.data > 0 else 0
#     return self.new(max(self.data, 0), [(self, slope)])
# ```
#
# **8b. Powers and tanh.** Add a power, such as `a ** 2`, whose exponent is a plain number and not a
# node. Add `tanh` too. `math.tanh` gives its value, and you found its slope in
# [lesson 6](06_xor.py). Make each result with `self.new`. If both pass, the check goes on to train
# a net for XOR on your engine. `Value` builds on `Patient`, so run this cell again whenever you
# change 8a.


# %% Answer 8b
class Value(Patient):
    def __pow__(self, exponent):
        raise NotImplementedError

    def tanh(self):
        raise NotImplementedError


# %%
def xor_on_your_engine():
    neurons = [[Value(math.sin(n * n + 3 * n * i + i)) for i in range(4)] for n in range(1, 5)]
    rows = [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]

    def net(x1, x2):
        return sum(u * (w1 * x1 + w2 * x2 + b).tanh() for w1, w2, b, u in neurons)

    for _ in range(500):
        sum((net(x1, x2) + -y) ** 2 for x1, x2, y in rows).backward()
        for weight in (weight for neuron in neurons for weight in neuron):
            weight.data -= 0.05 * weight.grad
            weight.grad = 0
    return [f"{net(x1, x2).data:z.2f}" for x1, x2, y in rows]


with exercise("8b"):
    (Value(0.5) ** 2).tanh().backward()
    report = tg.check_engine(Value)
    expect(report.passed, f"\n{report}")
    print("Your engine learned XOR:", *xor_on_your_engine())

# %% [markdown]
# That is a whole engine. The library's is built on the same plan. It has more ops, and its nodes
# hold arrays, so that one node does the work of thousands of yours. You can build that kind too, in
# [project 25](25_project_tensor_engine.py).
#
# ## Exercises
#
# **8c. Predict.** Let `h = 3 * a` and `L = 2 * h`. We set `L.grad` to 1, and call `pass_back` on
# `L` and then on `h`. That leaves `a.grad` at 6. Now we do just the same again, on the same nodes,
# and clear nothing. What is `a.grad`?

# %% Answer 8c
guess = ...  # a number


# %%
def after_two_passes():
    a = Node(fresh.normal())
    h = 3 * a
    L = 2 * h
    for _ in range(2):
        L.grad = 1
        L.pass_back()
        h.pass_back()
    return a.grad


with exercise("8c", guess):
    hint = "Follow pass_back line by line. What does h.grad hold when the second pass starts?"
    expect_close("guess", guess, after_two_passes(), hint)
    print("h kept its 2 and got 2 more, so it sent 4 * 3 = 12 to join the 6.")
    print("A training loop is safe from this, as each forward pass makes new inner nodes.")
    print("Only the leaves live on from step to step, so those are what it must clear.")

# %% [markdown]
# **8d. Find the bugs.** Here are three more ops. Every value is right, but two of the slopes are
# wrong. Mend them. To see a formula that fails, end the cell with `print(tg.check_engine(Fuller))`.


# %% Answer 8d
class Fuller(Value):
    def __sub__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        return self.new(self.data - other.data, [(self, 1), (other, -1)])

    def __truediv__(self, other):  # this is self / other
        other = other if isinstance(other, Node) else self.new(other)
        a, b = self.data, other.data
        return self.new(a / b, [(self, 1 / b), (other, a / b**2)])

    def log(self):
        result = math.log(self.data)
        return self.new(result, [(self, 1 / result)])


# %%
def check_slopes(name, op, count, hint):
    numbers = fresh.uniform(2, 3, count).tolist()
    yours, ours = [Fuller(x) for x in numbers], [tg.Value(x) for x in numbers]
    result = op(*yours)
    expect_close(f"value of {name}", result.data, op(*ours), "The values were right at first.")
    result.grad, waiting = 1, [result]
    for node in waiting:  # one op uses nothing twice, so any order will do
        node.pass_back()
        waiting += [each for each, slope in node.inputs]
    op(*ours).backward()
    for letter, given, right in zip("ab", yours, ours, strict=False):
        expect_close(f"slope of {name} for {letter}", given.grad, right.grad, hint)


with exercise("8d"):
    check_slopes("a - b", lambda a, b: a - b, 2, "Raise each input by 1. What happens?")
    check_slopes("a / b", lambda a, b: a / b, 2, "Does a / b rise or fall as that input grows?")
    check_slopes("log(a)", lambda a: a.log(), 1, "Is its slope a formula in its input or result?")

# %% [markdown]
# **8e. A net on your engine.** Write `train(xs, ys)`, which gets two lists of 10 plain numbers.
# They are points on a wave, with $x$ and $y$ both between −1 and 1. Fit a net with one hidden layer
# of tanh neurons, made of your own `Value`s, by descent on the mean squared error. Return a
# function that takes a plain $x$, and gives the net's prediction as a `Value`. Its mean squared
# error at new points must be under 0.05.
#
# Eight hidden neurons and 800 steps, at a rate of 0.1, will do. Print the loss now and then, to see
# how it goes. `Value(rng.normal())` is a random first weight, and Python's `sum` works on nodes.
# `Value` has no minus or divide, so write `a + -y`, and multiply by `1 / len(xs)`.


# %% Answer 8e
def train(xs, ys):
    raise NotImplementedError


# %%
with exercise("8e"), no_autodiff():
    shift, sign = fresh.uniform(-0.3, 0.3), fresh.choice([-1, 1])
    seen_x, new_x = np.linspace(-1, 1, 10), fresh.uniform(-1, 1, 400)
    seen_y, new_y = (sign * np.sin(3 * each + shift) for each in (seen_x, new_x))
    trained = train(seen_x.tolist(), seen_y.tolist())
    expect(callable(trained), "Return the function itself, and not one of its results.")
    said = [trained(each) for each in new_x.tolist()]
    expect(isinstance(said[0], Node), "Your function should give one of your own nodes.")
    score = np.mean((np.array([each.data for each in said]) - new_y) ** 2)
    expect(
        score < 0.05,
        f"Its mean squared error is {score:.3g}. Print the loss as it trains. If it leaps about, "
        "see that each gradient is cleared, and then lower the rate. If it crawls, raise the rate.",
    )
    print(f"Your net, on your engine, has a mean squared error of {score:.4f}")

# %% [markdown]
# ## What to remember
#
# - An engine records the forward pass as a graph. Each node keeps its value, its inputs, and a
#   local slope for each input.
# - The chain rule is one line: `node.grad += self.grad * slope`.
# - Each node must pass back once, after all the nodes that use it. A topological order, taken from
#   its end, does that.
# - The backward pass costs one step for each edge, however many paths there are.
# - A new op needs only its value and its slopes. Test it on a formula that uses something twice.
