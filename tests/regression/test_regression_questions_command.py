"""What is in doubt stops the fit, and each answer works exactly as the message prints it."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tinygrad_edu as tg
from tinygrad_edu.tables import OpenQuestions

LINE = "".join(f"{x},{2 * x + 10}\n" for x in range(1, 7))
IN_UNITS = "x,y\n" + LINE.replace(",", " nM,") + "0 uM,10\n0.0 uM,10\n"
NAMED = "n,x,y\n" + "".join(f"r{row},{line}\n" for row, line in enumerate(LINE.split()))
# For each answer in turn: the rows used, and the slope of y on x or else the number of terms.
DOUBTS = {
    "code": ("x,y\n" + LINE + "-100,-190\n" * 2, [(6, 2.0), (8, 2.0)]),
    "word": ("x,y\n" + "control,10\n" * 2 + LINE, [(6, 2.0), (8, 6), (8, 2.0)]),
    "dash": ("x,y\n" + LINE + "--,10\n" * 4, [(6, 2.0), (10, 6), (10, 2.0)]),
    "quotes": ("x,y\n" + LINE + '"it\'s ""l2=0"" {}",10\n' * 2, [(6, 2.0), (8, 6), (8, 2.0)]),
    "units": (IN_UNITS, [(6, 2.0), (8, 7), (8, 2.0)]),
    "time": ("x,y\n" + LINE.replace(",", ":00,"), [(6, 48.0), (6, 2880.0), (6, 5)]),
    "date": ("x,y\n01/01/2021,0\n02/01/2021,31\n03/01/2021,59\n", [(3, 29.5), (3, 1.0), (3, 2)]),
    "decimal": ("x;y\n1,000;2\n2,000;4\n4,000;8\n", [(3, 0.002), (3, 2.0)]),
    "average": (NAMED + "Mean,3.5,17\n", [(6, 2.0), (7, 2.0)]),
    "second table": ("x,y\n" + LINE + "\nAnnual\nx,y\n7,24\n8,26\n", [(6, 2.0), (8, 2.0)]),
}  # fmt: skip


def answers(message):
    return re.findall(r"(?m)^  .*, pass (.*)$", message)


def fit(command, *flags):
    return command("fit", "t.csv", "--target", "y", "--json", "--save", "m", *flags)


@pytest.mark.parametrize("name", DOUBTS)
def test_each_answer_works_as_a_flag_and_as_a_keyword(command, name):
    content, expected = DOUBTS[name]
    Path("t.csv").write_text(content)
    with pytest.raises(OpenQuestions) as questions:
        tg.read_table("t.csv")
    offered = zip(answers(fit(command).err), answers(str(questions.value)), expected, strict=True)
    for flags, keyword, (rows, slope) in offered:
        found = fit(command, *shlex.split(flags)).json()
        ours = found["coefficients"]
        assert found["rows_used"] == rows
        assert (len(ours) if isinstance(slope, int) else ours["x"]) == pytest.approx(slope)

        table = eval(f"tg.read_table('t.csv', {keyword})").dropna()
        model = tg.LinearRegression().fit(table[["x"]], table["y"])
        assert_allclose(model.coef_, list(ours.values()))
        # The saved model needs no answer again.
        assert_allclose(tg.load("m").predict(table), model.predict(table), atol=1e-9)
        assert command("predict", "m", "t.csv").code == 0


def test_a_saved_model_keeps_the_answers(command):
    Path("t.csv").write_text(
        "x;z;y\n" + "ohne;-100;10\n" * 2 + "1,5;1;13\n2;3;14\n3;2;16\n4;7;18\n"
    )
    assert fit(command).err.count("\n  ") == 5  # both doubts come at once
    assert fit(command, "--replace", "x", "ohne", "0", "--keep", "z").code == 0
    Path("new.csv").write_text("x,z\nohne,-999\n5,1\n")
    lines = command("predict", "m", "new.csv").out.splitlines()[1:]
    model = tg.load("m")
    assert_allclose([float(line.split(",")[2]) for line in lines], [10, 20])
    assert_allclose(model.predict(tg.read_table("new.csv", like=model)), [10, 20])
    assert_allclose(model.predict({"x": ["ohne"], "z": [1]}), [10])


def test_predict_asks_about_a_new_code_and_keeps_every_row(command):
    Path("t.csv").write_text("x,y\n" + LINE)
    fit(command)
    Path("new.csv").write_text("n,x\na,1\nb,2\nc,99\nd,4\n")
    gaps, keep = answers(command("predict", "m", "new.csv").err)
    for flags, told in ((gaps, "3 of 4"), (keep, "4 of 4"), ("--as-is", "4 of 4")):
        assert f"Predicted {told} rows" in command("predict", "m", "new.csv", *flags.split()).err
    Path("new.csv").write_text("n,x\na,1\nb,2\nc,3\nTotal,6\n\nthe last one,\n")
    assert len(command("predict", "m", "new.csv").out.splitlines()) == 6


def test_only_a_column_that_is_used_can_stop_a_fit(command):
    table = pd.DataFrame({"x": range(12), "y": range(0, 24, 2), "id": [*range(11), 999]})
    table["rare"] = ["1", "2", "few"] + [""] * 9
    table.to_csv("t.csv", index=False)
    assert list(fit(command).json()["left_out"]) == ["id", "rare"]
    table["dose"] = [1, 2, 3, 4] + ["<1"] * 8
    table.to_csv("t.csv", index=False)
    assert len(answers(fit(command).err)) == 3
    assert fit(command, "--features", "x").code == 0


@pytest.mark.parametrize(
    ("name", "values", "terms"),
    [
        ("pipe_ID", [10, 12, 16, 25] * 3, [1, 4, 2]),
        ("when", [f"20{n}Q1" for n in range(10, 22)], [1, 12]),
        ("blend", [f"{n}:{100 - n}" for n in range(30, 90, 5)], [1, 12]),
        ("day", [1, 2, 4, 8, 9, 11] + [None] * 6, [1, 2]),
    ],
)
def test_what_may_be_the_time_or_a_quantity_is_not_left_out_unasked(
    command, rng, name, values, terms
):
    table = pd.DataFrame({name: values, "x": rng.normal(size=12), "y": rng.normal(size=12)})
    table.to_csv("t.csv", index=False)
    fits = [fit(command, *shlex.split(flags)).json() for flags in answers(fit(command).err)]
    assert [len(found["coefficients"]) for found in fits] == terms
    assert "--exclude" not in fit(command, "--exclude", "x").err  # it is the only column


@pytest.mark.parametrize(("name", "form"), [("time_s", "{}"), ("step", "{}"), ("day", "{:03}")])
def test_a_count_with_a_name_is_used(command, name, form):
    Path("t.csv").write_text(
        f"{name},y\n" + "".join(f"{form.format(t)},{t / 2}\n" for t in range(150))
    )
    assert fit(command).json()["coefficients"] == {name: pytest.approx(0.5)}


def test_as_is_changes_nothing_and_asks_nothing(command):
    content = "g,x,t,w\nmale,1,1:10,5\nMale,2,2:10,few\nNA,-999,3:10,6\nb,3,1:10,7\nTotal,-993,,\n"
    Path("t.csv").write_text("Our title\n" + content)
    expected = pd.read_csv("t.csv", header=1, keep_default_na=False, na_values=[""])
    pd.testing.assert_frame_equal(tg.read_table("t.csv", as_is=True), expected)


def test_an_estimator_tells_of_changes_and_quotes_no_row(command):
    Path("t.csv").write_text(NAMED.replace("r5", "r9,-999,0\nr5") + "Total,-978,102\n")
    table = tg.read_table("t.csv")
    summary = str(tg.LinearRegression(missing="drop").fit(table[["x"]], table["y"]).summary())
    assert "Skipped 1 line of totals" in summary
    assert "Took a code in column 'x' for a gap" in summary
    assert "978" not in summary
    assert "-978" in " ".join(fit(command, "--report", "r.html").json()["changes"])
    page = Path("r.html").read_text("utf-8")
    assert "Skipped 1 line of totals" in page
    assert "Total -978" not in page


@pytest.mark.filterwarnings("ignore::tinygrad_edu.regression.FitWarning")
def test_a_pipeline_may_hand_over_a_sparse_matrix(houses):
    model = make_pipeline(OneHotEncoder(), tg.LinearRegression()).fit(
        houses[["town"]], houses["price"]
    )
    assert_allclose(
        model.predict(houses[["town"]]), houses.groupby("town")["price"].transform("mean")
    )
