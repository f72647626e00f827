CLAIMS = [
    "One neuron gives the chances [0.5 0.5 0.5 0.5]",
    "[ 5 3 -2]] (4, 2) @ (2, 3) gives (4, 3)",
    "Two plain layers give the chances [0.5 0.5 0.5 0.5]",
    (r"The worst is out by (\S+)", 0, 0.1),
    (r"From equal weights, the worst is out by (\S+)", 0.5, 1),
    "All columns are alike: True",
    "[(2, 8), (8,), (8, 1), (1,)]",
    (r"The neuron gets (\d+)%", 75, 94),
    (r"The net gets (\d+)%", 97, 100),
]
MISTAKES = {
    "6a": [("[1, -2]", "[1, -1]", "for (1, 1) alone")],
    "6b": [
        ("return W1 @ W2, b1 @ W2 + b2", "return W1 @ W2, b2", "when X is 0"),
        ("return W1 @ W2, b1 @ W2 + b2", "return W1 @ W2, b1 + b2", "through the second layer"),
    ],
    "6c": [('"learns"', '"frozen"', "stay at 0"), ('"learns"', '"twins"', "the same gradient")],
    "6d": [
        ("+=", "=", "several terms"),
        ("B[k, j]", "B[j, k]", "down a column"),
        ("def product(A, B):", "product = lambda A, B: A @ B\ndef unused(A, B):", "Keep the loops"),
    ],
    "6e": [
        ("[2, 16, 1]", "[2, 1]", "hidden neurons"),
        ("    return net\n", "", "Return the net"),
        ("optimizer.step()", "optimizer.zero_grad(); optimizer.step()", "in that order"),
    ],
}
OTHER_WAYS = {
    "6a": ["hidden_weights = [[1, -1], [-1, 1]]\nhidden_biases = [0, 0]\noutput_weights = [1, 1]"],
    "6e": [
        """
def train(X, y):
    model = nn.MLP([2, 8, 1], "tanh")
    descend(model, X, y, rate=1, steps=1000)
    return model
"""
    ],
}
