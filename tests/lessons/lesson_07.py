CLAIMS = [
    "All 10 are right",
    "the local slope alone",
    "follows from your earlier slip",
    "G: [[ 2. -4.] [ 6. 10.]] Our guess: [[ 14. 16.] [ 0. -22.]]",
    "The engine: [[ 20. 26.] [ -2. -18.]]",
    "W gets [[ 20. 26.] [ -2. -18.]] X gets [[ 2. -12.] [ 28. 8.]] b gets [8. 6.]",
    (r"Rule 2 is out by at most (\S+)", 0, 1e-6),
    "Without its transpose, by 30",
    "The engine passes: True",
]
MISTAKES = {
    "7a": [(" + -10 * 0.5", "", "share"), ("-3 + 0.5", "-3 - 0.5", "forward pass")],
    "7b": [
        ("d_Z.sum(axis=0)", "d_Z", "copied to every row"),
        (" / len(y)", "", "through the mean"),
        (" / len(y)", " / 5", "Take n from the arrays"),
        ("1 - H**2", "1 - Z**2", "slope of tanh"),
        ("X.T @ d_Z", "X.T @ d_H", "is that of Z"),
    ],
    "7c": [('"row"', '"column"', "Which index of W")],
    "7d": [
        ("(Z > 0)", "(G > 0)", "whether a ReLU is on"),
        ("W.T", "W", "over the neurons"),
        ("axis=0", "axis=1", "Along which axis"),
    ],
    "7e": [
        ("G @ X.T", "X @ G.T", "Where is W[j, k] used"),
        ("G @ X.T", "G @ X", "must be equal, but are 5 and 2"),
        ("axis=1", "axis=0", "every column"),
    ],
    "7f": [("G @ X + G.T @ X", "2 * G @ X", "need not equal"), (" + G.T @ X", "", "down a column")],
}
OTHER_WAYS = {
    "7b": [
        """
def backward(X, W, b, U, y):
    H = np.tanh(X @ W + b)
    g = {"pred": 2 * (H @ U - y) / y.size}
    g["U"], g["H"] = (H * g["pred"]).sum(axis=0), g["pred"] * U.T
    g["Z"] = g["H"] / np.cosh(X @ W + b) ** 2
    return g | {"W": X.T @ g["Z"], "b": g["Z"].sum(axis=0, keepdims=True)}
"""
    ],
    "7f": ["def back_through_pairs(X, G):\n    return G @ X + (X.T @ G).T"],
}
