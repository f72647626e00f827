import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.fixture
def predict(command):
    """Applies y = 2 x + 10 [g is b] to a file with this text."""
    Path("train.csv").write_text("x,g,y\n1,a,2\n2,b,14\n3,a,6\n6,b,22\n")
    assert command("fit", "train.csv", "--target", "y", "--save", "model").code == 0

    def run(text, *flags):
        Path("new.csv").write_bytes(text.encode())
        return command("predict", "model", "new.csv", *flags)

    return run


def test_every_row_stays_in_order(predict):
    code, out, err = predict("id,G,x\n007,B,1\n8,z,1\n9,a,\n10,a,tall\n11,a,2.50\n12,a,1e999\n")
    header, *rows = rows_of(out)
    assert (code, header) == (0, ["id", "G", "x", "prediction"])
    assert [row[0] for row in rows] == ["007", "8", "9", "10", "11", "12"]
    assert rows[4][2] == "2.50"
    assert [row[3] and round(float(row[3]), 9) for row in rows] == [12, "", "", "", 5, ""]
    assert "'z' on line 3" in err
    assert "'tall' on line 5" in err
    assert "Predicted 2 of 6 rows, and left 4 empty" in err


def test_a_file_with_no_usable_row(predict):
    assert rows_of(predict("x,g\n1,z\n").out) == [["x", "g", "prediction"], ["1", "z", ""]]


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "\r=A1"])
def test_formulas_stay_text(predict, cell):
    header, row = rows_of(predict(f'x,g,=note\n-1.5,a,"{cell}"\n').out)
    assert header[2] == "'=note"
    assert row[0] == "-1.5"
    assert row[2][0] == "'"
    assert row[2].replace("'", "").strip() == cell.strip()
    assert float(row[3]) == pytest.approx(-3)


def test_a_class_that_looks_like_a_formula_stays_text(command):
    tg.save(tg.LogisticRegression(l2=0.1).fit({"x": [0, 1]}, ["=A1", "=B1"]), "model")
    Path("new.csv").write_text("x\n1\n")
    assert rows_of(command("predict", "model", "new.csv").out)[1][1] == "'=B1"


def test_an_earlier_prediction_column_is_kept(predict):
    header, row = rows_of(predict("x,g,prediction\n1,a,old\n").out)
    assert (header[2:], row[2]) == (["prediction (input)", "prediction"], "old")


@pytest.mark.parametrize("cell", ["a;=1+1", "a; @B1;", 'a;"=1+1"', "a\t=1+1", "a\n=1+1", "1;-2+3"])
def test_text_stays_text_whatever_separates_the_cells(predict, cell):
    out = predict('x,g,note\n1,a,"{}"\n'.format(cell.replace('"', '""')), "--separator", ",").out
    assert rows_of(out)[1][2].replace("'", "") == cell
    for separator in ",;\t":
        cells = [c for row in csv.reader(io.StringIO(out), delimiter=separator) for c in row]
        assert not [c for c in cells if c.lstrip(' "').startswith(tuple("=@-+"))]


def test_predicting_again_and_again_keeps_the_names_apart(predict):
    text = "x,g\n1,a\n"
    for _ in range(3):
        text = predict(text).out
    assert rows_of(text)[0][2:] == [
        "prediction (input)",
        "prediction (input) (2)",
        "prediction",
    ]


@pytest.mark.parametrize(
    ("target", "flags", "options", "names"),
    [
        ("price", [], {}, ["lower", "upper"]),
        ("price", ["0.5", "--of", "mean"], {"level": 0.5, "of": "mean"}, ["lower", "upper"]),
        ("quick", [], {}, ["lower[yes]", "upper[yes]"]),
        ("band", [], {}, [f"{end}[{k}]" for k in "abc" for end in ("lower", "upper")]),
    ],
)
def test_intervals(command, houses, target, flags, options, names):
    houses.to_csv("t.csv", index=False)
    command("fit", "t.csv", "--target", target, "--features", "area,town", "--save", "m")
    found = pd.read_csv(io.StringIO(command("predict", "m", "t.csv", "--interval", *flags).out))
    assert_allclose(found[names], tg.load("m").predict_interval(houses, **options).reshape(120, -1))


