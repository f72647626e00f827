# %% Solution 4a
house = np.array([100, 20, 1, 0])  # area, age, harbour, suburbs
harbour_price = house @ model.coef_ + model.intercept_


# %% Solution 4b
def columns_for(words, levels):
    # The first level needs no column: a row of zeros stands for it, and the bias does its job.
    return np.array([[float(word == level) for level in levels[1:]] for word in words])


# %% Solution 4c
def times(X, w):
    result = []
    for row in X:
        total = 0
        for j in range(len(w)):
            total += row[j] * w[j]
        result.append(total)
    return result


# %% Solution 4d
predictions = [1 * 1 + 3 * 2, 2 * 1 + 0 * 2]
# The errors are 2 and -1, and 2/n is 1. Each weight takes its own column of X.
w_gradient = [1 * 2 + 2 * -1, 3 * 2 + 0 * -1]


# %% Solution 4e
def shares(spent):
    # The totals must have the shape (rows, 1), to be copied across the columns.
    return spent / spent.sum(axis=1, keepdims=True)


# %% Solution 4f
# The two weights get the same gradient at every step, and together they do the work of one.
guess = "half"
