"""Local slopes go on one tape. The pass plays it backwards, with its gradients in a dictionary."""

import math

TAPE = []


def number(x):
    return x.value if isinstance(x, Value) else x


def record(value, *links):
    result = Value(value)
    for source, slope in links:
        if isinstance(source, Value):
            TAPE.append((result, source, slope))
    return result


def power(base, exponent):
    x, n = number(base), number(exponent)
    links = [(base, n * x ** (n - 1))]
    if isinstance(exponent, Value):
        links.append((exponent, x**n * math.log(x)))
    return record(x**n, *links)


class Value:
    def __init__(self, value):
        self.value = value
        self.gradient = 0

    def __add__(self, other):
        return record(self.value + number(other), (self, 1), (other, 1))

    def __mul__(self, other):
        return record(self.value * number(other), (self, number(other)), (other, self.value))

    __radd__ = __add__
    __rmul__ = __mul__
    __pow__ = power

    def __rpow__(self, base):
        return power(base, self)

    def __neg__(self):
        return record(-self.value, (self, -1))

    def exp(self):
        y = math.exp(self.value)
        return record(y, (self, y))

    def sin(self):
        return record(math.sin(self.value), (self, math.cos(self.value)))

    def sigmoid(self):
        if self.value >= 0:
            y = 1 / (1 + math.exp(-self.value))
        else:
            y = math.exp(self.value) / (1 + math.exp(self.value))
        return record(y, (self, y * (1 - y)))

    def backprop(self, seed):
        found = {}
        found[self] = seed
        position = len(TAPE)
        while position > 0:
            position -= 1
            result, source, slope = TAPE[position]
            if result in found:
                found[source] = found.get(source, 0) + slope * found[result]
        TAPE.clear()
        for node, gradient in found.items():
            node.gradient += gradient
