CLAIMS = [
    "Error of the average picture: 4.70",
    (r"Error of the autoencoder: ([\d.]+)", 0, 4.7 / 3),
    (r"Strangeness of real digits: ([\d.]+)", 1.4, 1.7),
    (r"Strangeness of the autoencoder's: ([\d.]+)", 2.5, 10),
    (r"Strangeness of the VAE's: ([\d.]+)", 1.2, 2),
    (r"Means of the real codes: \[[^\]]*?([1-9]\d*\.\d*)", 1, 20),  # one is far from 0
    "gradients: None None",
    (r"gradients: mu ([\d.]+)", 1.9, 2.1),
    (r", sigma ([\d.]+)", 3.9, 4.1),
    "centre 0, spread 1: charged 0.00",
    "centre 0.5, spread 0.5: charged 0.44",
    "centre 3, spread 0.1: charged 6.31",
    "The true loss is 0.916",
    "q = 0.5: 1.060 + 0.000 = 1.060",
    "q = 0.75: 0.785 + 0.131 = 0.916",
    "q = 0.95: 0.566 + 0.495 = 1.060",
    "By the formula: 1.31",
    (r"By drawing: ([\d.]+)", 1.27, 1.35),
    (r"The average spread went from ([\d.]+)", 0.6, 1.6),
]
MISTAKES = {
    "22a": [
        ("(high - low)", "high", "out of range"),
        ("rng.random(low.shape)", "rng.random()", "one for each element"),
        ("low.shape", "(len(low.data), 1)", "one for each element"),
        ("(high - low)", "(high - low.data)", "never their .data"),
    ],
    "22b": [("g + beta * mu", "g", "two paths"), ("epsilon * sigma", "epsilon", "slope of exp")],
    "22c": [('"falls"', '"stays"', "Does noise in the code ever help")],
    "22d": [("net(damaged)", "net(batch)", "is the input damaged")],
}
OTHER_WAYS = {
    "22a": [
        """
def draw_between(low, high):
    return (low + high) / 2 + (high - low) / 2 * rng.uniform(-1, 1, low.shape)
"""
    ],
    "22d": [
        """
def train(X):
    net, whole = nn.MLP([64, 64, 64], "relu"), np.vstack([X] * 4)
    damaged = whole * (rng.random(whole.shape) < 0.5)
    adam = tg.optim.Adam(net.parameters(), lr=0.005)
    tg.fit(net, damaged, whole, loss=nn.mse, optimizer=adam, epochs=10, batch_size=64)
    return net
"""
    ],
}
