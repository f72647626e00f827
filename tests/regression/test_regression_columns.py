import datetime

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_edu as tg
from tinygrad_edu.regression import FitWarning
from tinygrad_edu.regression.data import coding


def test_every_kind_of_column_matches_statsmodels(houses, X):
    model = tg.LinearRegression().fit(X, houses["price"])
    days = (houses["sold"] - pd.Timestamp("1970-01-01")).dt.days
    peer = smf.ols("price ~ area + town + garden + days", houses.assign(days=days)).fit()
    assert model.terms_ == ["area", "town[Ely]", "town[Rye]", "garden[True]", "sold"]
    order = ["area", "town[T.Ely]", "town[T.Rye]", "garden[T.True]", "days"]
    assert_allclose(model.coef_, peer.params[order], rtol=1e-8)
    assert_allclose(model.predict(X), peer.predict(), rtol=1e-9)


def test_columns_are_matched_by_name(houses, X):
    model = tg.LinearRegression().fit(X, houses["price"])
    shuffled = houses[houses.columns[::-1]].assign(extra=np.nan)
    assert_array_equal(model.predict(shuffled), model.predict(X))
    assert_array_equal(model.predict(X.to_dict("records")), model.predict(X))
    with pytest.raises(ValueError, match=r"needs the column 'area'.*Did you mean 'Area'"):
        model.predict(X.rename(columns={"area": "Area"}))


def test_names_that_are_not_text():
    table = pd.DataFrame({2020: [1, 2, 4, 7], ("a", 1): [1, 0, 0, 1]})
    model = tg.LinearRegression().fit(table, 3 * table[2020])
    assert model.terms_ == ["2020", "('a', 1)"]
    assert_allclose(model.predict(table.iloc[:, ::-1]), [3, 6, 12, 21])
    assert list(table.columns) == [2020, ("a", 1)]


@pytest.mark.parametrize("names", [["a", "a"], [1, "1"], ["g[y]", "g"]])
def test_names_that_clash(names):
    with pytest.raises(ValueError, match="Rename"):
        tg.LinearRegression().fit(pd.DataFrame([[1, "x"], [2, "y"]], columns=names), [1, 2])


def test_unseen_level():
    model = tg.LinearRegression().fit({"g": [*"abab"]}, [1, 2, 3, 4])
    with pytest.raises(ValueError, match=r"'g' has 'z' in row 1.*knows 'a' and 'b'"):
        model.predict({"g": ["a", "z"]})


SPELLINGS = [[1, 2], [1.0, 2.0], ["1", "2"], ["1.0", "2.0"], ["01", "02"], pd.Categorical([1, 2])]


@pytest.mark.parametrize("fitted", SPELLINGS)
def test_a_level_is_one_level_however_it_is_typed(fitted):
    model = tg.LinearRegression(categorical="g").fit({"g": fitted}, [10, 20])
    for given in SPELLINGS:
        assert_allclose(model.predict({"g": given}), [10, 20])


def test_spellings_that_training_told_apart_stay_apart():
    model = tg.LinearRegression(categorical="v").fit({"v": ["1.1", "1.10"]}, [10, 20])
    assert_allclose(model.predict({"v": ["1.10", "1.1"]}), [20, 10])
    with pytest.raises(ValueError, match="never seen"):
        model.predict({"v": ["1.100"]})


@pytest.mark.parametrize(
    ("column", "terms"),
    [
        ([10, 2, 9.0], ["g[9]", "g[10]"]),
        ([2**60 + 1, 2**60, 1], [f"g[{2**60}]", f"g[{2**60 + 1}]"]),
        (pd.Categorical([*"cab"], categories=[*"zcba"]), ["g[b]", "g[c]"]),
        (pd.Categorical(["mid", "hi", "lo"], ["lo", "mid", "hi"], True), ["g[mid]", "g[hi]"]),
        (pd.to_datetime(["2020-02-01", "2020-01-01", "2020-01-01"]), ["g[2020-02-01]"]),
    ],
)
def test_the_first_level_in_sorted_order_is_the_reference(column, terms):
    assert tg.LinearRegression(categorical=[0]).fit({"g": column}, [1, 2, 3]).terms_ == terms


def test_booleans_can_be_given_as_numbers():
    model = tg.LinearRegression().fit({"b": [True, False]}, [5, 3])
    assert_allclose(model.predict({"b": [0, 1]}), [3, 5])


def test_dates_and_durations_count_days():
    days = [datetime.date(2020, 1, day) for day in (1, 2, 4)]
    model = tg.LinearRegression().fit({"d": days}, [1, 2, 4])
    noon = pd.Series(pd.to_datetime(["2020-01-10 13:00"])).dt.tz_localize("Europe/Paris")
    for given in (noon, noon.dt.as_unit("s"), ["2020-01-10T12:00"]):
        assert_allclose(model.predict({"d": given}), 10.5)
    for wrong in (["01/02/2020"], [20200110]):
        with pytest.raises(ValueError, match="should hold dates"):
            model.predict({"d": wrong})
    hours = pd.to_timedelta([1, 2, 4], "h")
    assert_allclose(tg.LinearRegression().fit({"t": hours}, [1, 2, 4]).coef_, 24)


