"""Elementwise primitives, fused into a formula that is computed in registers."""

from collections.abc import Container, Iterator
from typing import Any, TypeAlias

import numpy as np

from ...engine import Tensor, ops
from .elementary import FUNCTIONS, Numbers
from .llvm import Function

# (primitive, dtype of the result, *operands). A bare dtype stands for the next value fed in.
Formula: TypeAlias = Any

_BOOL, _DOUBLE = np.dtype(bool), np.dtype(float)
# One instruction each, for floats, signed integers, unsigned integers and booleans.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add", "or"),
    "subtract": ("fsub", "sub", "sub", None),
    "multiply": ("fmul", "mul", "mul", "and"),
    "divide": ("fdiv", None, None, None),
    "less": ("fcmp olt", "icmp slt", "icmp ult", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule", "icmp ule"),
    "greater": ("fcmp ogt", "icmp sgt", "icmp ugt", "icmp ugt"),
    "greater_equal": ("fcmp oge", "icmp sge", "icmp uge", "icmp uge"),
    "equal": ("fcmp oeq", "icmp eq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne", "icmp ne"),
    "logical_and": (None, None, None, "and"),
    "logical_or": (None, None, None, "or"),
    "bitwise_and": (None, "and", "and", "and"),
    "bitwise_or": (None, "or", "or", "or"),
    "bitwise_xor": (None, "xor", "xor", "xor"),
}
_IN_C = {op.name: op.in_c for op in ops.BUILT_IN.values() if op.in_c} | {"abs": "fabs"}
_IN_LLVM = {"fabs", "sqrt", "floor", "ceil", "rint"}
ELEMENTWISE = {*_INSTRUCTIONS, *_IN_C, "negative", "maximum", "minimum", "where", "astype"}


def formula_of(node: Any, fused: Container[Any], operands: list[Any]) -> Formula:
    """`node`, with its fused inputs written out. What it reads is appended to `operands`."""
    formula = [node.op.name, node.output.dtype]
    for x, dtype in zip(node.inputs, _operand_dtypes(node), strict=True):
        formula.append(read(x, dtype, fused, operands))
    return tuple(formula)


def read(x: Any, dtype: np.dtype[Any], fused: Container[Any], operands: list[Any]) -> Formula:
    """The formula for `x` as a number of type `dtype`."""
    if not isinstance(x, Tensor):
        operands.append(x if type(x) is dtype.type else np.asarray(x).astype(dtype)[()])
        return dtype
    formula = own = x.dtype
    if x in fused:
        formula = formula_of(x, fused, operands)
    else:
        operands.append(x)
    return formula if own is dtype or own == dtype else ("astype", dtype, formula)


def _operand_dtypes(node: Any) -> list[np.dtype[Any]]:
    name, dtype = node.op.name, node.output.dtype
    if name == "where":
        return [_BOOL, dtype, dtype]
    if dtype.kind == "b" and not name.startswith("logical"):  # a comparison
        dtype = np.result_type(*node.input_values)
        dtype = np.dtype(np.int64) if dtype.kind in "iu" and dtype.itemsize < 8 else dtype
    return [node.output.dtype if name == "astype" else dtype] * len(node.inputs)


def dtype_of(formula: Formula) -> np.dtype[Any]:
    return formula[1] if isinstance(formula, tuple) else formula  # type: ignore[no-any-return]


def one_at_a_time(formula: Formula) -> bool:
    """Whether it calls the C library, which takes no vectors."""
    if not isinstance(formula, tuple):
        return False
    name, _, *parts = formula
    in_c = name in _IN_C and _IN_C[name] not in (*_IN_LLVM, *FUNCTIONS)
    return in_c or any(map(one_at_a_time, parts))


def evaluate(f: Function, formula: Formula, values: Iterator[str]) -> str:
    if not isinstance(formula, tuple):
        return next(values)
    name, dtype, *parts = formula
    arguments = [evaluate(f, part, values) for part in parts]
    if name == "astype":
        return _convert(f, arguments[0], dtype_of(parts[0]), dtype)
    return apply(f, name, dtype_of(parts[-1]), *arguments)


def apply(f: Function, name: str, dtype: np.dtype[Any], *arguments: str) -> str:
    """One primitive, on operands of type `dtype`."""
    kind, a, b = f.type(dtype), arguments[0], arguments[-1]
    is_float = dtype.kind == "f"
    if name in _INSTRUCTIONS:
        instruction = _INSTRUCTIONS[name]["fiub".index(dtype.kind)]
        return f.let(f"{instruction} {kind} {a}, {b}")
    if name == "where":
        return f.let(f"select {f.type(_BOOL)} {a}, {kind} {arguments[1]}, {kind} {b}")
    if name in ("maximum", "minimum"):
        wins = apply(f, "greater" if name == "maximum" else "less", dtype, a, b)
        is_nan = apply(f, "not_equal", dtype, a, a)
        return apply(f, "where", dtype, apply(f, "logical_or", _BOOL, wins, is_nan), a, b)
    if name == "negative":
        return f.let(f"fneg {kind} {a}" if is_float else f"sub {kind} zeroinitializer, {a}")
    if name == "abs" and not is_float:
        other = apply(f, "negative", dtype, a) if dtype.kind == "i" else a
        return apply(f, "maximum", dtype, a, other)
    function = _IN_C[name]
    if function in FUNCTIONS:
        return FUNCTIONS[function](Numbers(f, dtype, a)).name
    if function in _IN_LLVM:
        return f.intrinsic(function, dtype, a)
    # Always the version for doubles: Windows lacks some of those for floats.
    result = f.call(function, "double", *(_convert(f, x, dtype, _DOUBLE) for x in arguments))
    return _convert(f, result, _DOUBLE, dtype)


def _convert(f: Function, value: str, old: np.dtype[Any], new: np.dtype[Any]) -> str:
    source, target = f.type(old), f.type(new)
    if source == target:
        return value
    if new == _BOOL:
        return apply(f, "not_equal", old, value, "zeroinitializer")
    wider = new.itemsize > old.itemsize or old == _BOOL
    if old.kind == "f" and new.kind == "f":
        instruction = "fpext" if wider else "fptrunc"
    elif old.kind == "f":  # a NaN has no integer: freeze makes it some number, not undefined
        return f.let(f"freeze {target} {f.let(f'fpto{_sign(new)}i {source} {value} to {target}')}")
    elif new.kind == "f":
        instruction = f"{_sign(old)}itofp"
    else:
        instruction = ("sext" if old.kind == "i" else "zext") if wider else "trunc"
    return f.let(f"{instruction} {source} {value} to {target}")


def _sign(dtype: np.dtype[Any]) -> str:
    return "s" if dtype.kind == "i" else "u"
