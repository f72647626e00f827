import io
import sys

import numpy as np
import pytest

from tinygrad_edu.text import UniqueNames, for_stdout, format_array, format_number

TEXT = "∂L/∂身 = 2·x⁻¹² × Wᵀ, café"


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", TEXT),
        ("cp1252", r"dL/d\u8eab = 2*x^-12 * W^T, café"),
        ("ascii", r"dL/d\u8eab = 2*x^-12 * W^T, caf\xe9"),
    ],
)
def test_a_pipe_without_our_symbols_gets_plain_notation(monkeypatch, encoding, expected):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert for_stdout(TEXT) == expected


def test_a_program_with_no_console_keeps_the_symbols(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert for_stdout(TEXT) == TEXT


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (-77.142857, "-77.14"), (7e-10, "7e-10"), (1.2e11, "1.2e11"), (0.00012344, "0.0001234"),
        (9999.7, "10000"), (123456.7, "123457"), (-0.0, "0"), (3, "3"), (-np.inf, "-∞"),
        (np.nan, "NaN"),
    ],
)  # fmt: skip
def test_numbers_keep_their_significant_digits(number, text):
    assert format_number(number) == text


def test_arrays_show_their_start():
    assert format_array(np.arange(4)) == "[0, 1, 2, 3]"
    assert format_array(np.arange(9) / 2) == "[0, 0.5, 1, …]"
    assert format_array(np.broadcast_to(1, (10**6, 10**6))) == "[[1, 1, 1, …], …]"
    assert format_array(np.zeros((10**6, 0))) == "[]"


def test_no_name_is_given_twice():
    names = UniqueNames(["w_3", "t1"])
    assert [names.new(x) for x in ("w", "w", "w", "w_2")] == ["w", "w_2", "w_4", "w_2_2"]
    assert [names.numbered("t"), names.numbered("t"), names.new("t3")] == ["t2", "t3", "t3_2"]
    assert UniqueNames(["{a}"], "{} ({})").new("{a}") == "{a} (2)"
