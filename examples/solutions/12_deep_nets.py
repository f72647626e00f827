# %% Solution 12a
def spread_for(n_in):
    return np.sqrt(1 / n_in)  # no ReLU takes half away, so there is no 2


# %% Solution 12b
def batch_norm(z, scale, shift):
    return scale * (z - z.mean(axis=0)) / tg.sqrt(z.var(axis=0) + 1e-5) + shift
