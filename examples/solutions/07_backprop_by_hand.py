# %% Solution 7a
# Forward: h1 = 6, h2 = 1.5 and pred = -3. Both ReLUs are on.
by_hand = {
    "pred": 2 * (-3 + 0.5),
    "u1": -5 * 6,
    "u2": -5 * 1.5,
    "h1": -5 * -1,
    "h2": -5 * 2,
    "w1": 5 * 3,
    "w2": -10 * 3,
    "x": 5 * 2 + -10 * 0.5,
}


# %% Solution 7b
def backward(X, W, b, U, y):
    Z = X @ W + b
    H = np.tanh(Z)
    pred = H @ U

    d_pred = 2 * (pred - y) / y.size
    d_H = d_pred @ U.T
    d_Z = d_H * (1 - H**2)
    return {
        "pred": d_pred,
        "U": H.T @ d_pred,
        "H": d_H,
        "Z": d_Z,
        "W": X.T @ d_Z,
        "b": d_Z.sum(axis=0),
    }
