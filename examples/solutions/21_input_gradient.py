# %% Solution 21a
def input_gradient(x, W, b, v):
    h = np.tanh(x @ W + b)
    G = v * (1 - h**2)  # back through the dot product, and then through tanh
    return G @ W.T


# %% Solution 21b
guess = "not zero"

# %% Solution 21c
# The lead is 1.6, and its gradient is w. Each pixel moves against the sign of its weight.
smallest = 1.6 / (3 + 1 + 0 + 4)


# %% Solution 21d
def forge(net, X, wanted, epsilon):
    forged = X
    for _ in range(30):
        tracked = tg.Tensor(forged, requires_grad=True)
        nn.cross_entropy(net(tracked), wanted).backward()
        stepped = forged - 0.03 * np.sign(tracked.grad)
        # The limit is on the whole change since the start, and not on one step.
        forged = np.clip(X + np.clip(stepped - X, -epsilon, epsilon), 0, 1)
    return forged


# %% Solution 21e
def train(X, y):
    model = nn.MLP([64, 64, 10], "relu")
    optimizer = tg.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(1, 26):
        for batch, answers in tg.batches(X, y, size=64):
            # Attack the net as it is now. Old attacks are aimed at weights that have gone.
            batch = attack(model, batch, answers, 0.15)
            loss = nn.cross_entropy(model(batch), answers)
            optimizer.zero_grad()  # after the attack, which left gradients of its own
            loss.backward()
            optimizer.step()
        if epoch % 5 == 0:
            print(f"Epoch {epoch}: loss {loss.item():.2f}")
    return model
