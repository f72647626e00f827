# %% Solution 15a
def shares_without_looking_ahead(match):
    may_look = np.tri(len(match)) == 1
    return tg.softmax(tg.where(may_look, match, -np.inf), axis=-1)  # exp(-inf) is 0


# %% Solution 15b
keys = np.eye(4)
# Each query is the key that it wants. A long one makes the softmax all but certain.
queries = 20 * keys[[1, 2, 3, 0]]
