# %% Solution 17a
length = tg.Op(
    "length",
    lambda a, b: np.sqrt(a**2 + b**2),
    lambda g, out, a, b: g * a / out,  # `out` saves working the root out again
    lambda g, out, a, b: g * b / out,
    elementwise=True,
)


# %% Solution 17b
class LearnedLeak(tg.nn.Module):
    def __init__(self):
        self.slope = tg.Parameter(0.25, name="slope")

    def forward(self, x):
        return tg.where(x > 0, x, self.slope * x)