def test_numbers_with_a_stray_word_never_become_levels_unnoticed():
    with pytest.raises(ValueError, match=r"numbers as text.*'\?' in row 30.*categorical="):
        tg.LinearRegression().fit({"hp": [*map(str, range(30)), "?"]}, range(31))
    with pytest.warns(FitWarning, match="numbers as text"):
        tg.LinearRegression().fit({"hp": [1.5, 2, "oops", 4]}, range(4))
    with pytest.raises(ValueError, match="should hold numbers, but has 'two' in row 1"):
        tg.LinearRegression().fit({"hp": [1, 2]}, [1, 2]).predict({"hp": ["1", "two"]})


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_missing_value_names_row_and_column(gap):
    table = pd.DataFrame({"a": [1, 2, 3], "b": [1, gap, 2]}, index=[*"pqr"])
    with pytest.raises(ValueError, match=r"'b'.* row 'q'.*missing="):
        tg.LinearRegression().fit(table, [1, 2, 3])
    with pytest.raises(ValueError, match=r"'b'.* row 'q'.*missing="):
        tg.LinearRegression().fit(table[["a"]], table["b"])
    with pytest.raises(ValueError, match=r"'a'.* row 0.*missing="):
        tg.LinearRegression().fit(table[["a"]], [1, 2, 3]).predict({"a": [gap]})


@pytest.mark.parametrize("missing", ["raise", "drop", "mean"])
def test_infinity_is_never_a_gap(missing):
    model = tg.LinearRegression(missing=missing)
    with pytest.raises(ValueError, match="'x0' should hold numbers, but has -inf in row 1"):
        model.fit([1, -np.inf, 3], [1, 2, 3])
    with pytest.raises(ValueError, match="inf in row 2"):
        model.fit([1, 2, 3], [1, 2, np.inf])
    with pytest.raises(ValueError, match="inf in row 0"):
        model.fit([1, 2, 3], [1, 2, 3]).predict([np.inf])


def test_dropped_rows_are_counted_and_keep_their_place_in_predictions():
    x = [1, 2, np.nan, 4, 5]
    model = tg.LinearRegression(missing="drop").fit({"x": x}, [2, 4, 99, 8, None])
    assert "Dropped 2 of 5 rows for their gaps: 1 in 'x' and 1 in 'y'" in model.summary()
    assert_allclose(model.predict({"x": x}), [2, 4, np.nan, 8, 10])
    assert model.score({"x": x}, [2, 4, 99, 8, None]) == pytest.approx(1)
    classifier = tg.LogisticRegression(missing="drop", l2=0.1).fit(x, [*"aabbb"])
    assert classifier.predict(x).tolist() == ["a", "a", None, "b", "b"]
    assert np.isnan(classifier.predict_proba(x)[2]).all()


def test_gaps_are_filled_with_the_training_means():
    table = pd.DataFrame({"x": [1, 2, np.nan, 9, 0], "g": ["a", None, "b", "b", "a"]})
    original = table.copy()
    model = tg.LinearRegression(missing="mean").fit(table, [1, 3, 2, 5, 4], [2, 1, 1, 1, 1])
    assert_allclose(model.encode({"x": [None, 100], "g": ["b", None]}), [[2.6, 1], [100, 0.4]])
    pd.testing.assert_frame_equal(table, original)


def test_filling_leaves_the_users_array_alone():
    X = np.array([[1.0], [np.nan], [4.0]])
    tg.LinearRegression(missing="mean").fit(X, [1, 2, 3])
    assert np.isnan(X[1, 0])


@pytest.mark.parametrize(("missing", "message"), [("drop", "3 in 'b'"), ("mean", "'b' is empty")])
def test_an_empty_column(missing, message):
    with pytest.raises(ValueError, match=message):
        tg.LinearRegression(missing=missing).fit({"a": [1, 2, 3], "b": [np.nan] * 3}, [1, 2, 3])


def test_limits_on_levels_and_on_the_coded_table(monkeypatch):
    names = [f"n{i}" for i in range(1001)]
    with pytest.raises(ValueError, match="limit of 1,000 levels"):
        tg.LinearRegression().fit({"name": names}, range(1001))
    monkeypatch.setattr(coding, "MAX_CODED_CELLS", 1000)
    with pytest.raises(ValueError, match=r"50 rows of 49 numbers.*'name'"):
        tg.LinearRegression().fit({"name": names[:50]}, range(50))