def test_a_threshold_is_saved_and_can_be_changed(command, houses):
    houses[["area", "quick"]].to_csv("t.csv", index=False)
    command("fit", "t.csv", "--target", "quick", "--threshold", "0.3", "--save", "m")
    for flags, threshold in [([], 0.3), (["--threshold", "0.7"], 0.7)]:
        found = pd.read_csv(io.StringIO(command("predict", "m", "t.csv", *flags).out))
        assert (found["prediction"] == "yes").equals(found["probability[yes]"] > threshold)


def test_filled_gaps_are_counted(predict, command):
    command("fit", "train.csv", "--target", "y", "--missing", "mean", "--save", "model")
    assert "training mean: 2 in 'x' and 1 in 'g'" in predict("x,g,n\n,a,1\n,,2\n1,b,3\n").err


def test_other_notation_and_an_output_file(predict):
    assert predict("x;g;who\n1,5;b;Zoë\n", "--out", "out.csv").out == ""
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    table = pd.read_csv("out.csv")
    assert (table["who"][0], table["prediction"][0]) == ("Zoë", pytest.approx(13))


@pytest.mark.parametrize("flags", [[], ["--missing", "mean"], ["--hidden", "3"]])
@pytest.mark.filterwarnings("ignore:Filled gaps")
def test_the_command_gives_what_the_estimator_gives(command, houses, flags):
    table = houses.drop(columns=["price", "quick"]).assign(rooms=[1, 2, 3] * 40)
    if "mean" in flags:
        table.loc[0, ["area", "town"]] = None
    table.to_csv("t.csv", index=False)
    command("fit", "t.csv", "--target", "band", "--categorical", "rooms", "--save", "m", *flags)
    table.astype({"rooms": float}).iloc[:, ::-1].to_csv("new.csv", index=False)
    found = pd.read_csv(io.StringIO(command("predict", "m", "new.csv").out))
    model = tg.load("m")
    assert found["prediction"].tolist() == model.predict(table).tolist()
    assert_allclose(found[[f"probability[{k}]" for k in "abc"]], model.predict_proba(table))


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        ("x,h\n1,a\n", "out.csv", "no column 'g'"),
        ("x,g\n1,a\n", "new.csv", "would replace"),
        ("x,g\n1,a\n", "model", "would replace"),
        ("x,g\n1,a\n", "out.xlsx", "written as CSV"),
    ],
)
def test_a_mistake_writes_nothing(predict, text, out, message):
    model = Path("model").read_bytes()
    code, _, err = predict(text, "--out", out)
    assert (code, err.count("\n")) == (1, 1)
    assert message in err
    assert sorted(path.name for path in Path().iterdir()) == ["model", "new.csv", "train.csv"]
    assert (Path("model").read_bytes(), Path("new.csv").read_text()) == (model, text)


def test_files_that_are_not_estimators(predict, command):
    assert "not a saved model" in command("predict", "train.csv", "model").err
    tg.save(tg.nn.Neuron(2).state_dict(), "model")
    assert "only a net's weights" in predict("x,g\n1,a\n").err


@pytest.mark.parametrize(
    ("unit", "same", "other"),
    [(" kg", "5 kg", "500 g"), (" kg", "5", "5 lb"), ("%", "5%", "0.05"), ("", "5 kg", "5%")],
)
def test_another_unit_is_refused(command, tmp_path, unit, same, other):
    rows = "".join(f"{w}{unit},{y}\n" for w, y in [(1, 1), (2, 2), (3, 3.5), (4, 4)])
    (tmp_path / "old.csv").write_text(f"w,y\n{rows}")
    assert command("fit", "old.csv", "--target", "y", "--save", "model").code == 0
    (tmp_path / "new.csv").write_text(f"w\n{same}\n")
    assert float(command("predict", "model", "new.csv").out.split(",")[-1]) == pytest.approx(5.25)
    (tmp_path / "new.csv").write_text(f"w\n{other}\n")
    refused = command("predict", "model", "new.csv")
    assert (refused.code, refused.out) == (1, "")
    assert f"Give it in {unit.strip() or 'plain numbers'}." in refused.err
