# %% Solution 9a
def softmax(logits):
    # The largest logit of each row becomes 0. So no power is above 1, and their sum is at least 1.
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


# %% Solution 9b
def gradient_of_weights(X, P, Y):
    return X.T @ (P - Y) / len(X)  # X.T @ G, where G is (P - Y) / n


# %% Solution 9c
def gradient_of_logits(z, y, T):
    # Let u = z / T. Then log p[k] = u[k] - log S, and since the y's add up to 1,
    # L = log S - sum(y * u). So u gets p - y, and the slope of u for z is 1 / T.
    p = tg.softmax(z / T)
    return (p - y) / T


# %% Solution 9d
def one_epoch(model, optimizer, X, labels, size):
    order = rng.permutation(len(X))
    for start in range(0, len(X), size):
        rows = order[start : start + size]
        loss = nn.cross_entropy(model(X[rows]), labels[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


# %% Solution 9e
# The last batches hold only 9s. Each raises the logit of 9, and lowers all the others.
guess = "lower"


# %% Solution 9f
def loss_of(model, X, labels):
    return nn.cross_entropy(model(X), labels)  # it does the softmax itself


# %% Solution 9g
def train(X, labels):
    net = nn.MLP([64, 64, 10], "relu")
    optimizer = tg.optim.SGD(net.parameters(), lr=0.1)
    for _ in range(40):
        for rows, answers in tg.batches(X, labels, size=32):
            loss = nn.cross_entropy(net(rows), answers)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return net
