CLAIMS = [
    "w gets 30, and b gets 10",
    "[[ 7. 10.]]",
    "0.weight (32, 64) 0.bias (32,) 2.weight (10, 32) 2.bias (10,)",
    (r"It reads (\d+)%", 80, 100),
    "float64 gives 200.0, and float32 gives 0.0",
]
MISTAKES = {
    "24a": [("G.T @ X", "X.T @ G", "gradient of W"), ("return G @ M", "return G", "rule for X")],
    "24b": [('"zero"', '"about 200"', "How many digits")],
    "24c": [("swapaxes(1, 2)", "reshape(len(logits), -1, logits.shape[1])", "keep its place")],
    "24d": [("x + tg.relu", "tg.relu", "line by line"), ("self.hidden", "self.middle", "names")],
    "24e": [
        ("sgd.zero_grad()", "", "between two backward passes"),
        ("batches(X,", "batches(rng.permutation(X),", "its own label"),
    ],
}
OTHER_WAYS = {"24c": ["def classes_second(logits):\n    return np.moveaxis(logits, -1, 1)"]}
