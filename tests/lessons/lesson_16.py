CLAIMS = [
    "of 39 kinds",
    (r"Counting pairs has a held-out loss of (\S+)", 2.3, 2.4),
    (r"Contexts of 3: (\d+)%", 90, 100),
    (r"Contexts of 16: (\d+)%", 0, 10),
    "At p = [0.5, 0.5] the gradient is [-0.25 0.25]",
    "At p = [0.75, 0.25] the gradient is [0. 0.]",
    (r"(\d+) weights", 19_000, 21_000),
    "reach a later place: 0 ",
    (r"The GPT has a held-out loss of (\S+)", 1.7, 2.15),  # far lower would mean that it peeks
    (r"With 1 character to go on: (\S+)", 2.25, 2.55),
    (r"With 4 or more: (\S+)", 1.7, 2.15),
]
MISTAKES = {
    "16a": [("-np.inf", "0", "Keep just k")],
    "16b": [("piece[:, 1:]", "piece[:, :-1]", "at the next")],
    "16c": [('"far lower"', '"about the same"', "where else")],
    "16d": [("+=", "=", "two paths")],
    "16e": [
        ("(net(X), y)", "(net(X_new), y_new)", "each batch"),
        ("range(60)", "range(3)", "more steps"),
    ],
}
OTHER_WAYS = {
    "16e": [
        """
def fine_tune(net, codes):
    old = pieces_of(seen, rng.integers(0, len(seen) - CONTEXT, 500))
    new = pieces_of(codes, rng.integers(0, len(codes) - CONTEXT, 500))
    X, y = (np.concatenate(pair) for pair in zip(old, new))
    adam = tg.optim.Adam(net.parameters(), lr=0.003)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=adam, epochs=1, batch_size=16)
"""
    ]
}

UNPRINTED = """
from collections import Counter
runs = Counter(text[at : at + 4] for at in range(cut - 3))
starts = Counter(text[at : at + 3] for at in range(cut - 3))
asked = [text[at : at + 4] for at in range(cut, len(text) - 3)]
counted = [(runs[x] + 0.1) / (starts[x[:3]] + 0.1 * len(alphabet)) for x in asked]
assert -np.log(counted).mean() < held_out_loss(model)  # a table of three would beat it
"""
