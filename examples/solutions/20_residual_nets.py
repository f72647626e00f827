# %% Solution 20a
def back_through_block(X, W1, W2, G):
    d_H = G @ W2.T
    d_Z = d_H * (X @ W1 > 0)
    return G + d_Z @ W1.T  # the way round f, and the way through it


# %% Solution 20b
class RowNorm(nn.Module):
    def __init__(self, width):
        self.scale = tg.Parameter(np.ones(width))
        self.shift = tg.Parameter(np.zeros(width))

    def forward(self, x):
        # keepdims leaves a column, with one number for each row, which broadcasts along the row.
        mean = x.mean(axis=1, keepdims=True)
        variance = x.var(axis=1, keepdims=True)
        return self.scale * (x - mean) / tg.sqrt(variance + 1e-5) + self.shift


# %% Solution 20c
guess = "second"


# %% Solution 20d
class Faulty(nn.Module):
    def __init__(self, width):
        self.norm = nn.LayerNorm(width)
        self.f = plain_block(width)

    def forward(self, x):
        # `x = self.norm(x)` overwrote the input, and so put the norm on the skip connection too.
        return x + self.f(self.norm(x))


# %% Solution 20e
class SilentBlock(nn.Module):
    def __init__(self, width):
        self.first = nn.Linear(width, width, "relu")
        self.second = nn.Linear(width, width, init="zeros")

    def forward(self, x):
        return x + self.second(self.first(x))


def train(X, y):
    blocks = [SilentBlock(24) for _ in range(19)]  # 38 layers, and one more at each end
    net = nn.Sequential(nn.Linear(64, 24), *blocks, nn.Linear(24, 10))
    steps = 8 * int(np.ceil(len(X) / 64))
    optimizer = tg.optim.Adam(net.parameters(), tg.optim.cosine_decay(0.005, steps))
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=optimizer, epochs=8, batch_size=64)
    return net
