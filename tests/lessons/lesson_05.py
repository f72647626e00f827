CLAIMS = [
    "a man in third class: [0. 1. 0. 1. 0.]",
    "711 survived",
    "has a chance of 107%",
    "chance of 75%, and the slope is 0.1875",
    "The loss is 0.96",
    "3 times the gradient: [-0.2 0.3 -0.9] p - y: [-0.2 0.3 -0.9]",
    (r"With squares, (\d+) steps", 201, 300),
    "With cross-entropy, 7 steps",
    "The loss fell from 0.6931",
    "people.T @ (tg.sigmoid(people @ w + b) - survived) / len(people)",
    "male: weight -2.4201, odds times 0.09",
    "3rd: weight -1.7778, odds times 0.17",
    "child: weight 1.0615, odds times 2.89",
    "A woman in first class: 89% A girl in first class: 96%",
    (r"The chance for them was (\d+)%", 58, 62),
    "With your column it is 46%",
    (r"falls on to (\S+)", 0.48, 0.495),
    "Threshold 1: right for 67.7%, finds 0.0%",
    (r"Threshold 0.5: right for ([\d.]+)%", 77.5, 78.5),
    (r"Threshold 0.5: .*? finds ([\d.]+)%", 45, 55),
    (r"Threshold 0.21: .*? finds ([\d.]+)%", 60, 100),
    "The chance ends at 32.3%",
]
MISTAKES = {
    "5a": [("1 - chance", "1", "someone who died"), ("-np.mean", "np.mean", "wrong sign")],
    "5b": [("(1 - male)", "male", "male is 0")],
    "5c": [('"third"', '"zero"', "mean of p - y")],
    "5d": [("- 0", "- 1", "y is 0"), ("-1.5", "-1", "plus the bias")],
    "5e": [("> 0 ", "> 1 ", "a chance, or a logit?")],
    "5f": [
        (" / len(y)", "", "divide by n"),
        ("tg.sigmoid(X @ w + b) - y", "y - tg.sigmoid(X @ w + b)", "chance less the outcome"),
        ("b -= 2 * error.mean()", "pass", "train the bias too"),
    ],
}
OTHER_WAYS = {
    "5a": [
        "def cross_entropy(p, y):\n    return -np.mean(y*np.log(p) + (1 - y)*np.log(1 - p))",
        # Release 0.2.0 asked for the mean over "the people", and passed this.
        "def cross_entropy(p, y):\n    return -np.log(abs(1 - y - p)).sum() / len(people)",
    ],
    "5b": ["new_column = (people[:, 1] == 1) & (people[:, 3] == 0)"],
    "5d": ["their_chance, w_gradient = 0.818, [2.45, 0.818]"],
    "5e": ["def will_survive(X, w, b):\n    return tg.sigmoid(X @ w + b) > 0.5"],
    "5f": [
        """def train(X, y):
    w, b = np.zeros(5), 0
    for _ in range(1000):
        error = 1 / (1 + np.exp(-X @ w - b)) - y
        w, b = w - 0.3 * error @ X / len(X), b - 0.3 * error.mean()
    return w, b"""
    ],
}
