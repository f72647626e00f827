# %% Solution 14a
def last_state(inputs, U, W):
    h = np.zeros(len(W))
    for x in inputs:
        h = np.tanh(x @ U + h @ W)
    return h


# %% Solution 14b
def gradient_of_w(w, h, inputs):
    before_each_step = []
    for x in inputs:
        before_each_step.append(h)
        h = w * h + x

    total, upstream = 0, 1
    for earlier in reversed(before_each_step):
        total += upstream * earlier  # this step's share
        upstream *= w  # one step further back
    return total
