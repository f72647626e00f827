CLAIMS = [
    "The share is [ 2. 40. 600.]",
    "NumPy refuses",
    "The row gets [[5.0, 7.0, 9.0]] and the column gets [[6.0], [15.0]]",
    (r"on your engine, reads ([\d.]+)%", 88, 100),
]
MISTAKES = {
    "25a": [
        ("each.grad +=", "each.grad =", "all of its shares"),
        ("seen.add(node)", "pass", "called twice"),
        ("result.grad = np.ones(result.data.shape)", "pass", "gradient to 1"),
    ],
    "25b": [
        ("while g.ndim", "if g.ndim", "however many"),
        (", keepdims=True", "", "keep that axis"),
        ("g.sum(axis=0)", "g.mean(axis=0)", "add up"),
    ],
    "25c": [
        ("unbroadcast(g, b.data.shape)", "g", "gives the shape (2, 3) for an input of (3,)"),
        ("g * b.data", "g * a.data", "the other factor"),
    ],
    "25d": [("g @ b.data.T", "g @ b.data", "Which index"), ("a.data > 0", "g > 0", "the input")],
    "25e": [
        ("g * value", "value", "the gradient that arrives"),
        ("np.broadcast_to(g, a.data.shape)", "np.ones(a.data.shape)", "went into one sum"),
    ],
    "25f": [
        ("Node(1 / n)", "Node(1)", "the mean"),
        ("multiply(z, ", "multiply(logits, ", "in both terms"),
        ("max(axis=1, keepdims=True)", "max()", "its own largest"),
        ("add(logits, Node(", "add(Node(logits.data), Node(", "a new leaf"),
    ],
    "25g": [
        ("parameter.grad = np.zeros(parameter.data.shape)", "pass", "clear each"),
        ("rng.normal(0, 0.1, ", "np.zeros(", "first weights random"),
    ],
}
OTHER_WAYS = {
    "25f": [
        """
def cross_entropy(logits, labels):
    z = logits.data - logits.data.max(axis=1, keepdims=True)
    log_p = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
    Y = np.eye(z.shape[1])[labels]
    return Node(-(Y * log_p).sum() / len(z), [(logits, lambda g: g * (np.exp(log_p) - Y) / len(z))])
"""
    ]
}
