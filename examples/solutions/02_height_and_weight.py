# %% Solution 2a
def gradients_of_abs_loss(m, c):
    error = m * heights + c - weights
    # The slope of abs is -1 or 1, so every row pulls equally hard, however wrong it is.
    return np.mean(np.sign(error) * heights), np.mean(np.sign(error))


# %% Solution 2b
def take_step(parameters, loss, rate):
    for parameter in parameters:
        parameter.grad = 0  # or the last step's gradient would be added to this one's
    loss.backward()
    for parameter in parameters:
        parameter.data -= rate * parameter.grad


# %% Solution 2c
# The sum is largest at the bottom, and shrinks only as the line climbs the other side.
guess = "swings"


# %% Solution 2d
def train(x, y):
    a, b, c = tg.Value(0), tg.Value(0), tg.Value(0)
    for _ in range(300):
        loss = ((a * x**2 + b * x + c - y) ** 2).mean()  # anew, since the parameters have moved
        a.grad = b.grad = c.grad = 0
        loss.backward()
        for parameter in (a, b, c):
            parameter.data -= 0.05 * parameter.grad
    return a, b, c


# %% Solution 2e
def gradient_of_m(m, c, x, y):
    error = m * x + c - y
    return 2 * (error * x).mean()  # a mean of products is not the product of the means


# %% Solution 2f
def share_within(pred, y, margin):
    return (abs(pred - y) < margin).mean()
