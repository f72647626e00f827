"""A node names its op, one function has every rule, and a heap gives the newest node first."""

import heapq
import itertools
import math

BIRTHS = itertools.count()


def lift(x):
    if isinstance(x, int | float):
        return Value(float(x))
    return x


def shares(node, g):
    match node.op, [x.data for x in node.args]:
        case "+", _:
            return [g, g]
        case "*", [x, y]:
            return [y * g, x * g]
        case "/", [x, y]:
            return [g / y, -node.data / y * g]
        case "sqrt", _:
            return [0.5 * g / node.data]
        case "cos", [x]:
            return [-math.sin(x) * g]
        case "relu", [x]:
            return [g * (x > 0)]
        case "softplus", _:
            return [g * (1 - math.exp(-node.data))]
    return []


class Value:
    def __init__(self, data, op=None, args=()):
        self.data, self.op, self.args = data, op, args
        self.born = next(BIRTHS)
        self.grad = 0.0
        self.pending = None

    def __add__(self, other):
        other = lift(other)
        return Value(self.data + other.data, "+", [self, other])

    def __mul__(self, other):
        other = lift(other)
        return Value(self.data * other.data, "*", [self, other])

    def __truediv__(self, other):
        other = lift(other)
        return Value(self.data / other.data, "/", [self, other])

    def __sub__(self, other):
        return self + other * -1

    def __radd__(self, other):
        return lift(other) + self

    def __rmul__(self, other):
        return lift(other) * self

    def __rsub__(self, other):
        return lift(other) - self

    def __rtruediv__(self, other):
        return lift(other) / self

    def sqrt(self):
        return Value(self.data**0.5, "sqrt", [self])

    def cos(self):
        return Value(math.cos(self.data), "cos", [self])

    def relu(self):
        return Value(self.data if self.data > 0 else 0.0, "relu", [self])

    def softplus(self):
        x = self.data
        return Value(max(x, 0) + math.log1p(math.exp(-abs(x))), "softplus", [self])

    def backward(self):
        heap = []
        self.pending = 1.0
        heapq.heappush(heap, (-self.born, self))
        while heap:
            node = heapq.heappop(heap)[1]
            g = node.pending
            node.pending = None
            node.grad += g
            for source, share in zip(node.args, shares(node, g), strict=True):
                if source.pending is None:
                    source.pending = 0.0
                    heapq.heappush(heap, (-source.born, source))
                source.pending += share
