# %% Solution 17a
length = tg.Op(
    "length",
    lambda a, b: np.sqrt(a**2 + b**2),
    lambda g, out, a, b: g * a / out,  # `out` saves working the root out again
    lambda g, out, a, b: g * b / out,
    elementwise=True,
)


# %% Solution 17b
class LearnedLeak(nn.Module):
    def __init__(self):
        self.slope = tg.Parameter(0.25)

    def forward(self, x):
        return tg.where(x > 0, x, self.slope * x)


# %% Solution 17c
softplus = tg.Op(
    "softplus",
    lambda x: np.log(1 + np.exp(x)),
    lambda g, out, x: g * tg.sigmoid(x),  # at the last step g is 1, which hid the slip
    elementwise=True,
)


# %% Solution 17d
def totals_rule(g, out, x):
    # An input is in its own total and in every later one, so add up g from the far end.
    return np.cumsum(g[::-1])[::-1]


# %% Solution 17e
guess = "reaches 0"
