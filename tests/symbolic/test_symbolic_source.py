"""Ops as NumPy source, and names as identifiers."""

import keyword
import math
import unicodedata
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_cases import CASES

import tinygrad_edu as tg
from tinygrad_edu import ops
from tinygrad_edu.engine import ancestors
from tinygrad_edu.symbolic.numpy_source import Identifiers, literal, spell
from tinygrad_edu.symbolic.precedence import Code

SCOPE = {"np": np, "tg": tg}


@pytest.mark.parametrize("name", sorted(CASES))
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(data=st.data(), dtype=st.sampled_from([np.float32, np.float64]))
def test_source_gives_exactly_what_the_op_gave(name, data, dtype):
    call = data.draw(CASES[name])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tg.BroadcastWarning)
        result = call.function(*(tg.Parameter(x.astype(dtype)) for x in call.args))
    for node in ancestors(result):
        if node.op is not None:
            values = {f"x{i}": value for i, value in enumerate(node.input_values)}
            source = spell(node.op, list(map(Code, values)), node.options, Identifiers()).text
            tg.seed(3)
            np.testing.assert_array_equal(eval(source, SCOPE | values), node.output, strict=True)


def written(tree):
    if isinstance(tree, tuple):
        return spell(tree[0], [written(part) for part in tree[1:]], {}, Identifiers())
    return Code(tree) if isinstance(tree, str) else literal(tree)


@pytest.mark.parametrize(
    ("tree", "source"),
    [
        ((ops.add, (ops.add, "a", "b"), "c"), "a + b + c"),
        ((ops.add, "a", (ops.add, "b", "c")), "a + (b + c)"),
        ((ops.multiply, "a", (ops.matmul, "b", "c")), "a * (b @ c)"),
        ((ops.subtract, "a", (ops.multiply, "b", -2)), "a - b * -2"),
        ((ops.power, -2, (ops.power, "a", -1)), "(-2) ** a ** -1"),
        ((ops.power, (ops.power, "a", "b"), "c"), "(a ** b) ** c"),
        ((ops.negative, (ops.power, "a", 2)), "-a ** 2"),
        ((ops.negative, (ops.multiply, "a", "b")), "-(a * b)"),
        ((ops.equal, (ops.less, "a", "b"), "c"), "(a < b) == c"),
        ((ops.maximum, "a", -math.inf), "np.maximum(a, -np.inf)"),
    ],
)
def test_parentheses_keep_the_order_and_no_more(tree, source):
    assert written(tree).text == source


def test_indices_and_options_read_as_people_write_them():
    x = tg.Tensor(np.ones((2, 3, 4)))
    for node, source in [
        (x[1:, [0, 1], ::-1], "a[1:, b, ::-1]"),
        (x[..., None], "a[..., None]"),
        (x.sum(), "np.sum(a)"),
        (x.mean(0, keepdims=True), "np.mean(a, axis=0, keepdims=True)"),
        (x.softmax(), "tg.softmax(a)"),
        (x.softmax(None), "tg.softmax(a, axis=None)"),
    ]:
        arguments = list(map(Code, "ab"[: len(node.inputs)]))
        assert spell(node.op, arguments, node.options, Identifiers()).text == source


def test_a_users_op_is_never_taken_for_ours():
    add = tg.Op("add", lambda a, **options: options, None)
    options = {"class": "it's", "a b": (1.5,), "k": None, "thing": object()}
    source = spell(add, [Code("1")], options, identifiers := Identifiers()).text
    assert identifiers.scope == {"add": add, "thing": options["thing"]}
    assert eval(source, identifiers.scope | {"add": add.forward}) == options


@pytest.mark.parametrize(
    "value",
    [0.1, -0.0, math.nan, np.float32(0.1), np.True_, np.zeros((0, 2), int), np.float32([np.inf])],
)
def test_literals_keep_value_and_type(value):
    found = eval(literal(value).text, dict(SCOPE))
    assert type(found) is type(value)
    assert np.asarray(found).tobytes() == np.asarray(value).tobytes()
    assert np.shape(found) == np.shape(value)


AWKWARD = ["np", "tg", "if", "None", "sum", "ﬁ", "fi", "", "1", "a b", "a_b", "a_b_2", "__debug__"]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(max_size=4) | st.sampled_from(AWKWARD), max_size=12))
def test_any_names_become_distinct_variables(names):
    identifiers = Identifiers()
    given_out = [identifiers.new(name) for name in names * 2]
    for name in given_out:
        assert name.isidentifier() and name == unicodedata.normalize("NFKC", name)
        assert not keyword.iskeyword(name) and name not in SCOPE
    variables = {}
    exec("\n".join(f"{name} = {i}" for i, name in enumerate(given_out)), {}, variables)
    assert variables == {name: i for i, name in enumerate(given_out)}
    assert len(variables) == 2 * len(names)


def test_200_000_of_one_name():
    identifiers = Identifiers()
    assert [identifiers.new("w") for _ in range(200_000)][-1] == "w_200000"
