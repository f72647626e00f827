# %% Solution 18a
def minimise(f, x, steps):
    slope = tg.grad(f)
    bend = tg.grad(slope)
    for _ in range(steps):
        x = x - slope(x) / bend(x)
    return x


# %% Solution 18b
largest_rate = 2 / np.linalg.eigvalsh(tg.hessian(titanic_loss)(p)).max()
