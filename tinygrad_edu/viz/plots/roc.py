"""The ROC curve: what is found, and what is mistaken for it, as a threshold falls."""

import numpy as np

from ...engine import Array
from .chart import MODEL_COLOUR, Axis, Chart, Mark


@np.errstate(invalid="ignore")
def roc_points(positive: Array, scores: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The shares of negative and of positive rows that reach each score, from the top down."""
    order = np.argsort(scores)[::-1]
    scores, positive, weights = scores[order], positive[order], weights[order]
    last_of_ties = np.append(scores[1:] != scores[:-1], True)
    false = np.append(0, np.cumsum(weights * ~positive)[last_of_ties])
    true = np.append(0, np.cumsum(weights * positive)[last_of_ties])
    return false / false[-1], true / true[-1], np.append(np.inf, scores[last_of_ties])


def roc_chart(false_rates: Array, true_rates: Array, positive: str, which_rows: str) -> Chart:
    marks = [
        Mark("line", [(false_rates, true_rates)], "model", MODEL_COLOUR),
        Mark("guide", [([0, 1], [0, 1])], "guessing"),
    ]
    note = (
        f"As the threshold falls, more rows of {positive} are found (up), and more of the others "
        "are taken for them (across). The nearer the top left corner, the better."
    )
    across, up = Axis("false positive rate"), Axis("true positive rate")
    return Chart(f"ROC curve, {which_rows}", across, up, marks, note)
