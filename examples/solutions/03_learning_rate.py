# %% Solution 3a
# A rise of u² has the curvature 2, and the factor 1 - 2·rate is 0 at this rate.
best_rate = 0.5


# %% Solution 3b
def standardise(table):
    return (table - table.mean(axis=0)) / table.std(axis=0)


# %% Solution 3c
# The curvature grows with the square of the inputs, so the limit falls far below 0.001.
guess = "explodes"


# %% Solution 3d
def rate_limit(x, y):
    curvature = 2 * np.mean(x**2)  # the targets move the bottom, but do not change the shape
    return 2 / curvature


# %% Solution 3e
def predict(m, c, old_x, new_x):
    # The mean and the spread are part of the model, and stay as they were in training.
    return m * (new_x - old_x.mean()) / old_x.std() + c


# %% Solution 3f
def train(x, y):
    scaled = (x - x.mean()) / x.std()
    m, c = tg.Value(0), tg.Value(0)
    for _ in range(100):
        loss = ((m * scaled + c - y) ** 2).mean()
        m.grad = c.grad = 0
        loss.backward()
        m.data -= 0.1 * m.grad
        c.data -= 0.1 * c.grad
    per_kilometre = m.item() / x.std()
    return per_kilometre, c.item() - per_kilometre * x.mean()
