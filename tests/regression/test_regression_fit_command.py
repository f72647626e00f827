import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf


@pytest.fixture(autouse=True)
def houses_file(command, houses):
    houses.drop(columns=["quick", "band"]).to_csv("houses.csv", index=False)


def test_coefficients_come_from_all_rows_and_the_held_out_score_does_not(command, houses):
    words = ("fit", "houses.csv", "--target", "PRICE", "--features", "area, Town", "--json")
    found = command(*words).json()
    peer = smf.ols("price ~ area + town", houses).fit()
    assert (found["task"], found["rows_used"]) == ("linear", 120)
    assert found["coefficients"]["town[Ely]"] == pytest.approx(peer.params["town[T.Ely]"])
    assert found["stderr"]["area"] == pytest.approx(peer.bse["area"])
    assert found["metrics"]["r2"] == pytest.approx(peer.rsquared)
    assert found["metrics"]["held_out"]["rows"] == 120
    assert command(*words).json() == found
    other = command(*words, "--seed", 1).json()
    assert other["coefficients"] == found["coefficients"]
    assert other["metrics"]["held_out"] != found["metrics"]["held_out"]


def test_held_out_rows_are_really_unseen(command, rng):
    pd.DataFrame(rng.normal(size=(60, 41))).add_prefix("c").to_csv("noise.csv", index=False)
    found = command("fit", "noise.csv", "--target", "c0", "--json").json()
    assert found["metrics"]["held_out"]["r2"] < 0 < 0.5 < found["metrics"]["r2"]
    assert "much worse on held-out rows" in found["warnings"][0]


def test_the_held_out_score_survives_rare_levels_and_classes(command, houses):
    houses.loc[:14, "town"] = [f"hamlet {letter}" for letter in "abcdefghijklmno"]
    houses.loc[0, "band"] = "lone"
    houses.to_csv("rare.csv", index=False)
    for target in ("price", "band"):
        found = command("fit", "rare.csv", "--target", target, "--features", "area,town", "--json")
        assert found.json()["metrics"]["held_out"]["rows"] >= 119
        assert "a level new to that fit" in found.out


@pytest.mark.parametrize(
    ("values", "flags", "task"),
    [
        ([0, 1], [], "logistic"),
        (["true", "false"], [], "logistic"),
        (["a", "b", "c"], [], "softmax"),
        ([1, 2, 3], [], "linear"),
        ([1, 2, 3], ["--task", "classification"], "softmax"),
        ([1, 2, 3], ["--categorical", "y"], "softmax"),
        ([0, 1], ["--task", "regression"], "linear"),
    ],
)
def test_the_task_follows_the_target(command, rng, values, flags, task):
    pd.DataFrame({"x": rng.normal(size=30), "y": np.resize(values, 30)}).to_csv(
        "t.csv", index=False
    )
    assert command("fit", "t.csv", "--target", "y", "--json", *flags).json()["task"] == task


def test_identifiers_free_text_and_empty_columns_are_left_out(command, houses, rng):
    table = houses[["area", "town", "price"]].assign(
        houseId=rng.permutation(120) + 500,
        remark=[f"seen by agent {i // 2}" for i in range(120)],
        pool=[1.5, 2.5, None, None, 3.5] * 24,
        year=np.arange(1900, 2020),
        paid=rng.permutation(120),
    )
    table.to_csv("t.csv")
    found = command("fit", "t.csv", "--target", "price", "--json").json()
    assert list(found["left_out"]) == ["column 1", "houseId", "remark", "pool"]
    assert found["features"] == ["area", "town", "year", "paid"]


def test_gaps_and_stray_words_are_counted(command, houses):
    table = houses[["area", "price"]].astype(object)
    table.iloc[3, 0], table.iloc[5, 0] = "about 90", None
    table.to_csv("t.csv", index=False)
    dropped = command("fit", "t.csv", "--target", "price")
    assert "'about 90' on line 5" in " ".join(dropped.out.split())
    assert "Dropped 2 of 120 rows for their gaps: 2 in 'area'" in dropped.out
    filled = command("fit", "t.csv", "--target", "price", "--missing", "mean", "--json").json()
    assert (filled["rows_used"], list(filled["coefficients"])) == (120, ["area"])


