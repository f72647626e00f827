# %% Solution 26a
def nearest_average(X, y, pages):
    X, pages = X.reshape(len(X), -1), pages.reshape(len(pages), -1)
    averages = [X[y == digit].mean(axis=0) for digit in range(10)]
    distances = [((pages - average) ** 2).sum(axis=1) for average in averages]
    return np.argmin(distances, axis=0)  # distances is (10, rows)


# %% Solution 26b
def confusion(truth, guesses):
    table = np.zeros((10, 10), int)
    for digit, guess in zip(truth, guesses, strict=True):
        table[digit, guess] += 1
    return table


# %% Solution 26c
def augment(X, y, copies):
    scans = np.vstack([scan(X) for _ in range(copies)])
    # The scans go a, b, c, a, b, c. np.repeat gave the labels as a, a, b, b, c, c.
    return scans, np.concatenate([y] * copies)


# %% Solution 26d
def train(X, y):
    net = nn.Sequential(
        nn.Conv2d(1, 32, 5, "relu"),  # gives maps of 6 by 6
        nn.MaxPool2d(3),  # 2 by 2: a rough idea of where each feature is
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, 10),
    )
    optimizer = tg.optim.Adam(net.parameters(), lr=0.01)
    for epoch in range(6):
        optimizer.lr = 0.01 * (1 - epoch / 6)
        for pages, digits in tg.batches(*augment(X, y, 3), size=32):
            loss = nn.cross_entropy(net(pages), digits)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"Epoch {epoch + 1}: loss {loss.item():.2f}")
    return net


# %% Solution 26e
def surest_mistakes(chances, truth):
    order = np.argsort(-chances.max(axis=1))  # the minus puts the largest first
    wrong = chances.argmax(axis=1) != truth
    return order[wrong[order]]


# %% Solution 26f
def decide(chances, penalty):
    cost_of_answering = (1 - chances.max(axis=1)) * penalty
    return np.where(cost_of_answering < 1, chances.argmax(axis=1), -1)


# %% Solution 26g
def bill(decisions, truth, penalty):
    costs = np.where(decisions == truth, 0, penalty)
    costs = np.where(decisions == -1, 1, costs)  # asking is not a wrong answer
    return costs.mean(), costs.std() / np.sqrt(len(costs))
