CLAIMS = [
    (r"Area alone misses by (\d+)", 35_000, 48_000),
    "x @ w: 8 the prediction: 17",
    "X @ w: [ 8 15 16] X @ w + b: [17 24 25]",
    "(3, 2) @ (2,) gives (3,)",
    "Our formula: [14. 10.]",
    "The engine: [14. 10.] and for the bias 2.0",
    "[[ 0 -13 -8] [ 13 0 5] [ 8 -5 0]]",
    (r"No district misses by (\d+)", 34_000, 43_000),
    (r"Numbered misses by (\d+)", 29_000, 37_000),
    (r"0/1 columns misses by (\d+)", 18_000, 22_000),
    (r"weight of area: (\d+)", 1925, 2075),
    (r"weight of age: (-\d+)", -950, -650),
    (r"weight of harbour: (\d+)", 21_000, 39_000),
    (r"weight of suburbs: (-\d+)", -59_000, -41_000),
    (r"Without rooms, the area's weight varies by (\d+)", 20, 30),
    (r"With rooms, the area's weight varies by (\d+)", 100, 200),
    (r"The copies get (\d+) and \1\.", 960, 1040),
]
MISTAKES = {
    "4a": [(" + model.intercept_", "", "Start from the bias"), ("1, 0]", "0, 1]", "district")],
    "4b": [
        ("levels[1:]", "levels[:-1]", "first level has no column"),
        ("return ", "return np.column_stack([words == x for x in levels[1:]])  # ", "np.array("),
    ],
    "4c": [
        ("total +=", "total =", "dot product"),
        ("return result", "return np.array(X) @ w", "Leave NumPy out"),
    ],
    "4d": [
        ("[1 * 2 + 2 * -1, 3 * 2 + 0 * -1]", "[1 * 2 + 3 * -1, 2 * 2]", "each column"),
        ("[1 * 1 + 3 * 2, 2 * 1 + 0 * 2]", "[5, 3]", "each row"),
    ],
    "4e": [("axis=1", "axis=0", "You need a column")],
    "4f": [('"half"', '"same"', "What must they add up to?")],
}
OTHER_WAYS = {
    "4a": [
        "harbour_price = 302_000",  # typed in, so the town must stay as it is
        "harbour_price = model.predict([100, 20, 1, 0])",
    ],
    "4b": [
        "def columns_for(words, levels):\n"
        "    return np.column_stack([np.array(words) == level for level in levels[1:]])"
    ],
    "4d": ["predictions, w_gradient = [7, 2], [0, 6]"],
    "4e": ["def shares(spent):\n    return (spent.T / spent.sum(axis=1)).T"],
}

UNPRINTED = """
assert np.corrcoef(with_rooms[:, :2].T)[0, 1] < -0.95  # the dots lie along a line
"""
