# %% Solution 27a
def examples(codes, size):
    starts = np.arange(len(codes) - size)
    return codes[starts[:, None] + np.arange(size)], codes[starts + size]


# %% Solution 27b
def loss_of(model, X, y):
    given = model(X)[np.arange(len(y)), y]  # from each row, the chance of its true character
    return -np.log(given).mean()


# %% Solution 27c
def counter(codes, k):
    X, y = examples(codes, k)
    smoothing, counts = np.full(len(alphabet), 0.1), {}
    for row, following in zip(X.tolist(), y, strict=True):
        if tuple(row) not in counts:
            counts[tuple(row)] = smoothing.copy()
        counts[tuple(row)][following] += 1

    def model(contexts):
        found = np.array([counts.get(tuple(row[-k:]), smoothing) for row in contexts.tolist()])
        return found / found.sum(axis=1, keepdims=True)

    return model


# %% Solution 27d
guess = "falls then rises"


# %% Solution 27e
def net_model(codes):
    size = 4  # a model need not use all six characters
    X, y = examples(codes, size)
    mlp = nn.MLP([size * 12, 96, len(alphabet)], activation="relu")
    net = nn.Sequential(nn.Embedding(len(alphabet), 12), nn.Flatten(), mlp)
    adam = tg.optim.Adam(net.parameters())
    for rate in (0.01, 0.003):  # an epoch at each
        print("Training at a rate of", rate)
        adam.lr = rate
        for some_X, some_y in tg.batches(X, y, size=128):
            loss = nn.cross_entropy(net(some_X), some_y)
            adam.zero_grad()
            loss.backward()
            adam.step()

    def model(contexts):
        with tg.no_grad():
            return tg.softmax(net(contexts[:, -size:])).data

    return model


# %% Solution 27f
def mix_gradient(m, a, b):
    p = m * a + (1 - m) * b
    return np.mean(-(a - b) / p)  # -1/p from the log, times a - b from the two paths


# %% Solution 27g
def best_model(codes):
    first, second = counter(codes, 3), net_model(codes)

    X, y = examples(validation, CONTEXT)
    a, b = (model(X)[np.arange(len(y)), y] for model in (first, second))
    m = 0.5
    for _ in range(50):
        m = np.clip(m - 0.1 * mix_gradient(m, a, b), 0.01, 0.99)
    print(f"The mix is {m:.2f}")

    return lambda contexts: m * first(contexts) + (1 - m) * second(contexts)
