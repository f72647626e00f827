CLAIMS = [
    (r"Descent ends with a loss of (\S+)", 2.44, 2.46),  # 50 × 0.963⁸⁰
    (r"Momentum ends with a loss of (\S+)", 0, 0.01),
    "The same path as ours: True",
    (r"a has gone from -10 to (\S+)", -10, -9.5),
    "After one step: [-9.7 0.7]",
    (r"Adam ends with a loss of (\S+)", 0.01, 0.5),
    (r"Digits with descent: (\S+)", 0.25, 1),
    (r"Digits with momentum: (\S+)", 0, 0.1),
    (r"Digits with Adam: (\S+)", 0, 0.1),
]
MISTAKES = {
    "10a": [("= 1 / (1 - 0.95)\n", "= 1.95\n", "leaves v as it was")],
    "10b": [
        (" / (1 - 0.9**t)", "", "Correct both averages"),
        ("true_mean = mean", "true_mean = mean = mean", "do not store the corrected"),
    ],
    "10c": [("same path", "flies out", "100 times as large")],
    "10d": [
        ("optimizer.zero_grad()", "optimizer = tg.optim.Adam([w], 0.1); w.grad = 0", "how long"),
        ("optimizer.zero_grad()", "pass", "cleared"),
    ],
    "10e": [("Adam", "SGD", "Try momentum or Adam"), ("return net", "pass", "Return the net")],
}
OTHER_WAYS = {
    "10a": ["times_as_long = sum(0.95**k for k in range(200))"],
    "10e": [
        """
def train(batches):
    net = nn.MLP([2, 32, 32, 1], "relu")
    optimizer = tg.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
    for x, y in batches:
        optimizer.zero_grad()
        nn.binary_cross_entropy_with_logits(net(x), y).backward()
        optimizer.step()
    return net
"""
    ],
}

UNPRINTED = """
assert walk(tg.optim.SGD, lr=0.037, momentum=0.95)[:, 0].max() > 5  # far past the bottom
"""
