# %% Solution 10a
# The velocity settles where v = 0.95·v + gradient.
times_as_long = 1 / (1 - 0.95)


# %% Solution 10b
def adam(gradient_at, value, rate, steps):
    mean = square = 0
    for t in range(1, steps + 1):
        gradient = gradient_at(value)
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        typical_size = np.sqrt(square / (1 - 0.999**t)) + 1e-8  # never 0, since we divide by it
        value = value - rate * mean / (1 - 0.9**t) / typical_size
    return value
