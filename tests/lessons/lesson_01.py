CLAIMS = [
    "The loss is 25",
    "moves L 30.000 times",
    "Nudging took 1001 runs. The first slope is 0.0100",
    "w: 30, x: 20, b: 10",
    "Backprop took 1 run. The first slope is 0.0100",
    "All 1000 agree with nudging: True",
    "3. Back to a",
    "= 5.01",
    "2 * a + np.cos(a)",
    (r"Attempt 12: the car stops (\S+) m", -0.01, 0.01),
    "The gradient of w is zero, though that of x is -4",
]
MISTAKES = {
    "1a": [
        ("1e-6", "0.1", "Keep the nudge small"),
        (" / nudge", "", "Divide how far"),
        ("(f(x + nudge) - f(x)) / nudge", "tg.grad(f)(x)", "Work this one out"),
    ],
    "1b": [(" + -12 * 1", "", "two paths"), ("-12 * 2", "-6 * 2", "local slopes")],
    "1c": [('"zero"', '"negative"', "How far does d move?"), ('"zero"', "0", "three words")],
    "1d": [("a_grad +=", "a_grad *=", "How many paths")],
    "1e": [
        ("f(values).backward()", "f(values)", "Call .backward()"),
        ("f(values).backward()", "for _ in values: f(values).backward()", "One backward pass"),
        ("value.grad for", "value for", "collect each one's .grad"),
    ],
}
OTHER_WAYS = {
    "1a": [
        "def slope(f, x):\n    return (f(x + 0.001) - f(x - 0.001)) / 0.002",
        *(f"slope = lambda f, x: (f(x + {h}) - f(x)) / {h}" for h in (0.001, -0.001, 1e-9)),
    ],
    "1d": ["def both_passes(a, b):\n    s = a * b + a * a\n    return [2*s*(b + 2*a), 2*s*a]"],
}
