# %% Solution 9a
def softmax(logits):
    # Taking the same number from a whole row divides the top and the bottom alike.
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


# %% Solution 9b
def gradient_of_weights(X, P, Y):
    return X.T @ (P - Y) / len(X)  # input times error, as for the line in lesson 2
