# %% Solution 6a
# The first neuron counts the inputs that are on. The second is on only when both are.
hidden_weights = [[1, 1], [1, 1]]
hidden_biases = [0, -1]
output_weights = [1, -2]


# %% Solution 6b
def as_one_layer(W1, b1, W2, b2):
    # (X @ W1 + b1) @ W2 + b2 is X @ (W1 @ W2) + (b1 @ W2 + b2).
    return W1 @ W2, b1 @ W2 + b2


# %% Solution 6c
# The hidden outputs differ, so the first step gives each of the zeros a different value.
guess = "learns"


# %% Solution 6d
def product(A, B):
    result = np.zeros((A.shape[0], B.shape[1]))
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            for k in range(A.shape[1]):
                result[i, j] += A[i, k] * B[k, j]  # along row i, and down column j
    return result


# %% Solution 6e
def train(X, y):
    net = nn.MLP([2, 16, 1], "relu")
    optimizer = tg.optim.SGD(net.parameters(), lr=0.5)
    for _ in range(600):
        loss = nn.binary_cross_entropy_with_logits(net(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return net
