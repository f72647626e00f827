CLAIMS = [
    "By hand, h gets 13 and a gets 39",
    "w: 15, x: 10",
    "Hasty says that a gets 60",
    "Once says that a gets 21",
    "The order of the pass",
    "learned XOR: 0.00 1.00 1.00 0.00",
]
MISTAKES = {
    "8a": [
        ("reversed(order)", "order", "The order of the pass"),
        ("seen.add(node)", "pass", "exactly once"),
        ("self.grad = 1", "pass", "set L.grad to 1"),
        ("each, _slope in", "each in", "a pair of a node and a slope"),
    ],
    "8b": [("1 - t**2", "1 - self.data**2", "What is its local slope")],
    "8c": [("6 + 4 * 3", "12", "What does h.grad hold")],
    "8d": [("-a / b**2", "a / b**2", "rise or fall"), ("1 / self.data", "1 / result", "its input")],
    "8e": [
        ("(w * x + b).tanh()", "(w * x + b) * 0.5", "Print the loss"),
        ("return net", "return net(0)", "the function itself"),
    ],
}
OTHER_WAYS = {
    "8a": [
        """
class Patient(Node):
    def backward(self):
        users, found = {self: 0}, [self]
        for node in found:
            for each, _ in node.inputs:
                found += [] if each in users else [each]
                users[each] = users.get(each, 0) + 1
        self.grad, ready = 1, [self]
        for node in ready:
            node.pass_back()
            for each, _ in node.inputs:
                users[each] -= 1
                ready += [] if users[each] else [each]
"""
    ]
}
