"""What `fit` tells an analyst beyond the coefficients, and what a private analysis keeps back."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import metrics

from tinygrad_edu.regression.analysis import analyse, held_out
from tinygrad_edu.regression.report import report


@pytest.fixture
def fit(command, houses):
    def run(*flags, table=houses):
        table.to_csv("t.csv", index=False)
        return command("fit", "t.csv", "--json", *flags)

    return run


def test_cross_validation_is_that_of_five_fits_by_statsmodels(houses):
    found = analyse(houses, "price", features=["area", "town"], seed=3).held_out
    folds, predicted = held_out._deal(houses["price"].to_numpy(), 3, False), np.zeros(120)
    for test in (folds == k for k in range(5)):
        predicted[test] = smf.ols("price ~ area + town", houses[~test]).fit().predict(houses[test])
    each = [metrics.r2_score(houses["price"][folds == k], predicted[folds == k]) for k in range(5)]
    assert np.bincount(folds).tolist() == [24] * 5
    assert found["r2"] == pytest.approx(metrics.r2_score(houses["price"], predicted))
    expected = {"lowest": min(each), "highest": max(each), "std": np.std(each, ddof=1)}
    assert found["spread"]["r2"] == pytest.approx(expected)


def test_a_large_table_gets_one_split(houses, monkeypatch):
    monkeypatch.setattr(held_out, "MOST_ROWS", 100)
    found = analyse(houses, "quick", features=["area"])
    assert (found.held_out["rows"], found.held_out["folds"]) == (24, 1)
    assert "lowest" not in found.summary()
    assert np.trapezoid(*found.roc[::-1]) == pytest.approx(found.held_out["auc"])


def test_weights_reference_and_exclude(fit, houses, rng):
    table = houses.assign(n=rng.integers(0, 4, 120))
    flags = [
        "--weights",
        "N",
        "--reference",
        "town=Rye",
        "--exclude",
        "sold,quick",
        "--exclude",
        "band",
    ]
    found = fit("--target", "price", *flags, table=table).json()
    kept = table[table["n"] > 0]
    peer = smf.wls(
        "price ~ area + C(town, Treatment('Rye')) + garden", kept, weights=kept["n"]
    ).fit()
    assert list(found["pvalues"]) == ["area", "town[Ayr]", "town[Ely]", "garden[True]"]
    ours = [found["intercept_pvalue"], *found["pvalues"].values()]
    assert_allclose(ours, peer.pvalues.iloc[[0, 4, 1, 2, 3]], rtol=1e-8)
    assert found["metrics"]["aic"] == pytest.approx(peer.aic, rel=1e-9)


def test_the_rows_that_sway_the_fit_are_counted_from_one(fit, houses):
    houses.loc[0, "area"], houses.loc[41, ["area", "price"]] = None, [400, 0]
    found = fit("--target", "price", "--features", "area").json()["influential_rows"]
    distances = smf.ols("price ~ area", houses).fit().get_influence().cooks_distance[0]
    assert found[0]["row"] == 42
    assert_allclose([row["cooks_distance"] for row in found], np.sort(distances)[:-6:-1], rtol=1e-8)


@pytest.mark.parametrize("flags", [["--class-weight", "balanced"], ["--threshold", "0.05"]])
def test_a_rare_class_is_found_more_often(fit, rng, flags):
    x = rng.normal(size=400)
    table = pd.DataFrame({"x": x, "y": x + rng.logistic(size=400) > 3})
    before, after = (fit("--target", "y", *more, table=table).json() for more in ([], flags))
    assert (
        before["metrics"]["held_out"]["recall"] < 0.2 < 0.5 < after["metrics"]["held_out"]["recall"]
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--exclude", "price"], "in --exclude and in another flag"),
        (["--weights", "price"], "holds the weights"),
        (["--weights", "town"], "'town', should hold numbers"),
        (["--reference", "Ely"], "COL=LEVEL"),
        (["--reference", "town=Bath"], "--reference names 'Bath'"),
        (["--threshold", "0.2"], "for a target of classes"),
    ],
)
def test_mistakes(fit, flags, message):
    assert message in fit("--target", "price", *flags).err


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("paid", True),
        ("PAID", True),
        ("acid", True),
        ("bid", True),
        ("userid", False),
        ("id", False),
    ],
)
def test_a_rising_column_is_an_identifier_only_by_name(houses, name, used):
    table = houses[["area", "price"]].assign(**{name: np.arange(120) * 3 + 10})
    assert (name in analyse(table, "price").estimator.terms_) == used


@pytest.mark.parametrize(
    "name", ["zipcode", "ZIP", "homeZip", "postal_code", "unzip", "lines of code"]
)
def test_a_zip_code_is_a_category(houses, name):
    table = houses[["price"]].assign(**{name: [98101, 98052, 10001] * 40})
    expected = (
        [name] if name in ("unzip", "lines of code") else [f"{name}[98052]", f"{name}[98101]"]
    )
    assert analyse(table, "price").estimator.terms_ == expected


@pytest.mark.parametrize("target", ["price", "band"])
@pytest.mark.parametrize("options", [{}, {"l2": 0.1}, {"missing": "mean"}])
def test_a_private_analysis_is_the_same_model_without_the_rare_names(houses, target, options):
    houses.loc[:2, "town"] = ["Aardvark", "Zebra", "Zebra"]
    houses.loc[5, "band"], houses.loc[6, ["town", "area"]] = "unique", ["Gnu", None]
    full = analyse(houses, target, features=["area", "town"], **options)
    private = full.private()
    secrets = ["Aardvark", "Zebra", "Gnu", "sway", "unique" if target == "band" else "Zebra"]
    assert "Zebra" in full.summary()
    said = private.summary() + str(private.as_dict()["notes"]) + report(full).html
    assert [secret for secret in secrets if secret in said] == []
    assert not any(line.startswith("town[(rare") for line in private.summary().splitlines())
    assert_allclose(predictions(private), predictions(full), atol=1e-6)
    assert "compared with town[Ayr]" in private.summary()


def predictions(found):
    rows = found.X.fillna({"area": 100})
    return getattr(found.estimator, "predict_proba", found.estimator.predict)(rows)


@pytest.mark.parametrize("reference", [None, {"town": "Aardvark"}])
def test_a_private_intercept_is_never_one_persons_target(houses, reference):
    houses.loc[0, ["town", "price"]] = "Aardvark", 987654
    found = analyse(houses, "price", features=["town"], l2=1e-9, reference=reference).private()
    assert found.estimator.intercept_ == pytest.approx(
        houses.query("town == 'Ayr'")["price"].mean(), rel=1e-4
    )


def test_saving_a_rare_level_gets_a_caution(fit, houses):
    flags = ("--target", "price", "--save", "m")
    assert fit(*flags).err == ""
    houses.loc[0, "town"] = "Zed"
    assert "rare levels of 'town'" in fit(*flags).err


def test_a_private_analysis_without_rare_levels_fits_nothing_again(houses):
    full = analyse(houses, "price")
    assert full.private().estimator is full.estimator


@pytest.mark.parametrize("target", ["price", "quick"])
@pytest.mark.parametrize("rows", [1, 2])
def test_a_private_summary_does_not_say_which_rare_levels_coincide(houses, target, rows):
    houses.loc[:1, ["town", "quick"]] = "Zed", "yes"
    houses.loc[:rows, "band"] = "judge"
    full = analyse(houses, target, features=["area", "town", "band"])
    assert any("Zed" in text and "judge" in text for text in full.estimator.summary().split("\n- "))
    private = full.private()
    assert not any(secret in private.summary() for secret in ("Zed", "judge", "(rare"))
    assert len(private.all_remarks.warnings) == len(full.all_remarks.warnings)


def test_a_row_without_a_weight_is_dropped_and_counted(houses):
    houses["n"] = np.where(houses.index < 3, np.nan, 2)
    found = analyse(houses, "price", features=["area"], weights="n")
    assert_allclose(
        found.estimator.coef_, np.polyfit(houses["area"][3:], houses["price"][3:], 1)[0]
    )
    assert "Left out 3 rows" in found.summary()


@pytest.mark.parametrize(
    "term", ["boss", "'boss[no]'", "'town[Zed]'", "('town[Ely]' + 'town[Ayr]' + 'town[Rye]')"]
)
def test_an_expression_that_sets_one_row_apart_is_not_private(houses, term):
    houses.loc[0, "town"], houses["boss"] = "Zed", ["yes"] + ["no"] * (len(houses) - 1)
    with pytest.raises(ValueError, match="--show-rows"):
        analyse(houses, "price", model=f"a + b*{term}").private()
    assert "Zed" not in analyse(houses, "price", model="a + b*'town[Ely]'").private().summary()


def test_one_note_names_the_quantities_that_may_be_codes(houses):
    table = houses[["area"]].assign(floor=np.arange(120) % 4, grade=np.arange(120) // 24)
    assert "whole numbers: 'floor' and 'grade'." in str(analyse(table, "grade").all_remarks.notes)
    answered = analyse(table, "grade", categorical=["floor", "grade"])
    assert answered.estimator.classes_.tolist() == [0, 1, 2, 3, 4]
    assert "whole numbers" not in str(answered.all_remarks.notes)
