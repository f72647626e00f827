# %% [markdown]
# # 8. Build your own engine
#
# What you did on paper in lesson 7 takes about thirty lines to automate. A node holds a number, and
# remembers each node that went into it, with the local slope for that input. This lesson needs no
# data, and uses tinygrad_edu only to test what we build.

# %%
import math

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect


class Node:
    def __init__(self, data, inputs=()):
        self.data = data
        self.inputs = inputs  # pairs of an input and its local slope
        self.grad = 0

    def new(self, data, inputs=()):
        return type(self)(data, inputs)  # so that a subclass makes more of its own kind

    def __add__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        return self.new(self.data + other.data, [(self, 1), (other, 1)])

    def __mul__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        return self.new(self.data * other.data, [(self, other.data), (other, self.data)])

    __radd__, __rmul__ = __add__, __mul__  # Python calls these for 2 + a and 2 * a

    def pass_back(self):
        """The chain rule: each input gets a share, which is our gradient times its slope."""
        for node, slope in self.inputs:
            node.grad += self.grad * slope


# %% [markdown]
# All that is left is to call `pass_back` on the nodes. The obvious way is to start at the result,
# and to go on to each input in turn. It seems to work.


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

# %% [markdown]
# But one right answer proves little. `tg.check_engine` tries a class on many small expressions, and
# shows the smallest that it gets wrong.

# %%
print(tg.check_engine(Hasty))

# %% [markdown]
# A node that is used twice was visited twice, so it passed its gradient back twice. Each node must
# pass back exactly once, and only when all of its own shares have arrived.
#
# So first put the nodes in a list, in which each comes once, and after all of its inputs. That is
# called a topological order. Then go through the list from its end.
#
# ## Exercises
#
# **8a.** Write that `backward`. To build the list, write a function `visit(node)` that does nothing
# for a node that it has seen. Otherwise it visits the node's inputs, and then appends the node.


# %% Answer 8a
class Patient(Node):
    def backward(self):
        raise NotImplementedError


# %%
with exercise("8a"):
    (Patient(1.0) + 1).backward()
    report = tg.check_engine(Patient)
    expect(report.passed, f"\n{report}")

# %% [markdown]
# **8b.** Add a power, such as `a ** 2`, whose exponent is a plain number. Add `tanh` too:
# `math.tanh` gives its value `t`, and its slope is `1 - t**2`. If they pass, the check goes on to
# train the XOR net of lesson 6 on your engine.


# %% Answer 8b
class Value(Patient):
    def __pow__(self, exponent):
        raise NotImplementedError

    def tanh(self):
        raise NotImplementedError


# %%
with exercise("8b"):
    (Value(0.5) ** 2).tanh().backward()
    report = tg.check_engine(Value)
    expect(report.passed, f"\n{report}")

    neurons = [[Value(math.sin(n * n + 3 * n * i + i)) for i in range(4)] for n in range(1, 5)]
    rows = [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]

    def net(x1, x2):
        return sum(u * (w1 * x1 + w2 * x2 + b).tanh() for w1, w2, b, u in neurons)

    for _ in range(500):
        sum((net(x1, x2) + -y) ** 2 for x1, x2, y in rows).backward()
        for weight in (weight for neuron in neurons for weight in neuron):
            weight.data -= 0.05 * weight.grad
            weight.grad = 0
    print("Your engine learned XOR:", *(f"{net(x1, x2).data:z.2f}" for x1, x2, y in rows))
