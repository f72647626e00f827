TUTORIAL = "m = 11.054217552953, c = 1.939642955172"
CLAIMS = [
    "-11.7",
    "size of the mean error 0.0",
    "Our formulas: -77.143 and -13.429",
    "The engine: -77.143 and -13.429",
    "2 * np.mean((m * heights + c - weights) * heights)",
    f"By hand: {TUTORIAL}",
    f"By backprop: {TUTORIAL}",
    (r"The loss fell from (\d+)", 4000, 4100),
    (r"The loss fell from \d+ to (\S+)", 7.5, 8.5),
    "we predict 64 kg",
    "w.grad is 6 w.data is 3 and w.grad is 12 w.data is 3 and w.grad is 18",
    "After clearing, w.grad is 6",
    (r"still swings from \d+ to (\d+)", 3000, 5000),
]
MISTAKES = {
    "2a": [("np.sign(error)", "error", "slope of |e|"), ("np.mean", "np.sum", "constant factor")],
    "2b": [
        ("parameter.grad = 0", "pass", "still there"),
        ("parameter.data -=", "parameter -=", "Assign to each one's .data"),
        ("-= rate", "+= rate", "downhill"),
    ],
    "2c": [('"swings"', '"explodes"', "but is the sum?")],
    "2d": [
        ("range(300)", "range(3)", "take more steps"),
        ("return a, b, c", "return a, b", "three parameters"),
    ],
    "2e": [("(error * x).mean()", "(error * x).sum()", "When should the mean be taken?")],
    "2f": [("abs(pred - y)", "(pred - y)", "whatever its sign"), (".mean()", ".sum()", "mean?")],
}
OTHER_WAYS = {
    "2d": [
        """def train(x, y):
    a = b = c = 0
    for _ in range(1000):
        e = a * x**2 + b * x + c - y
        a, b, c = a - 0.02 * np.mean(e * x**2), b - 0.02 * np.mean(e * x), c - 0.02 * e.mean()
    return [a, b, c]"""
    ],
    "2f": [
        "def share_within(p, y, d):\n    return sum(-d < a - b < d for a, b in zip(p, y)) / len(y)"
    ],
}
