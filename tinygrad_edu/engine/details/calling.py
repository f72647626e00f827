"""What happens round a call of an op, or of its rule: conversions, and errors that explain."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .facts import Facts
from .values import NUMBERS, Array, Numeric, Stored, to_array

F = TypeVar("F", bound=Callable[..., Numeric])
_NUMPY, _NUMPY_NUMBERS = (np.ndarray, np.generic), NUMBERS[2:]


class DomainError(ValueError):
    """Raised by a forward function that has its own explanation of a bad input."""


class Call(NamedTuple):
    """All that `pass_back` reads of a node. A careful pass hands it one of these, made to suit."""

    op: Any
    options: Mapping[str, Any]
    output: Numeric
    input_values: Sequence[Numeric]


def check_functions(forward: object, rules: Sequence[object]) -> None:
    if not callable(forward) or not all(rule is None or callable(rule) for rule in rules):
        raise TypeError("Op(name, forward, *rules) takes a name and then functions.")


def check_count(op: Any, inputs: Sequence[Numeric]) -> None:
    if len(inputs) != len(op.rules) and op.rules and not op.variadic:
        raise TypeError(
            f"{op.name} takes {len(op.rules)} input(s), one for each of its rules, but was "
            f"given {len(inputs)}. Pass options by keyword."
        )


def first_tensor(inputs: Sequence[Numeric]) -> Numeric | None:
    """The first tensor among the inputs, or in the lists among them."""
    for x in inputs:
        if isinstance(x, Stored):
            return x
        if isinstance(x, (list, tuple)) and not set(map(type, x)) <= {float, int}:
            found = first_tensor(x)
            if found is not None:
                return found
    return None


def as_numpy(op: Facts, inputs: Sequence[Numeric]) -> Sequence[Array]:
    # Beside an array a plain number stays plain, so that 0.5 * float32 is still float32.
    beside_an_array = op.elementwise and any(isinstance(x, _NUMPY) for x in inputs)
    kept = (*_NUMPY, float, int) if beside_an_array else _NUMPY
    return [x if isinstance(x, kept) else to_array(x) for x in inputs]


def as_result(op: Facts, output: Numeric) -> Array:
    """What a forward function returned, as a NumPy scalar or an array of the op's own."""
    if type(output) is np.float64:
        return output
    if type(output) is np.ndarray:
        if not output.ndim:
            return output[()]
        return output if op.built_in else output.copy()  # a user's function may write to it again
    if isinstance(output, Stored):
        raise TypeError(f"{op.name} was given a tensor as an option. Pass it as an input.")
    return output if isinstance(output, _NUMPY_NUMBERS) else to_array(output)


def with_shapes(error: ValueError, op: Facts, values: Sequence[Array]) -> ValueError:
    """NumPy's error again, with the shapes that caused it and what to do about them."""
    if isinstance(error, DomainError):
        return error
    shapes = " and ".join(str(np.shape(value)) for value in values[:4])
    if isinstance(error, np.linalg.LinAlgError):  # of the same kind, since programs catch it
        return np.linalg.LinAlgError(
            f"{op.name} failed on shape {shapes}: {error}. It needs a square matrix. If this one "
            "is singular or nearly so, add a little to its diagonal, as in a + 1e-6 * np.eye(n)."
        )
    if op.symbol == "@":
        return ValueError(
            f"Cannot multiply shapes {shapes} with @: the last axis on the left must be as long "
            "as the rows on the right are many. Transpose one with .T, or use * for scalars."
        )
    if op.elementwise and "broadcast" in str(error):
        return ValueError(
            f"Cannot {op.name} shapes {shapes}: counting from the last axis, sizes must be equal "
            "or 1. Reshape one of them, or add an axis with [:, None]."
        )
    if "negative integer powers" in str(error):
        return ValueError("Whole numbers have no negative powers. Write 10.0 ** -n for 10 ** -n.")
    return ValueError(
        f"{op.name} failed on shape {shapes}: {str(error).strip().rstrip('.')}. "
        "Check the .shape of its inputs, and its options."
    )


def as_share(share: Numeric, op: Facts, position: int, given: Numeric) -> Numeric:
    """Check what a user's rule returned for the input `given`."""
    if share is None:
        raise TypeError(
            f"The rule for input {position} of {op} returned None. Return the gradient, "
            "or give None in place of the rule if that input has no gradient."
        )
    share, shape = share if hasattr(share, "dtype") else to_array(share), np.shape(given)
    sizes = zip(reversed(share.shape), reversed(shape), strict=False)
    if share.ndim < len(shape) or any(wanted not in (got, 1) for got, wanted in sizes):
        raise ValueError(
            f"The rule for input {position} of {op} returned shape {share.shape}, but that input "
            f"has shape {shape}. A rule returns one number for each element of its input."
        )
    return share


def explain_rules(error: TypeError, op: Facts) -> None:
    error.add_note(
        f"This arose in a rule of {op}. A rule takes (g, out, *inputs), and may use "
        "only operators, other ops, and the NumPy functions that work on tensors."
    )


def showing_its_arguments(function: F) -> F:
    """For a function or an `__init__`: answer sum(dim=0) or MaxPool2d(2, 2) with the right call."""

    @wraps(function)
    def checked(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise  # it came from inside, so the arguments did fit
        given = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
        ours = str(inspect.Signature([x.replace(annotation=x.empty) for x in given]))
        name = (type(args[0]) if function.__name__ == "__init__" else function).__name__
        raise TypeError(
            f"These arguments do not fit. Write {name}{ours.replace(str(np.float64), 'np.float64')}"
            ", in which any options after a * are given by name."
        )

    return cast(F, checked)
