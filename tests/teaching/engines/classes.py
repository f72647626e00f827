"""Each op is a class. The pass counts each node's users, and waits for them, with no recursion."""

import math


class Function:
    @classmethod
    def apply(cls, *operands):
        inputs = [x if isinstance(x, Value) else Value(x) for x in operands]
        node = Value(cls.forward(*[x.data for x in inputs]))
        node.function = cls
        node.inputs = inputs
        return node


class Add(Function):
    def forward(x, y):
        return x + y

    def backward(g, x, y):
        return g, g


class Subtract(Function):
    def forward(x, y):
        return x - y

    def backward(g, x, y):
        return g, -g


class Multiply(Function):
    def forward(x, y):
        return x * y

    def backward(g, x, y):
        return g * y, g * x


class Divide(Function):
    def forward(x, y):
        return x / y

    def backward(g, x, y):
        return g / y, -g * x / y**2


class Abs(Function):
    def forward(x):
        return x if x > 0 else -x

    def backward(g, x):
        return [g if x > 0 else -g]


class Log(Function):
    def forward(x):
        return math.log(x)

    def backward(g, x):
        return [g / x]


class Value:
    def __init__(self, data):
        self.data = data
        self.grad = None
        self.inputs = []

    def __add__(self, other):
        return Add.apply(self, other)

    def __sub__(self, other):
        return Subtract.apply(self, other)

    def __rsub__(self, other):
        return Subtract.apply(other, self)

    def __mul__(self, other):
        return Multiply.apply(self, other)

    def __truediv__(self, other):
        return Divide.apply(self, other)

    def __rtruediv__(self, other):
        return Divide.apply(other, self)

    def __abs__(self):
        return Abs.apply(self)

    def log(self):
        return Log.apply(self)

    __radd__ = __add__
    __rmul__ = __mul__

    def backward(self):
        users = {}
        waiting = [self]
        while waiting:
            for source in waiting.pop().inputs:
                if source not in users:
                    waiting.append(source)
                users[source] = users.get(source, 0) + 1
        self.grad = 1.0
        ready = [self]
        while ready:
            node = ready.pop()
            if not node.inputs:
                continue
            shares = node.function.backward(node.grad, *[x.data for x in node.inputs])
            for source, share in zip(node.inputs, shares, strict=True):
                source.grad = share if source.grad is None else source.grad + share
                users[source] -= 1
                if users[source] == 0:
                    ready.append(source)
