# %% Solution 14a
def last_state(inputs, U, W):
    h = np.zeros(len(W))
    for x in inputs:
        h = np.tanh(x @ U + h @ W)
    return h


# %% Solution 14b
def gradient_of_w(w, h, inputs):
    before_each_step = []
    for x in inputs:
        before_each_step.append(h)
        h = w * h + x

    total, upstream = 0, 1
    for earlier in reversed(before_each_step):
        total += upstream * earlier  # this step's share
        upstream *= w  # one step further back
    return total


# %% Solution 14c
guess = "fades"


# %% Solution 14d
def clipped(gradients, limit):
    length = np.sqrt(sum(np.sum(g**2) for g in gradients))  # one length for them all
    if length <= limit:
        return gradients
    return [g * limit / length for g in gradients]


# %% Solution 14e
def forget_bias_for(steps):
    f = 0.5 ** (1 / steps)  # so that f**steps is a half
    return np.log(f / (1 - f))  # the log of the odds undoes the sigmoid


# %% Solution 14f
class LatestCue(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(8, 8)
        self.reader = nn.LSTM(8, 16)
        self.answer = nn.Linear(16, 4)

    def forward(self, symbols):
        states, _ = self.reader(self.embed(symbols))
        return self.answer(states[:, -1])  # the last step, however many there are


def train(X, y):
    net = LatestCue()
    optimizer = tg.optim.Adam(net.parameters(), lr=0.03, clip_norm=1)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=optimizer, epochs=10, batch_size=50)
    return net
