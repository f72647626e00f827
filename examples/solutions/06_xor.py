# %% Solution 6a
# The first neuron counts the inputs that are on. The second fires only when both are.
hidden_weights = [[1, 1], [1, 1]]
hidden_biases = [0, -1]
output_weights = [1, -2]


# %% Solution 6b
def as_one_layer(W1, b1, W2, b2):
    return W1 @ W2, b1 @ W2 + b2
