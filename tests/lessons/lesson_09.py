CLAIMS = [
    (r"One number gets (\d+)%", 0, 29),
    "Small logits give [0.705 0.259 0.035] Large logits give [nan nan nan]",
    "gradient = [ 0.705 -0.741 0.035] p - y = [ 0.705 -0.741 0.035]",
    # One epoch of batches gets further than twenty without.
    (r"Batches, after 1 epoch: (\S+)", 0, 0.8),
    (r"All at once, after 20: (\S+)", 0.81, 2.3),
    (r"It reads ([\d.]+)%", 90, 95),
    (r"([\d.]+)% of the training pictures", 95.1, 100),
    (r"(\d+)% sure when it is right", 85, 100),
    (r"(\d+)% sure when it is wrong", 0, 75),
    "log(e + 9) - 1 = 1.46",
]
MISTAKES = {
    "9a": [
        ("logits.max(axis=1, keepdims=True)", "logits.max()", "Shift each row"),
        ("sum(axis=1, keepdims=True)", "sum(axis=1)", "as a column"),
    ],
    "9b": [(" / len(X)", "", "through the mean")],
    "9c": [
        ("(p - y) / T", "p - y", "one more link"),
        ("softmax(z / T)", "softmax(z)", "T changes the chances"),
        ("(p - y) / T", "y * (p - 1) / T", "as a difference"),
    ],
    "9d": [
        ("rng.permutation(len(X))", "np.arange(len(X))", "Shuffle them first"),
        ("range(0, len(X), size)", "range(0, len(X) - size + 1, size)", "last, smaller batch"),
        ("labels[rows]", "labels[start : start + size]", "keep to their rows"),
        ("optimizer.zero_grad()", "pass", "Do you clear"),
    ],
    "9e": [('"lower"', '"same"', "the last few batches")],
    "9f": [("model(X)", "tg.softmax(model(X))", "How many times")],
    "9g": [("[64, 64, 10]", "[64, 10]", "as in XOR")],
}
OTHER_WAYS = {
    "9d": [
        """
def one_epoch(model, optimizer, X, labels, size):
    order = rng.permutation(len(X))
    X, labels = X[order], labels[order]
    while len(X):
        nn.cross_entropy(model(X[:size]), labels[:size]).backward()
        optimizer.step()
        model.zero_grad()
        X, labels = X[size:], labels[size:]
"""
    ],
    "9g": [
        """
def train(X, labels):
    net = nn.MLP([64, 32, 10], "tanh")
    optimizer = tg.optim.SGD(net.parameters(), lr=0.2)
    for _ in range(50):
        one_epoch(net, optimizer, X, labels, 32)
    return net
"""
    ],
}

UNPRINTED = """
assert templates[0, 3:5, 3:5].mean() < 0  # the 0 has an orange centre
"""
