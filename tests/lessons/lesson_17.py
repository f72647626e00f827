CLAIMS = [
    "y = [1. 2.]",
    "By a nudge: 0.2500 By backprop: 0.0000",
    "The rule is right: True",
    "At 0, the slip passes: True",
    "differences give 0.25",
    "at 2 is -0.09375",
    "Gradients: [0.5 0.5 0.5] and -4.5",
    (r"the wave ends at (\S+)", 0, 0.01),
]
MISTAKES = {
    "17a": [("g * b", "b", "g times")],
    "17b": [
        ("self.slope * x", "0.25 * x", "Use the parameter itself"),
        ("tg.Parameter(0.25)", "0.25", "as a tg.Parameter"),
    ],
    "17c": [("g * tg.sigmoid(x)", "out * tg.sigmoid(x)", "What arrives")],
    "17d": [("np.cumsum(g[::-1])[::-1]", "np.cumsum(g)", "Which outputs")],
    "17e": [("reaches 0", "stays", "believes the rule")],
}
OTHER_WAYS = {
    "17b": [
        """
class LearnedLeak(nn.Module):
    def __init__(self):
        self.slope = tg.Parameter([0.25])

    def forward(self, x):
        return tg.relu(x) - self.slope * tg.relu(-x)
"""
    ],
    "17d": [
        """
def totals_rule(g, out, x):
    return [g[i:].sum() for i in range(len(g))]
"""
    ],
}
