# %% Solution 18a
def minimise(f, x, steps):
    slope = tg.grad(f)
    bend = tg.grad(slope)
    for _ in range(steps):
        x = x - slope(x) / bend(x)
    return x


# %% Solution 18b
# The factor 1 - rate * k reaches -1 first for the largest curvature k.
largest_rate = 2 / np.linalg.eigvalsh(tg.hessian(titanic_loss)(p)).max()

# %% Solution 18c
guess = "top"


# %% Solution 18d
def hessian_by_hand(a, b):
    # The slopes are 3a²b and a³ + 2b. The two mixed derivatives come out equal.
    return [[6 * a * b, 3 * a**2], [3 * a**2, 2]]


# %% Solution 18e
def hessian_times(loss, place, d):
    def slope_along_d(w):
        return tg.grad(loss)(w) @ d

    return tg.grad(slope_along_d)(place)  # two backward passes, however many weights there are
