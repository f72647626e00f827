CLAIMS = [
    "The gradient of w is 1.75",
    (r"RNN, 5 symbols: (\d+)%", 95, 100),
    (r"RNN, 40 symbols: (\d+)%", 0, 80),
    (r"RNN: step 1 gets (\S+)", 0, 0.05),
    (r"Biases of 0: step 1 gets (\S+)", 0, 1e-3),
    (r"LSTM with biases of 0, 40 symbols: (\d+)%", 15, 35),
    (r"Biases of 4 and -4: step 1 gets (\S+)", 0.1, 10),
    (r"LSTM with biases of 4 and -4, 40 symbols: (\d+)%", 95, 100),
    "multiplies by only 0.03",
]
MISTAKES = {
    "14a": [("h @ W", "W @ h", "left of W"), ("np.tanh", "", "tanh of x @ U")],
    "14b": [("upstream *= w", "pass", "a step back"), ("* earlier", "* h", "went into it")],
    "14c": [('"fades"', '"explodes"', "slope of tanh")],
    "14d": [
        ("length <= limit", "False", "within the limit"),
        ("g * limit / length", "np.clip(g, -limit, limit)", "same factor"),
    ],
    "14e": [("np.log(f / (1 - f))", "f", "log of its odds")],
    "14f": [("states[:, -1]", "states[:, 0]", "last state")],
}
OTHER_WAYS = {
    "14b": [
        """
def gradient_of_w(w, h, inputs):
    slope = 0
    for x in inputs:
        slope, h = h + w * slope, w * h + x
    return slope
"""
    ],
    "14e": ["def forget_bias_for(steps):\n    return -np.log(2 ** (1 / steps) - 1)"],
    "14f": [
        """
def train(X, y):
    net = nn.Sequential(nn.Embedding(8, 8), nn.RNN(8, 16), lambda out: out[1], nn.Linear(16, 4))
    optimizer = tg.optim.Adam(net.parameters(), lr=0.02, clip_norm=1)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=optimizer, epochs=20, batch_size=50)
    return net
"""
    ],
}
