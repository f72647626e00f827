# %% Solution 4a
area_weight, age_weight, harbour_weight, suburbs_weight = model.coef_
harbour_price = model.intercept_ + 100 * area_weight + 20 * age_weight + 1 * harbour_weight


# %% Solution 4b
def columns_for(words, levels):
    # The first level needs no column: a row of zeros stands for it, and the bias does its job.
    return np.array([[float(word == level) for level in levels[1:]] for word in words])
