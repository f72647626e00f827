"""New rows are read as the training table was, in Python and at the command line."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg


@pytest.fixture(params=["command", "Python"])
def predict(request, command):
    """Fits y to x in one file, saves the model, and gives the command's output for another."""

    def run(old, new, *flags):
        Path("old.csv").write_text(old)
        Path("new.csv").write_text(new)
        if request.param == "command":
            assert command("fit", "old.csv", "--target", "y", "--save", "m").code == 0
        else:
            table = tg.read_table("old.csv")
            tg.save(tg.LinearRegression(missing="drop").fit(table[["x"]], table["y"]), "m")
        return command("predict", "m", "new.csv", *flags)

    return run


def numbers(outcome):
    assert outcome.code == 0, outcome.err
    return [float(line.rpartition(",")[2] or "nan") for line in outcome.out.splitlines()[1:]]


GERMAN = "x;y\n1.200;120,0\n950;95,0\n2.500,5;250,05\n800;80,0\n"
DAY_FIRST = "x,y\n13/01/2020,13\n20/01/2020,20\n03/02/2020,34\n"
CENTURY = "x,y\n31/01/50,0\n31/01/72,8035\n31/01/99,17897\n"
CODED = "x,y\n" + "".join(f"{-999 if x % 6 == 0 else x},{2 * x + 1}\n" for x in range(1, 31))
KILOS = "x,y\n1 kg,1\n2 kg,2\n3 kg,3\n4 kg,4\n"
TIMES = "x,y\n1:00:00,1\n2:30:00,2.5\n4:00:00,4\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (GERMAN, "x\n1.200\n", [120]),
        (DAY_FIRST, "x\n01/02/2020\n", [32]),
        (CENTURY, "x\n01/02/50\n", [1]),
        (CODED, "x\n-999\n4\n", [np.nan, 9]),
        (KILOS, "x\n5 kg\n", [5]),
        (TIMES, "x\n3:15:00\n", [3.25]),
    ],
)
def test_the_new_file_alone_would_not_say(predict, old, new, expected):
    assert_allclose(numbers(predict(old, new)), expected, rtol=1e-9)
    model = tg.load("m")
    assert_allclose(model.predict(tg.read_table("new.csv", like=model)), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(KILOS, "x\n500 g\n", "in kg"), (GERMAN, "x\n1.200\n", "like=model")],
)
def test_python_refuses_a_table_that_was_read_otherwise(predict, old, new, message):
    predict(old, new)
    with pytest.raises(ValueError, match=message):
        tg.load("m").predict(tg.read_table("new.csv"))


def test_units_and_codes_in_rows_typed_by_hand(predict):
    predict(KILOS.replace(" kg", "%"), "x\n12%\n")
    for rows in (tg.read_table("new.csv"), {"x": ["12%"]}, {"x": [12]}):
        assert_allclose(tg.load("m").predict(rows), [12])
    predict(KILOS, "x\n1\n")
    with pytest.raises(ValueError, match="in kg"):
        tg.load("m").predict({"x": ["500 g"]})
    predict(CODED, "x\n1\n")
    assert_allclose(tg.load("m").predict([-999, 1]), [np.nan, 3])


def test_a_blank_row_keeps_its_place(predict):
    assert_allclose(numbers(predict(GERMAN, "x\n950\n\n800\n")), [95, np.nan, 80])


@pytest.mark.parametrize("flags", [["--features", "x"], ["--exclude", "when"]])
def test_a_column_that_is_not_used_has_no_effect(command, flags):
    Path("t.csv").write_text("x,when,y\n1,01/02/2020,2\n2,03/04/2020,4\n4,05/06/2020,8\n")
    assert "--date-order" in command("fit", "t.csv", "--target", "y").err
    found = command("fit", "t.csv", "--target", "y", "--json", "--save", "m", *flags)
    assert found.json()["coefficients"] == {"x": pytest.approx(2)}
    assert "when" not in found.out
    assert_allclose(numbers(command("predict", "m", "t.csv")), [2, 4, 8])


def test_the_flags_for_codes_and_centuries(command):
    def slope(text, *flags):
        Path("t.csv").write_text(text)
        return command("fit", "t.csv", "--target", "y", "--json", *flags).json()["coefficients"][
            "x"
        ]

    assert slope(CODED) == pytest.approx(2)
    assert slope(CODED, "--missing-codes", "none") < 0.1
    assert slope(CODED.replace("-999", "17.5"), "--missing-codes=17.5,-99") == pytest.approx(2)
    assert slope(CENTURY) == pytest.approx(1)
    assert slope(CENTURY, "--first-year", "1960") < 0


def test_air_quality_codes_are_not_measurements(command, data_dir):
    file = data_dir / "untidy" / "AirQualityUCI.csv"
    words = ("fit", file, "--target", "C6H6(GT)", "--save", "m")
    assert command(*words).err.count("--missing-codes=-200") == 1
    assert command(*words, "--missing-codes=-200").code == 0
    model = tg.load("m")
    assert not (
        model.encode(tg.read_table(file, like=model, columns=model.readings_)) == -200
    ).any()
    assert model.fitted.rows_used < 7000