def test_json_has_null_for_what_does_not_exist_and_advice_names_flags(command):
    Path("t.csv").write_text("l2=x,y\n1,0\n2,0\n3,1\n4,1\n")
    found = command("fit", "t.csv", "--target", "y", "--json").json()
    assert (found["stderr"], found["converged"]) == ({"l2=x": None}, False)
    assert found["metrics"]["held_out"] is None
    assert "separated by 'l2=x'" in found["warnings"][0]
    assert "Pass --l2 0.01" in found["warnings"][0]


def test_reading_flags(command):
    Path("t.csv").write_text("x;y\n1,000;2\n2,000;4\n4,000;8\n")
    assert "--decimal" in command("fit", "t.csv", "--target", "y").err
    for mark, slope in ((",", 2), (".", 0.002)):
        found = command("fit", "t.csv", "--target", "y", "--decimal", mark, "--json").json()
        assert found["coefficients"]["x"] == pytest.approx(slope)


def test_the_graph_names_the_terms(command):
    assert command("fit", "houses.csv", "--target", "price", "--graph", "g.svg").code == 0
    assert "town[Ely]" in Path("g.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "prise"], "Did you mean 'price'?"),
        (["--features", "aera"], "Did you mean 'area'?"),
        (["--features", "price"], "is the target"),
        (["--features", "area", "--categorical", "town"], "add it to --features"),
        (["--target", "town", "--task", "linear"], "should hold numbers"),
        (["--target", "sold"], "holds dates"),
        (["--task", "logistic"], "continuous"),
        (["--l2", "-1"], "--l2 must be"),
        (["--save", "houses.csv"], "would replace"),
        (["--save", "link.csv"], "would replace"),
        (["--save", "m.svg", "--graph", "./m.svg"], "would replace"),
        (["--save", "nowhere/m"], "its folder does not exist"),
        (["--save", "m", "--graph", "g.bmp"], ".svg"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file_is_touched(command, flags, message):
    Path("link.csv").hardlink_to("houses.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = command("fit", "houses.csv", "--target", "price", *flags)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("number", range(11))
def test_reference_fits(command, data_dir, number):
    fits = json.loads((data_dir / "expected.json").read_text(encoding="utf-8"))
    name, expected = list(fits.items())[number]
    flags = ["--target", expected["target"], "--features", ",".join(expected["features"])]
    flags += [word for column in expected["categorical"] for word in ("--categorical", column)]
    if "AirQuality" in name:  # the reference fit took its -200s for measurements
        flags += ["--missing-codes", "none"]
    found = command("fit", data_dir / name, *flags, "--json").json()
    assert (found["task"], found["rows_used"]) == (expected["task"], expected["rows_used"])
    for key in ("intercept", "coefficients", "stderr"):
        assert found[key] == pytest.approx(expected[key], rel=1e-7, abs=0)


def test_a_workbook_gives_what_its_csv_gives(command, data_dir):
    from_csv, from_xlsx = (
        command("fit", data_dir / "tables" / name, "--target", "default", "--json").json()
        for name in ("Default.csv", "Default.xlsx")
    )
    for key in ("rows_used", "intercept", "coefficients", "stderr"):
        assert from_xlsx[key] == pytest.approx(from_csv[key], rel=1e-9)


@pytest.mark.parametrize(
    ("name", "target", "score", "least", "left_out", "said"),
    [
        ("titanic", "Survived", "auc", 0.8, "PassengerId Name Ticket Cabin", "177 in 'Age'"),
        ("penguins", "species", "accuracy", 0.95, "", "perfectly separated"),
        ("auto-mpg", "mpg", "r2", 0.75, "name", "'cylinders' with 'displacement'"),
        (
            "ames_kaggle_train", "SalePrice", "r2", 0.5,
            "Id Alley FireplaceQu PoolQC Fence MiscFeature",
            "'GrLivArea' (from '1stFlrSF', '2ndFlrSF' and 'LowQualFinSF')",
        ),
    ],
)  # fmt: skip
def test_defaults_on_real_tables(command, data_dir, name, target, score, least, left_out, said):
    found = command("fit", data_dir / "tables" / f"{name}.csv", "--target", target, "--json").json()
    assert found["metrics"]["held_out"][score] > least
    assert list(found["left_out"]) == left_out.split()
    assert said in " ".join(found["changes"] + found["warnings"] + found["notes"])


def test_a_net_on_california_housing(command, data_dir):
    file = data_dir / "tables" / "california_housing.csv"
    found = command("fit", file, "--target", "median_house_value", "--hidden", "64,64", "--json")
    assert found.json()["metrics"]["held_out"]["r2"] >= 0.75
