# %% Solution 5a
def cross_entropy(chance, survived):
    chance_of_what_happened = np.where(survived == 1, chance, 1 - chance)
    return -np.mean(np.log(chance_of_what_happened))


# %% Solution 5b
second, third, crew, male, child = people.T
new_column = third * (1 - male)  # a product of two inputs, which no single neuron can make

# %% Solution 5c
# The bias's gradient is the mean of p - y, which is 0 when p is the mean of y.
guess = "third"

# %% Solution 5d
# The logit is 3 - 2 + 0.5 = 1.5. Each weight's gradient is p - y times its input.
their_chance = 1 / (1 + np.exp(-1.5))
w_gradient = [(their_chance - 0) * 3, (their_chance - 0) * 1]


# %% Solution 5e
def will_survive(X, w, b):
    return X @ w + b > 0  # a chance of 50% is a logit of 0


# %% Solution 5f
def train(X, y):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(500):
        error = tg.sigmoid(X @ w + b) - y
        w -= 2 * X.T @ error / len(y)  # the rate is 2
        b -= 2 * error.mean()
    return w, b
