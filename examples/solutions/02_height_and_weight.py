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
