# %% Solution 10a
# The velocity stops changing when v = 0.95·v + g, and then v = g / (1 - 0.95).
times_as_long = 1 / (1 - 0.95)


# %% Solution 10b
def adam(gradient_at, value, rate, steps):
    mean = square = 0
    for t in range(1, steps + 1):
        gradient = gradient_at(value)
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        # The corrections get new names, so that they do not pile up in the averages.
        true_mean = mean / (1 - 0.9**t)
        true_square = square / (1 - 0.999**t)
        value = value - rate * true_mean / (np.sqrt(true_square) + 1e-8)
    return value


# %% Solution 10c
guess = "same path"


# %% Solution 10d
def settle(loss_of, w, steps):
    # A new Adam remembers nothing, so each of its steps was a first step, of length 0.1.
    optimizer = tg.optim.Adam([w], lr=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        loss_of(w).backward()
        optimizer.step()


# %% Solution 10e
def train(batches):
    net = nn.MLP([2, 32, 32, 1], "relu")
    optimizer = tg.optim.Adam(net.parameters(), lr=0.01)
    for x, y in batches:
        optimizer.zero_grad()
        nn.binary_cross_entropy_with_logits(net(x), y).backward()
        optimizer.step()
    return net
