"""How good predictions are. A figure that is not defined, such as R² of a constant, is NaN."""

from typing import Any

import numpy as np

from ...engine import Array, ops
from ...viz.plots.roc import roc_points

Metrics = dict[str, Any]


def scores(
    classes: Array | None, targets: Array, outputs: Array, weights: Array, threshold: float
) -> Metrics:
    if classes is None:
        return regression_metrics(targets, outputs[:, 0] - targets, weights)
    return classification_metrics(targets, outputs, weights, threshold)


def regression_metrics(targets: Array, errors: Array, weights: Array) -> Metrics:
    shares, offsets = weights / weights.sum(), targets - targets[0]
    variance, mean_square = shares @ (offsets - shares @ offsets) ** 2, shares @ errors**2
    r2 = 1 - mean_square / variance if variance else np.nan
    return {"r2": float(r2), "rmse": float(np.sqrt(mean_square))}


def classification_metrics(
    labels: Array, logits: Array, weights: Array, threshold: float = 0.5
) -> Metrics:
    """The confusion matrix has a row for each true class, and adds up the weights.

    Precision, recall and AUC are those of the second of two classes, or else means over classes.
    """
    classes = max(2, logits.shape[1])
    if classes == 2:
        losses = ops.log_loss_of_logit(logits[:, 0], labels.astype(float))
        auc = area_under_curve(labels == 1, logits[:, 0], weights)
    else:
        logs = ops.log_softmax(logits)
        losses = -logs[np.arange(len(labels)), labels]
        present = np.unique(labels)
        auc = float(np.mean([area_under_curve(labels == k, logs[:, k], weights) for k in present]))
    pairs = labels * classes + likeliest(logits, threshold)
    confusion = np.bincount(pairs, weights, classes**2).reshape(classes, classes)
    precision, recall = precision_and_recall(confusion)
    if classes > 2:  # a class that is never predicted must not raise the mean
        precision, recall = np.nan_to_num(precision)[present].mean(), recall[present].mean()
    return {
        "accuracy": float(np.trace(confusion) / confusion.sum()),
        "baseline_accuracy": float(confusion.sum(axis=1).max() / confusion.sum()),
        "precision": float(precision[1] if classes == 2 else precision),
        "recall": float(recall[1] if classes == 2 else recall),
        "log_loss": float(weights @ losses / weights.sum()),
        "auc": float(auc),
        "confusion_matrix": [[int(n) if n % 1 == 0 else n for n in r] for r in confusion.tolist()],
    }


@np.errstate(invalid="ignore")
def precision_and_recall(confusion: Array) -> tuple[Array, Array]:
    """For each class: the share of its predictions that are right, and of its rows found."""
    right = np.diag(confusion)
    return right / confusion.sum(axis=0), right / confusion.sum(axis=1)


def likeliest(logits: Array, threshold: float) -> Array:
    """With two classes, there is one logit: that of the second."""
    if logits.shape[1] == 1:
        return (logits[:, 0] > np.log(threshold / (1 - threshold))).astype(int)
    check_threshold(threshold, logits.shape[1])
    return logits.argmax(axis=1)


def check_threshold(threshold: float, classes: int) -> None:
    if threshold != 0.5 and classes > 2:
        raise ValueError(f"threshold= is for two classes, not {classes}. Use class_weight=.")


def area_under_curve(positive: Array, scores: Array, weights: Array) -> float:
    """The chance that a positive row scores above a negative one, with ties counting half."""
    false_rates, true_rates, _ = roc_points(positive, scores, weights)
    return float(np.trapezoid(true_rates, false_rates))
