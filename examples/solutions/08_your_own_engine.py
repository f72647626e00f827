# %% Solution 8a
class Patient(Node):
    def backward(self):
        order, seen = [], set()

        def visit(node):
            if node not in seen:
                seen.add(node)
                for each, _slope in node.inputs:
                    visit(each)
                order.append(node)  # only now, when all of its inputs are in the list

        visit(self)
        self.grad = 1
        for node in reversed(order):
            node.pass_back()


# %% Solution 8b
class Value(Patient):
    def __pow__(self, exponent):
        slope = exponent * self.data ** (exponent - 1)
        return self.new(self.data**exponent, [(self, slope)])

    def tanh(self):
        t = math.tanh(self.data)
        return self.new(t, [(self, 1 - t**2)])


# %% Solution 8c
# The second pass raises h.grad from 2 to 4, and h sends all of that on.
guess = 6 + 4 * 3


# %% Solution 8d
class Fuller(Value):
    def __sub__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        return self.new(self.data - other.data, [(self, 1), (other, -1)])

    def __truediv__(self, other):
        other = other if isinstance(other, Node) else self.new(other)
        a, b = self.data, other.data
        return self.new(a / b, [(self, 1 / b), (other, -a / b**2)])

    def log(self):
        result = math.log(self.data)
        return self.new(result, [(self, 1 / self.data)])


# %% Solution 8e
def train(xs, ys):
    # Each hidden neuron has a weight, a bias, and a weight to the output.
    neurons = [[Value(rng.normal()) for _ in range(3)] for _ in range(8)]

    def net(x):
        return sum(u * (w * x + b).tanh() for w, b, u in neurons)

    for step in range(800):
        squares = [(net(x) + -y) ** 2 for x, y in zip(xs, ys, strict=True)]
        loss = sum(squares) * (1 / len(xs))
        if step % 200 == 0:
            print(f"Step {step}: loss {loss.data:.3f}")
        loss.backward()
        for neuron in neurons:
            for weight in neuron:
                weight.data -= 0.1 * weight.grad
                weight.grad = 0
    return net
