CLAIMS = [
    (r"It reads (\d+)% of the test", 88, 100),
    (r"Chance of a 3: ([\d.]+)", 0.9999, 1),
    (r"Lowest with one pixel gone: ([\d.]+)", 0.99, 1),
    "gradient of x: [ 4. -5.]",
    "Nudging agrees: True",
    (r"Mean left of the middle: (\S+)", -100, -0.01),
    "its most ink was 0.",
    (r"With random changes it reads (\d+)%", 85, 100),
    (r"With chosen changes it reads (\d+)%", 0, 24),
]
MISTAKES = {
    "21a": [("v * (1 - h**2)", "v", "slope of tanh")],
    "21b": [('"not zero"', '"zero"', "Is the pixel itself a factor")],
    "21c": [("(3 + 1 + 0 + 4)", "4", "every pixel"), ("1.6 /", "0.6 /", "with its bias")],
    "21d": [
        ("X + np.clip(stepped - X,", "forged + np.clip(stepped - forged,", "steps together"),
        ("forged - 0.03", "forged + 0.03", "go down the loss"),
        ("forged - 0.03", "forged - 0.001", "the whole of epsilon"),
    ],
    "21e": [
        (
            "attack(model, batch, answers, 0.15)",
            "batch + 0.15 * rng.choice([-1, 1], batch.shape)",
            "attack each batch",
        ),
        ("attack(model,", "attack(net,", "as it is at that step"),
    ],
}
OTHER_WAYS = {
    "21d": [
        """
def forge(net, X, wanted, epsilon):
    forged = X
    for _ in range(30):
        tracked = tg.Tensor(forged, requires_grad=True)
        nn.cross_entropy(net(tracked), wanted).backward()
        forged = np.clip(forged - epsilon / 30 * np.sign(tracked.grad), 0, 1)
    return forged
"""
    ],
    "21e": [
        """
def train(X, y):
    model = nn.MLP([64, 48, 10], "tanh")
    adam = tg.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(30):
        for a, b in tg.batches(X, y, size=64):
            both = np.vstack([a, attack(model, a, b, 0.2)])
            adam.zero_grad()
            nn.cross_entropy(model(both), np.tile(b, 2)).backward()
            adam.step()
    return model
"""
    ],
}
