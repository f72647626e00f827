CLAIMS = [
    "Descent: m = 11.05, c = 1.94, loss 8.",
    (r"The best: m = 17.01, c = -31.25, loss (\S+)", 0, 2),
    (r"Step 2: m = (\S+),", -100, 0),
    (r"Step 29: m = (\S+),", 1e6, 1e8),
    "0.025, two steps take w to 8.1",
    "0.125, two steps take w to 2.5",
    "0.45, two steps take w to 6.4",
    "0.55, two steps take w to 14.4",
    "The curvature runs from 0.011 to 64.1",
    "must be under 0.0312",
    (r"Rate 0.031 ends with a loss of (\S+)", 0, 10),
    "Rate 0.032 ends with a loss of 2.53e+25",
    (r"After 30 steps the loss is (\S+)", 1.9, 2),
    "m = 17.0113636 and c = -31.2488636",
    (r"in feet, and (\S+) in inches", 1e10, 1e40),
    (r"The held-out loss is (\S+)", 0.6, 1.5),
]
MISTAKES = {
    "3a": [("0.5", "0.45", "curvature"), ("0.5", "1", "curvature")],
    "3b": [("axis=0", "", "Which axis")],
    "3c": [('"explodes"', '"faster"', "What happens to the curvature")],
    "3d": [("2 * np.mean", "np.mean", "Its slope for m"), ("(x**2)", "(x) ** 2", "Its slope")],
    "3e": [("old_x.std()", "new_x.std()", "their spread")],
    "3f": [
        ("(x - x.mean()) / x.std()", "x", "diverged"),
        ("m.item() / x.std()", "m.item()", "back into kilometres"),
        (" - per_kilometre * x.mean()", "", "c must make up for the mean"),
        ("per_kilometre, c.item() - per_kilometre * x.mean()", "np.polyfit(x, y, 1)", "by descent"),
    ],
}
OTHER_WAYS = {
    "3f": [
        """def train(x, y):
    m = c = 0
    for _ in range(500):
        error = m * x / 1e5 + c - y
        m, c = m - 0.4 * np.mean(error * x / 1e5), c - 0.4 * error.mean()
    return m / 1e5, c"""
    ]
}
