CLAIMS = [
    "Training pages: (1100, 1, 10, 10)",
    (r"The baseline reads (\d+)% of the neat", 81, 100),
    (r"The baseline reads \S+ of the neat pages, and (\d+)%", 0, 49),
    (r"It is (\d+)% sure when right", 80, 100),
    (r"sure when right, (\d+)% when wrong", 0, 79),
    (r"It costs ([\d.]+) pence", 0, 0.99),
]
MISTAKES = {
    "26a": [("np.argmin", "np.argmax", "smallest sum"), ("** 2", "** 1", "Square each")],
    "26b": [("[digit, guess]", "[guess, digit]", "chooses the row"), ("+= 1", "= 1", "same pair")],
    "26c": [
        ("np.concatenate([y] * copies)", "np.repeat(y, copies)", "another page's label"),
        ("np.concatenate", "np.vstack", "along one axis"),
        ("[scan(X) for _ in range(copies)]", "[scan(X)] * copies", "afresh"),
    ],
    "26d": [("*augment(X, y, 3)", "X, y", "trained on scans")],
    "26e": [
        ("(-chances", "(chances", "largest first"),
        ("order[wrong[order]]", "np.argsort(-chances[wrong].max(axis=1))", "in the whole of"),
    ],
    "26f": [("* penalty", "* 10", "too often"), ("* penalty", "* 2", "too seldom")],
    "26g": [
        ("-1, 1, costs", "-1, 1 + costs, costs", "not also a wrong answer"),
        ("np.sqrt(len(costs))", "len(costs)", "How many pages"),
    ],
}
OTHER_WAYS = {
    "26c": [
        """
def augment(X, y, copies):
    return scan(np.repeat(X, copies, axis=0)), np.repeat(y, copies)
"""
    ],
    "26d": [
        """
def train(X, y):
    net = nn.Sequential(nn.Flatten(), nn.MLP([100, 128, 10], "relu"))
    adam = tg.optim.Adam(net.parameters(), lr=0.003)
    tg.fit(net, *augment(X, y, 18), loss=nn.cross_entropy, optimizer=adam, epochs=4, batch_size=64)
    return net
"""
    ],
}
