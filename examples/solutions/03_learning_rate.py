# %% Solution 3a
# In this bowl the gradient is 2 × the way from the bottom to where you stand.
best_rate = 0.5


# %% Solution 3b
def standardise(table):
    return (table - table.mean(axis=0)) / table.std(axis=0)