@pytest.mark.parametrize("index", [[0, 1, 2, 3], [*"abcd"], [7, 7, 8, 9]])
def test_rows_in_another_order_are_refused(index):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, index=index)
    X, turned = table[["x"]], table["y"].sort_values(ascending=False)
    model = tg.LinearRegression().fit(X, table["y"])
    for call in (model.fit, model.score, model.influence):
        with pytest.raises(ValueError, match=r"index of y.*y.loc\[X.index\].*to_numpy"):
            call(X, turned)
    with pytest.raises(ValueError, match="index of y"):
        model.fit({"x": table["x"]}, turned)
    with pytest.raises(ValueError, match="index of sample_weight"):
        model.fit(X, table["y"], turned)
    assert_allclose(model.fit(X, turned.to_numpy()).coef_, -2)


def test_rows_that_were_renumbered_on_one_side_pair_by_position():
    table = pd.DataFrame({"x": range(8), "y": range(0, 16, 2)}).iloc[[5, 1, 7, 2]]
    model = tg.LinearRegression()
    assert_allclose(model.fit(table[["x"]].reset_index(drop=True), table["y"]).coef_, 2)
    with pytest.raises(ValueError, match="index of y"):  # each side lost other rows
        model.fit(table[["x"]].drop(5), table["y"].drop(2))


def test_without_an_intercept_every_level_has_a_term():
    model = tg.LinearRegression(fit_intercept=False)
    assert_allclose(model.fit({"g": [*"aabb"]}, [10, 12, 20, 22]).predict({"g": [*"ab"]}), [11, 21])
    assert "compared with" not in model.summary()
    two = {"g": [*"aabb"], "h": [False, True] * 2}
    assert model.fit(two, [10, 12, 20, 23]).terms_ == ["g[a]", "g[b]", "h[True]"]
    assert model.fit({"one": [1] * 4, "g": [*"aabb"]}, [10, 12, 20, 22]).terms_ == ["one", "g[b]"]
    odds = tg.LogisticRegression(fit_intercept=False).fit({"g": [*"aaabbb"]}, [0, 0, 1, 0, 1, 1])
    assert_allclose(np.exp(odds.coef_), [0.5, 2])


@pytest.mark.parametrize("given", ["3.10", "11_2", "112", "1E2", "3.1e0", "\u0661\u0660\u0660"])
def test_levels_that_only_look_like_one_number_stay_apart(given):
    model = tg.LinearRegression(categorical="g").fit({"g": ["3.1", "1_12", "100"]}, [1, 2, 3])
    assert_allclose(model.predict({"g": [3.1, 100]}), [1, 3])
    with pytest.raises(ValueError, match="never seen"):
        model.predict({"g": [given]})


def test_a_chosen_reference(houses):
    model = tg.LinearRegression(reference={"town": "Rye"}).fit(houses[["town"]], houses["price"])
    means = houses.groupby("town")["price"].mean()
    assert model.terms_ == ["town[Ayr]", "town[Ely]"]
    assert_allclose(model.coef_, means[["Ayr", "Ely"]] - means["Rye"])
    turned = tg.LogisticRegression(reference={"quick": "yes"})
    plain = tg.LogisticRegression().fit(houses[["area"]], houses["quick"])
    assert_allclose(turned.fit(houses[["area"]], houses["quick"]).coef_, -plain.coef_)
    assert_array_equal(turned.predict(houses), plain.predict(houses))


def test_the_column_that_costs_a_class_is_named():
    table = {"age": [1, 2, 3, 4, 5, 6], "left_on": [1, 5, 2, 6, None, None]}
    model = tg.LogisticRegression(missing="drop", l2=1)
    with pytest.raises(ValueError, match=r"class 'c' has a gap \(2 in 'left_on'\).*only one class"):
        model.fit(table, [*"aaaacc"])
    with pytest.warns(FitWarning, match=r"class 'c' has a gap \(2 in 'left_on'\)"):
        assert model.fit(table, [*"aabbcc"]).classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize("weights", [None, [1] * 99 + [1e-30]])
def test_the_stated_limit_on_values(weights):
    def column(last):
        return np.r_[np.arange(99.0), last]

    for X, y in [(column(1.1e140), column(1)), (column(1), column(-1.1e140))]:
        with pytest.raises(ValueError, match="reach 1e\\+140"):
            tg.LinearRegression().fit(X, y, weights)
    assert tg.LinearRegression().fit(column(0.9e140), column(1), weights).converged_


def test_a_duration_is_a_number_to_predict():
    model = tg.LinearRegression().fit([1, 2, 4], pd.Series(pd.to_timedelta([12, 24, 48], "h")))
    assert_allclose(model.coef_, 0.5)
    assert "in days" in model.summary()


def test_a_filled_gap_gives_no_rare_level_a_huge_coefficient(rng):
    table = pd.DataFrame({"g": ["z", None] + ["a"] * 498, "h": ["z"] + ["a"] * 499})
    with pytest.warns(FitWarning, match="Collinear"):
        model = tg.LinearRegression(missing="mean").fit(table, rng.normal(size=500))
    assert abs(model.predict({"g": ["a"], "h": ["z"]})) < 5
