# %% Solution 11a
def penalty(parameters, decay):
    return decay / 2 * sum((w**2).sum() for w in parameters)  # the half cancels the square's 2


# %% Solution 11b
def dropout(h, p):
    kept = rng.random(h.shape) >= p  # True counts as 1, and False as 0
    return h * kept / (1 - p)


# %% Solution 11c
def stop_early(net, run_epoch, validation_loss, patience):
    lowest, waited = np.inf, 0
    while waited < patience:
        run_epoch()
        loss = validation_loss()
        if loss < lowest:
            lowest, saved = loss, net.state_dict()
            waited = 0
        else:
            waited += 1
    net.load_state_dict(saved)


# %% Solution 11d
guess = "rises"


# %% Solution 11e
def check_up(net, X, y):
    net.eval()
    with tg.no_grad():
        loss = nn.mse(net(X), y)
    net.train()  # or dropout would stay off for the rest of training
    return loss.item()


# %% Solution 11f
def train(X, y):
    net = nn.MLP([64, 64, 10], "relu")
    # True labels share patterns, which pay for their weights. Each wrong one is on its own.
    optimizer = tg.optim.Adam(net.parameters(), lr=0.01, weight_decay=0.01)
    for _ in range(60):
        for x, target in tg.batches(X, y, size=100):
            optimizer.zero_grad()
            nn.cross_entropy(net(x), target).backward()
            optimizer.step()
    return net
