"""Exercises that mark themselves.

    with exercise("3a", rate):
        expect(loss_after_one_step(rate) < 1, "One step does not reach the bottom.")

The block prints one verdict. It raises nothing, so the rest of the lesson still runs.
"""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from ..engine import Op, Tensor
from ..text import for_stdout

Verdict = Literal["passed", "not yet", "not started"]
verdicts: dict[str, Verdict] = {}  # the latest for each exercise, by its name
log: list[tuple[str, Verdict, str]] = []  # every one, with its exercise and its remark
fresh = np.random.default_rng()  # for a check's inputs, so that an answer cannot know them


class NotYet(Exception):
    """An answer failed a check. The message is for the student."""


@contextmanager
def exercise(name: str, *answers: object) -> Iterator[None]:
    """Run the checks in the block, and print how it went.

    An exercise is not started while one of `answers` is still `...`, or while the student's code
    still raises NotImplementedError.
    """
    verdicts[name] = "not yet"  # in case it is interrupted
    verdict: Verdict = "passed"
    remark = ""
    try:
        yield
    except NotYet as failure:
        verdict, remark = "not yet", str(failure)
    except Exception as error:
        verdict, remark = _verdict_on(error)
    if any(map(_is_blank, answers)):
        verdict, remark = "not started", "Put your answer in place of each `...`."
    verdicts[name] = verdict
    log.append((name, verdict, remark))
    print(for_stdout(f"Exercise {name}: {verdict}. {remark}".rstrip()))


@contextmanager
def no_autodiff() -> Iterator[None]:
    """In this block, asking the engine for a gradient fails the exercise.

    `backward`, `grad`, `explain` and the rest all run an op's rule through one method.
    """

    def refuse(*_: object) -> None:
        raise NotYet("Work this one out yourself, without the engine's gradients.")

    differentiate = Op.differentiate
    Op.differentiate = refuse  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        Op.differentiate = differentiate  # type: ignore[method-assign]


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise NotYet(otherwise)


def expect_close(what: str, given: Any, right: Any, hint: str = "", *, rtol: float = 1e-4) -> None:
    """Compare two numbers or arrays. Say how they differ, but do not give the right one away."""
    expect(given is not None, f"Your {what} is None. Is a `return` missing?")
    expect(given is not ..., f"Your {what} is still `...`.")
    right = _numbers(right)
    try:
        given = _numbers(given)
    except (TypeError, ValueError):
        raise NotYet(
            f"Your {what} should be made of numbers, in the shape {right.shape}."
        ) from None

    def matches(guess: Any) -> bool:
        return bool(np.allclose(guess, right, rtol=rtol, atol=1e-7 * np.abs(right).max()))

    if given.shape != right.shape:
        fault = f"has the shape {given.shape}, but should have {right.shape}"
    elif matches(given):
        return
    elif not np.isfinite(given).all():
        fault = "is not finite"
    elif matches(-given):
        fault = "has the wrong sign"
    elif right.size == 1:
        fault = f"is {given.item():.6g}, which is not right"
    elif given.any() and matches(given * np.sum(given * right) / np.sum(given**2)):
        fault = "is right but for a constant factor"
    else:
        fault = "is not right"
    raise NotYet(f"Your {what} {fault}. {hint}")


def _is_blank(answer: object) -> bool:
    """A dict of working is marked as soon as it has its first line."""
    return all(map(_is_blank, answer.values())) if isinstance(answer, dict) else answer is ...


def _numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return np.array([_numbers(item) for item in value])
    return np.asarray(value.data if isinstance(value, Tensor) else value, float)


def _verdict_on(error: Exception) -> tuple[Verdict, str]:
    """The error, with the last line of the lesson that ran, rather than one deep in a library."""
    _ours, *frames = traceback.walk_tb(error.__traceback__)
    lesson = frames[0][0].f_globals
    # A module with no `forward` raises this too, but from inside the library.
    is_ours = frames[-1][0].f_globals.get("__name__", "").startswith("tinygrad_edu.")
    if isinstance(error, NotImplementedError) and not is_ours:
        return "not started", "Put your code in place of `raise NotImplementedError`."
    last = traceback.StackSummary.extract(f for f in frames if f[0].f_globals is lesson)[-1]
    where = f"`{last.line}`" if last.line else f"Line {last.lineno}"
    if sizes := re.search(r"^matmul: .*size (\d+) is different from (\d+)", str(error)):
        meet = f"The sizes that meet at an @ must be equal, but are {sizes[2]} and {sizes[1]}."
        return "not yet", f"{where} failed. {meet} Print each side's .shape. Is a .T missing?"
    return "not yet", f"{where} raised {type(error).__name__}: {error}"
