CLAIMS = [
    (r"One step of the engine makes (\d+)", 100, 1000),
    "t1 = w * x t2 = t1 + w t3 = w * t2 t4 = t3 + w",
    "m = 11.054217552953 and c = 1.939642955172",  # as in lesson 2
    "d_pred = 0.2857142857142857 * error d_c = d_pred.sum() d_m = (d_pred * height).sum()",
    "new_m = m - lr * d_m",
    (r"A compiled step makes (\d+)", 1, 10),
    "The engine agrees: True",
    "cannot use `if` on a tensor",
    "With tg.where: 2 and 3",
    "Here is your function, compiled:",
]
MISTAKES = {
    "19a": [("tg.where(abs(error) < 1,", "tg.where(error < 1,", "whatever its sign")],
    "19b": [('"cos"', '"both"', "Which results")],
    "19c": [
        ("reversed(lines)", "lines", "Which end"),
        ("if result in needed", "if True", "does not need"),
    ],
    "19d": [("x.mean()", "x.detach().mean()", "in the graph")],
    "19e": [(" / len(x)", "", "number of rows"), ("(d_z * x)", "d_z", "multiplied by")],
}
OTHER_WAYS = {
    "19a": [
        """
def huber(error):
    near = tg.minimum(abs(error), 1)
    return near * (abs(error) - near / 2)
"""
    ]
}
