CLAIMS = [
    (r"1 plain block: .*? to (\S+)", 0, 0.3),
    (r"16 plain blocks: .*? to (\S+)", 0.6, 2.4),
    (r"16 plain blocks: .*? 0 blocks: .*? apart (\d+)%", 75, 100),
    (r"16 plain blocks: .*? 16 blocks: size (\S+),", 0.01, 10),
    (r"16 plain blocks: .*? 16 blocks: .*? apart (\d+)%", 0, 30),
    "Plain: 0.001 Residual: 1.331",
    "f.layers.0.weight (24, 24)",
    (r"f.layers.1.bias .*? 16 blocks: size (\S+),", 30, 1000),
    (r"f.layers.1.bias .*? 16 blocks: .*? apart (\d+)%", 0, 45),
    (r"16 residual blocks: the loss goes from (\S+)", 30, 1e4),
    (r"16 residual blocks: .*? to (\S+)", 0, 2.3),
    "[[-1.34 -0.45 0.45 1.34] [-0.58 -0.58 -0.58 1.73]]",
    (r"1.73\]\] .*? 16 blocks: size (\S+),", 3, 6),
    (r"1.73\]\] .*? 16 blocks: .*? apart (\d+)%", 45, 100),
    (r"16 with layer norm: .*? to (\S+)", 0, 0.2),
]
MISTAKES = {
    "20a": [("G + d_Z", "d_Z", "a second path"), (" * (X @ W1 > 0)", "", "The ReLU's slope")],
    "20b": [
        ("x.mean(axis=1, keepdims=True)", "x.mean(axis=1)", "keepdims"),
        ("tg.Parameter(np.ones(width))", "np.ones(width)", "Keep a tg.Parameter"),
        ("x.var(", "x.data.var(", "in the graph"),
    ],
    "20c": [("second", "neither", "Which is 0")],
    "20d": [("self.f(self.norm(x))", "self.f(x)", "input of f should be standardised")],
    "20e": [
        (
            ', init="zeros")\n\n    def forward(self, x):\n        return x + ',
            ")\n\n    def forward(self, x):\n        return ",
            "skip connection",
        ),
        ("0.005, steps", "0.005, 1", "epochs times batches"),
        ("range(19)", "range(2)", "needs 40"),
    ],
}
OTHER_WAYS = {
    "20e": [
        """
def train(X, y):
    blocks = [Block(24) for _ in range(19)]
    net = nn.Sequential(nn.Linear(64, 24), *blocks, nn.LayerNorm(24), nn.Linear(24, 10))
    steps = 8 * int(np.ceil(len(X) / 64))
    optimizer = tg.optim.Adam(net.parameters(), tg.optim.cosine_decay(0.005, steps))
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=optimizer, epochs=8, batch_size=64)
    return net
"""
    ],
}
