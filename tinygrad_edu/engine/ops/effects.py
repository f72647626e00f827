"""Checking values and drawing numbers. They are ops so that compiled code does them each time."""

import numpy as np

from ..details.calling import DomainError
from ..details.context import generator
from ..details.values import Array
from ..op import Op


def _refuse(bad: Array, values: Array, message: str) -> Array:
    """refuse(bad, values, message=...) raises the message, with the first bad value in its {}, if
    any is bad. It is an op so that compiled code makes the check too."""
    if np.count_nonzero(bad):
        raise DomainError(message.format(np.extract(bad, values)[0]))
    return np.False_


refuse = Op("refuse", _refuse, None, None, checks=True)


def _random_like(x: Array) -> Array:
    """Numbers from 0 to 1, in the shape of x. It is an op so that compiled code draws anew."""
    return generator().random(x.shape)


random_like = Op("random_like", _random_like, None, random=True)
