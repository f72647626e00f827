"""A check on values. It is an op, so that compiled code makes the check too."""

import numpy as np

from ..details.calling import DomainError
from ..details.values import Array
from ..op import Op


def _refuse(bad: Array, values: Array, message: str) -> Array:
    """refuse(bad, values, message=...) raises the message, with the first bad value in its {}, if
    any is bad. It is an op so that compiled code makes the check too."""
    if np.count_nonzero(bad):
        raise DomainError(message.format(np.extract(bad, values)[0]))
    return np.False_


refuse = Op("refuse", _refuse, None, None, checks=True)
