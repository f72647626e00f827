"""Regression on real tables, with every derivative from backprop. Importing this loads pandas.

To follow a fit, read estimator.py and linear.py, and then the folder solver/.
"""

from .estimator import Estimator
from .expression_regression import ExpressionRegression
from .linear import LinearRegression, LogisticRegression
from .nets import MLPClassifier, MLPRegressor
from .remarks import FitWarning, NotFittedError
from .results.summary_text import Summary

__all__ = [
    "Estimator", "ExpressionRegression", "FitWarning", "LinearRegression", "LogisticRegression",
    "MLPClassifier", "MLPRegressor", "NotFittedError", "Summary",
]  # fmt: skip
