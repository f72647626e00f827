CLAIMS = [
    (r"RNN: ([\d.]+)%", 10, 80),
    "The values get [0.705 0.259 0.035]",
    "The scores get [-2.33 1.74 0.59]",
    (r"d = 256: spread ([\d.]+)", 15, 17),
    (r"d = 256: .*? top share ([\d.]+)", 0.9, 1),
    (r"d = 4: .*? or ([\d.]+)", 0.28, 0.38),
    (r"d = 256: .*? or ([\d.]+)", 0.28, 0.38),
    (r"Without places: ([\d.]+)%", 10, 50),
    (r"With places: ([\d.]+)%", 99, 100),
    "look most at [5 4 3 2 1 0]",
    (r"One head: ([\d.]+)%", 10, 80),
    (r"Two heads: ([\d.]+)%", 95, 100),
    "look most at [[1, 5], [0, 2], [1, 3], [2, 4], [3, 5], [0, 4]]",
]
MISTAKES = {
    "15a": [("-np.inf", "0", "share of 0")],
    "15b": [("20 *", "1 *", "more certain"), ("20 *", "10 *", "not by enough")],
    "15c": [("(v - a @ v)", "v", "each score"), ("[:, None] * q", "[:, None] * K", "one score")],
    "15d": [('"new order"', '"different"', "Follow one vector")],
    "15e": [(".swapaxes(0, 1)", ".reshape(heads, places, -1)", "move an axis")],
    "15f": [(" + self.place(np.arange(7))", "", "know the places")],
}
OTHER_WAYS = {
    "15a": [
        """
def shares_without_looking_ahead(scores):
    kept = np.exp(scores) * np.tri(len(scores))
    return kept / kept.sum(axis=1, keepdims=True)
"""
    ],
    "15f": [
        """
class Mine(nn.Module):
    def __init__(self):
        self.digit, self.place = nn.Embedding(10, 16), nn.Embedding(7, 16)
        self.attention, self.output = Attention(16), nn.Linear(16, 10)

    def forward(self, digits):
        return self.output(self.attention(self.digit(digits) + self.place(np.arange(7)))[:, 0])


def train(X, y):
    net = Mine()
    adam = tg.optim.Adam(net.parameters(), lr=0.01)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=adam, epochs=25, batch_size=50)
    return net
"""
    ],
}
