CLAIMS = [
    (r"After 1,000 steps, m = \S+ and c = (\S+)", -15.6, 0),
    "slope 48 and second derivative 24",
    "L' = -1 and L'' = 4",
    "H = [[2.0, 1.0], [1.0, 2.0]]",
    "bowl is at [ 2. -1.]",
    "m = 17.0113636 and c = -31.2488636",
    "Step 5: bias 2.0438",
    (r"Step 5: bias \S+ gradient (\S+)", 0, 1e-9),
    (r"2 steps of Newton: (\S+)", 0.5, 0.504),
    (r"40 of descent: (\S+)", 0.505, 0.52),
    "The bowl: [1. 3.]",
    (r"The line: (\S+)", 0.001, 0.03),
    (r"The line: \S+ and (\S+)", 64, 64.2),
    (r"the factors are (\S+)", 0.999, 0.9999),
    (r"the factors are \S+ and (\S+)", -1, -0.9),
]
MISTAKES = {
    "18a": [
        ("slope(x) / bend(x)", "slope(x) * bend(x)", "divided by the curvature"),
        ("range(steps)", "range(1)", "afresh"),
    ],
    "18b": [("2 /", "1 /", "still settles"), (".max()", ".min()", "Which direction")],
    "18c": [("top", "bottom", "What sign")],
    "18d": [("3 * a**2], [3 * a**2", "0], [0", "by a, and by b")],
    "18e": [
        ("tg.grad(slope_along_d)(place)", "tg.grad(loss)(place) * d", "change in the gradient")
    ],
}
OTHER_WAYS = {
    "18e": [
        """
def hessian_times(loss, place, d):
    return (tg.grad(loss)(place + 1e-6 * d) - tg.grad(loss)(place)) / 1e-6
"""
    ],
}
