# %% Solution 8a
class Patient(Node):
    def backward(self):
        order, seen = [], set()

        def visit(node):
            if node not in seen:
                seen.add(node)
                for each, _slope in node.inputs:
                    visit(each)
                order.append(node)

        visit(self)
        self.grad = 1
        for node in reversed(order):
            node.pass_back()


# %% Solution 8b
class Value(Patient):
    def __pow__(self, exponent):
        return self.new(self.data**exponent, [(self, exponent * self.data ** (exponent - 1))])

    def tanh(self):
        t = math.tanh(self.data)
        return self.new(t, [(self, 1 - t**2)])
