# %% Solution 24a
def linear_backward(X, M, G):
    # Our rules are G @ W.T and X.T @ G. Here W is M.T, and d_M is the transpose of d_W.
    return G @ M, G.T @ X


# %% Solution 24b
guess = "zero"


# %% Solution 24c
def classes_second(logits):
    return logits.swapaxes(1, 2)  # reshape would keep the numbers in their old order


# %% Solution 24d
class Tagger(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(12, 6)
        self.hidden = nn.Linear(6, 6)
        self.output = nn.Linear(12, 3)

    def forward(self, words):
        x = self.embed(words)
        x = x + tg.relu(self.hidden(x))
        both = tg.concatenate([x.mean(axis=1), x[:, -1]], axis=1)
        return self.output(both)


# %% Solution 24e
def train(X, y):
    net = nn.MLP([64, 48, 10], activation="tanh")
    sgd = tg.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
    for _ in range(15):
        for some_X, some_y in tg.batches(X, y, size=50):  # it shuffles X and y together
            loss = nn.cross_entropy(net(some_X), some_y)
            sgd.zero_grad()  # or every old gradient would be added in
            loss.backward()
            sgd.step()
    return net
