# %% Solution 19a
def huber(error):
    return tg.where(abs(error) < 1, error**2 / 2, abs(error) - 1 / 2)
