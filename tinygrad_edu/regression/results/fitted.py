"""All that a fit leaves behind. But for its history, it is what `tg.save` writes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import nn
from ...engine import Array, no_grad
from ...training import History
from ..data.coding import Coding
from ..data.training_rows import Training
from ..remarks import Remarks
from ..solver.design_matrix import row_blocks
from ..solver.gradient_descent import neurons_for
from .metrics import Metrics, scores

Layer = tuple[Array, Array]  # a weight of shape (inputs, outputs), and a bias
TITLES = {
    "linear": "Linear regression",
    "logistic": "Logistic regression",
    "softmax": "Softmax regression",
    "mlp_regression": "Neural net regression",
    "mlp_classification": "Neural net classification",
    "expression": "Least-squares fit",
    "expression_logistic": "Probability fit",
}


def output_count(classes: Array | None) -> int:
    return 1 if classes is None or len(classes) == 2 else len(classes)


@dataclass(kw_only=True)
class Fitted:
    """What every kind of model has. A subclass adds the way from coded columns to outputs."""

    coding: Coding
    target: str
    classes: Array | None
    converged: bool
    rows_used: int
    remarks: Remarks
    metrics: Metrics = field(default_factory=dict)
    history: History | None = None  # it has the training rows, so it is never saved or pickled
    # A net has none of the rest. There is a row for each name and a column for each output.
    coefficients: Array | None = None
    stderr: Array | None = None
    # The covariance is noise² · root @ root.T, with the root's shape (names, outputs, directions).
    covariance_root: Array | None = None
    noise: float = 1.0  # for least squares, the standard deviation of a row of weight 1
    degrees_of_freedom: int | None = None  # of the residuals, for least squares

    @classmethod
    def of(cls, training: Training, **parts: Any) -> Self:
        return cls(
            coding=training.coding, target=training.target, classes=training.classes,
            rows_used=len(training.targets), remarks=training.remarks, **parts,
        )  # fmt: skip

    @property
    def task(self) -> str:
        raise NotImplementedError

    @property
    def title(self) -> str:
        return TITLES[self.task]

    @property
    def coefficient_names(self) -> list[str]:
        return ["intercept", *self.coding.terms]

    @cached_property
    def model(self) -> nn.Module:
        """The model as a module, for coded columns in the user's units."""
        raise NotImplementedError

    def outputs(self, matrix: Array) -> Array:
        """Predictions or logits, with shape (rows, outputs). A row with a gap gives NaN."""
        raise NotImplementedError

    def sensitivities(self, matrix: Array) -> Array:
        """The derivative of each row's output by each row of `covariance_root`."""
        raise NotImplementedError

    def score_on(self, training: Training, threshold: float) -> None:
        outputs = self.outputs(training.matrix)
        self.metrics = scores(self.classes, training.targets, outputs, training.weights, threshold)

    def measure_noise(self, training: Training, parameters: int) -> bool:
        """Find the noise, and the scores that charge for each parameter. Say if they hold."""
        if training.why_no_errors:
            self.remarks.note(
                f"{training.why_no_errors}, so the usual standard errors, intervals and p-values "
                "do not hold, and none are given."
            )
            return False
        rows, total = self.rows_used, training.weights.sum()
        if self.classes is not None:
            self.metrics["aic"] = float(2 * total * self.metrics["log_loss"] + 2 * parameters)
            return True
        self.degrees_of_freedom = freedom = max(rows - parameters, 0)
        if not freedom:
            self.remarks.note("No row is left to measure noise, so there are no standard errors.")
            return False
        self.noise = float(self.metrics["rmse"] * np.sqrt(total / freedom))
        self.metrics["adjusted_r2"] = 1 - (1 - self.metrics["r2"]) * (rows - 1) / freedom
        if self.noise:  # minus twice the log-likelihood of normal noise, and 2 for each parameter
            spread = np.log(2 * np.pi * freedom / rows) + 2 * np.log(self.noise)
            deviance = rows * (spread + 1) - np.log(training.weights).sum()
            self.metrics["aic"] = float(deviance + 2 * parameters)
        return True


@dataclass(kw_only=True)
class FittedLayers(Fitted):
    """A neuron, a layer of them, or a net."""

    # The layers take the coded columns, in the user's units, less this. Subtracting first keeps
    # the digits that a large offset, such as a timestamp's, would cost.
    centre: Array
    layers: list[Layer]
    activation: str | None = None  # of the hidden layers

    @property
    def task(self) -> str:
        if self.activation:
            return "mlp_regression" if self.classes is None else "mlp_classification"
        if self.classes is None:
            return "linear"
        return "logistic" if len(self.classes) == 2 else "softmax"

    def outputs(self, matrix: Array) -> Array:
        net = self._net(self.layers)
        outputs = np.empty((len(matrix), len(self.layers[-1][1])))
        with no_grad():
            for rows in row_blocks(*matrix.shape):
                outputs[rows] = net(matrix[rows] - self.centre).value.reshape(outputs[rows].shape)
        return outputs

    def sensitivities(self, matrix: Array) -> Array:
        return np.column_stack([np.ones(len(matrix)), matrix - self.centre])

    @cached_property
    def model(self) -> nn.Module:
        (weight, bias), *later = self.layers
        bias = bias - self.centre @ weight if self.coefficients is None else self.coefficients[0]
        if self.activation:
            return self._net([(weight, bias), *later])
        model = neurons_for(self.classes, len(weight))
        if isinstance(model, nn.Neuron):
            weight, bias = weight[:, 0], bias[0]
        model.load_state_dict({"weight": weight, "bias": bias})
        return model

    def _net(self, layers: list[Layer]) -> nn.MLP:
        sizes = [len(self.centre), *(len(bias) for _, bias in layers)]
        net = nn.MLP(sizes, self.activation, init="zeros")
        for layer, (weight, bias) in zip(net, layers, strict=True):
            layer.load_state_dict({"weight": weight, "bias": bias})
        return net
