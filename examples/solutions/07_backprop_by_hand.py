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

    d_pred = 2 * (pred - y) / len(y)
    d_H = d_pred @ U.T  # rule 2
    d_Z = d_H * (1 - H**2)  # rule 4
    return {
        "pred": d_pred,
        "U": H.T @ d_pred,  # rule 1
        "H": d_H,
        "Z": d_Z,
        "W": X.T @ d_Z,  # rule 1
        "b": d_Z.sum(axis=0),  # rule 3
    }


# %% Solution 7c
# The gradient of W[k, j] is the sum of X[i, k] * G[i, j]. If column k of X is 0, so is row k.
guess = "row"


# %% Solution 7d
def back_through_layer(X, W, b, G):
    Z = X @ W + b
    d_Z = G * (Z > 0)  # the forward pass decides which ReLUs are on
    d_X = d_Z @ W.T
    d_W = X.T @ d_Z
    d_b = d_Z.sum(axis=0)
    return d_X, d_W, d_b


# %% Solution 7e
def back_through_columns(W, X, G):
    # Z[j, i] is the sum over k of W[j, k] * X[k, i], plus b[j].
    d_W = G @ X.T  # the sum over i of G[j, i] * X[k, i]
    d_X = W.T @ G  # the sum over j of W[j, k] * G[j, i]
    return d_W, d_X, G.sum(axis=1, keepdims=True)


# %% Solution 7f
def back_through_pairs(X, G):
    # X[i, k] is used in S[i, j] and in S[j, i], for every j. Both times its slope is X[j, k].
    return G @ X + G.T @ X
