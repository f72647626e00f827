CLAIMS = [
    (r"Small weights: (\d+)%", 40, 60),
    (r"the first loss is (\d+)", 1e4, 1e8),
    (r"z has a mean of (\S+)", -0.2, 0.2),
    (r"a variance of (\S+)", 98, 102),
    (r"Spread 0.05: .*? with size (\S+)", 2e-8, 5e-7),
    (r"Spread 0.25: .*? with size (\S+)", 0.3, 3),
    (r"Spread 1: .*? with size (\S+)", 2e5, 5e6),
    (r"He weights: (\d+)%", 90, 100),
    (r"That is (\d+) of the 320", 161, 320),
    "ReLUs are dead",
    "leaky_relu",
    "The largest stable rate",
    "[[-1.34 -1.34] [-0.45 -0.45] [ 0.45 0.45] [ 1.34 1.34]]",
    "first column: [ 0.134 -0.179 -0.045 0.089]",
    (r"with batch norm: (\d+)%", 90, 100),
    (r"The first layer gets (\S+) times", 0, 0.01),
]
MISTAKES = {
    "12a": [("1 / n_in", "2 / n_in", "size 1.4"), ("np.sqrt", "", "not for its square")],
    "12b": [
        ("z.mean(axis=0)", "z.data.mean(axis=0)", "keep them in the graph"),
        ("z.mean(axis=0)", "z.mean()", "each column"),
    ],
    "12c": [("fades", "holds", "How steep")],
    "12d": [("np.sqrt", "", "a variance, or a spread"), ("shape[0]", "shape[1]", "Which axis")],
    "12e": [
        ("nn.BatchNorm(16), ", "", "hardly learned"),
        ("[16] * 9", "[16] * 2", "needs ten"),
    ],
}
OTHER_WAYS = {
    "12d": [
        """
def he_weights(shape):
    return rng.choice([-1, 1], shape) * (2 / shape[0]) ** 0.5
"""
    ],
    "12e": [
        """
def train(X, y):
    layers = []
    for n_in in [2] + [16] * 9:
        layers += [nn.Linear(n_in, 16), tg.sigmoid, lambda h: 4 * h - 2]
    net = nn.Sequential(*layers, nn.Neuron(16))
    optimizer = tg.optim.Adam(net.parameters(), tg.optim.cosine_decay(0.02, 160))
    loss = nn.binary_cross_entropy_with_logits
    tg.fit(net, X, y, loss=loss, optimizer=optimizer, epochs=40, batch_size=100)
    return net
"""
    ],
}

UNPRINTED = """
def flow(net):
    loss_of(net).backward()
    layers = [x for x in net if isinstance(x, nn.Module)]
    return np.array([np.hypot(*map(np.linalg.norm, (x.weight.grad, x.bias.grad))) for x in layers])

fading, level = flow(ten_layers(0.05)), flow(ten_layers(0.25))
assert fading[0] < 1e-5 * fading[-1]
assert 0.15 < (fading[0] / fading[-2]) ** (1 / 9) < 0.27  # about 0.2 at each layer
assert level.max() < 10 * level.min()
"""
