# %% Solution 22a
def draw_between(low, high):
    # Draw first, from a range that is fixed. Then stretch and move it in the graph.
    return low + (high - low) * rng.random(low.shape)


# %% Solution 22b
def encoder_gradients(mu, log_sigma, epsilon, g, beta):
    # Each has two paths to the loss: through z, and through the KL term.
    sigma = np.exp(log_sigma)  # which is also its own slope
    return g + beta * mu, g * epsilon * sigma + beta * (sigma**2 - 1)


# %% Solution 22c
guess = "falls"


# %% Solution 22d
def train(X):
    net = nn.Sequential(nn.MLP([64, 96, 64], "relu"), tg.sigmoid)
    optimizer = tg.optim.Adam(net.parameters(), lr=0.01)
    for _ in range(30):
        for batch in tg.batches(X, size=64):
            damaged = batch * (rng.random(batch.shape) < 0.5)  # new damage each time
            loss = error(net(damaged), batch)  # the target is the whole digit
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return net
