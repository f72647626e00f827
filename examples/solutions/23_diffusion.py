# %% Solution 23a
def ends(x_t, t, v):
    # It has walked for a time of t, and has 1 - t still to go.
    return x_t - t * v, x_t + (1 - t) * v


# %% Solution 23b
# 0.2 = 0.2 x + 0.8 epsilon. From 1, epsilon = 0 and v = -1. From -1, epsilon = 0.5 and v = 1.5.
share_from_one = 1 / (1 + np.exp(-(0.5**2) / 2))
average_velocity = share_from_one * -1 + (1 - share_from_one) * 1.5

# %% Solution 23c
guess = "middle"


# %% Solution 23d
def walk_back_from(points, start, steps):
    d = start / steps  # the time that one step takes
    for step in range(steps):
        t = start - step * d
        points = points - d * velocity(points, t)
    return points


# %% Solution 23e
def train(points, labels):
    def make_batch():
        rows = rng.integers(0, len(points), 128)  # the same rows for points and labels
        x, epsilon = points[rows], rng.normal(size=(128, 2))
        t = rng.random((128, 1))
        x_t = (1 - t) * x + t * epsilon
        return np.column_stack([x_t, t, labels[rows]]), epsilon - x

    model = nn.MLP([4, 48, 48, 2], "relu")
    learn(model, make_batch, steps=2000)
    return model
