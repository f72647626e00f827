# %% Solution 11a
def penalty(parameters, decay):
    return decay / 2 * sum((w**2).sum() for w in parameters)  # the half cancels the square's 2


# %% Solution 11b
def dropout(h, p):
    kept = rng.random(h.shape) >= p
    return h * kept / (1 - p)
