CLAIMS = [
    (r"Training loss: (\S+)", 0, 0.03),
    (r"a rise of (\d+)%", 10, 1000),
    "The weights settle at [2.73 0.27]",
    (r"Weight decay: training ([\d.]+)", 0.02, 0.15),
    (r"Weight decay: .*? which is (\d+)%", 0, 99),
    "In evaluation: [6. 6. 6. 6. 6. 6. 6. 6. 6. 6. 6. 6.]",
    (r"Dropout: training ([\d.]+)", 0.02, 0.15),
    (r"Dropout: .*? which is (\d+)%", 0, 99),
    "The same loss as in our own loop: True",
    (r"It ran (\d+) epochs", 201, 1999),
    (r"Stopped early: .*? which is (\d+)%", 0, 99),
    (r"Its test loss is (\S+)", 0.08, 0.16),
]
MISTAKES = {
    "11a": [("decay / 2", "decay", "slope of k"), ("w**2", "w.data**2", "not their .data")],
    "11b": [(" / (1 - p)", "", "keeps the mean"), (">= p", "< p", "with chance p")],
    "11c": [
        ("            waited = 0\n", "", "start the count again"),
        ("waited < patience", "waited <= patience", "went on too long"),
        ("waited += 1", "waited, lowest = waited + 1, loss", "not enough"),
        ("net.load_state_dict(saved)", "pass", "put the best weights back"),
    ],
    "11d": [("rises", "falls", "by heart")],
    "11e": [("net.eval()", "pass", "switches dropout off"), ("net.train()", "pass", "next epoch")],
    "11f": [
        (", weight_decay=0.01", "", "wrong labels by heart"),
        ("weight_decay=0.01", "weight_decay=1", "underfits"),
    ],
}
OTHER_WAYS = {
    "11f": [
        """
def train(X, y):
    net = nn.Sequential(nn.Linear(64, 64, "relu"), nn.Dropout(0.5), nn.Linear(64, 10))
    optimizer = tg.optim.Adam(net.parameters(), tg.optim.cosine_decay(0.01, 320))
    for _ in range(40):
        for x, target in tg.batches(X, y, size=100):
            optimizer.zero_grad()
            nn.cross_entropy(net(x), target).backward()
            optimizer.step()
    return net
"""
    ],
    "11b": [
        """
def dropout(h, p):
    return np.where(rng.random(h.shape) < p, 0, h / (1 - p))
"""
    ],
    "11c": [
        """
def stop_early(net, run_epoch, validation_loss, patience):
    losses, copies = [validation_loss()], [net.state_dict()]
    while len(losses) - 1 - np.argmin(losses) < patience:
        run_epoch()
        losses.append(validation_loss())
        copies.append(net.state_dict())
    net.load_state_dict(copies[np.argmin(losses)])
"""
    ],
}

UNPRINTED = """
learn(starved := new_net(), decay=0.3)
assert min(loss_on(starved, rows).item() for rows in (training, validation)) > 0.3
"""
