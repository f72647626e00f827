# %% Solution 19a
def huber(error):
    return tg.where(abs(error) < 1, error**2 / 2, abs(error) - 1 / 2)


# %% Solution 19b
guess = "cos"


# %% Solution 19c
def needed_lines(lines, wanted):
    needed = {wanted}
    for result, left, _, right in reversed(lines):  # from the end, like a backward pass
        if result in needed:
            needed.update([left, right])
    return [line for line in lines if line[0] in needed]


# %% Solution 19d
def centred(x):
    return x - x.mean()  # a tensor's own mean is an op, so it is traced and has a gradient


# %% Solution 19e
def neuron_step(w, b, x, y, lr):
    p = 1 / (1 + np.exp(-(w * x + b)))
    d_z = (p - y) / len(x)
    return w - lr * (d_z * x).sum(), b - lr * d_z.sum()
