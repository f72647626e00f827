import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit
from sklearn.model_selection import cross_val_score

import tinygrad_edu as tg
from tinygrad_edu.regression import FitWarning
from tinygrad_edu.regression.solver import starts
from tinygrad_edu.symbolic.parser import evaluate

Model = tg.ExpressionRegression
DECAY = "a * exp(-b * time) + c"


@pytest.fixture
def decay(rng):
    time = rng.uniform(0, 50, 60)
    return pd.DataFrame({"time": time, "y": 8 * np.exp(-0.1 * time) + 2 + rng.normal(0, 0.2, 60)})


@pytest.mark.parametrize(
    ("expression", "peer", "target"),
    [("{}", tg.LinearRegression, "price"), ("sigmoid({})", tg.LogisticRegression, "quick"),
     ("1 / (1 + e^-({}))", tg.LogisticRegression, "quick")],
)  # fmt: skip
def test_a_neuron_gives_the_linear_models_numbers(houses, X, rng, expression, peer, target):
    neuron = "b + w*area + u*'town[Ely]' + v*`town[Rye]` + g*garden + s*sold"
    y, weights = houses[target], rng.integers(0, 3, 120)
    ours, theirs = Model(expression.format(neuron)).fit(X, y, weights), peer().fit(X, y, weights)
    for found, first, rest in [
        (ours.params_, theirs.intercept_, theirs.coef_),
        (ours.params_stderr_, theirs.intercept_stderr_, theirs.stderr_),
        (ours.pvalues_, theirs.intercept_pvalue_, theirs.pvalues_),
    ]:
        assert_allclose(list(found.values()), [first, *rest], rtol=1e-7)
    assert_allclose(ours.predict_interval(X), theirs.predict_interval(X), rtol=1e-7)
    assert_allclose(ours.influence(X, y, weights), theirs.influence(X, y, weights), rtol=1e-6)
    assert ours.metrics_["aic"] == pytest.approx(theirs.metrics_["aic"])
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    expected = theirs.model_(theirs.encode(X)).data
    assert_allclose(ours.model_(ours.encode(X)).data, expected, rtol=1e-7)


def test_another_link_matches_statsmodels(rng):
    dose = rng.uniform(0, 3, 200)
    died = rng.random(200) < 1 - np.exp(-np.exp(dose - 2))
    ours = Model("1 - exp(-exp(a + b*dose))").fit({"dose": dose}, died)
    link = sm.families.Binomial(sm.families.links.CLogLog())
    peer = sm.GLM(died, sm.add_constant(dose), link).fit(tol=1e-14)
    assert_allclose(
        [*ours.params_.values(), *ours.params_stderr_.values()],
        [*peer.params, *peer.bse],
        rtol=1e-6,
    )


@pytest.mark.parametrize("unit", [1, 1e-7, 1e7])
@pytest.mark.parametrize(
    ("expression", "truth"),
    [
        (DECAY, {"a": 8, "b": 0.1, "c": 2}),
        ("top / (1 + exp(-r * (time - mid)))", {"top": 900, "r": 0.3, "mid": 28}),
        ("v * time^n / (k^n + time^n)", {"v": 5, "n": 0.8, "k": 12}),
    ],
)
def test_no_start_is_needed_in_any_unit(expression, truth, unit):
    time = np.linspace(0, 50, 26)
    y = evaluate(expression, truth | {"time": time})
    model = Model(expression).fit({"time": time * unit}, y * unit)
    between = time + 0.7
    expected = evaluate(expression, truth | {"time": between})
    assert_allclose(model.predict({"time": between * unit}), expected * unit, rtol=1e-7)


def test_the_real_tables(data_dir):
    people = tg.read_table(data_dir / "tables" / "Howell1.csv")
    power = Model("a * height^b").fit(people, people["weight"])
    expected = curve_fit(
        lambda x, a, b: a * x**b,
        people["height"],
        people["weight"],
        [1e-5, 3],
        xtol=1e-14,
        ftol=1e-14,
    )
    assert_allclose(list(power.params_.values()), expected[0], rtol=1e-5)
    line = Model("w*height + b").fit(people, people["weight"])
    peer = tg.LinearRegression().fit(people[["height"]], people["weight"])
    assert_allclose(
        [line.params_["w"], line.params_stderr_["w"]], [*peer.coef_, *peer.stderr_], rtol=1e-10
    )
    ship = tg.read_table(data_dir / "tables" / "titanic.csv")
    ours = Model("sigmoid(w*Age + b)", missing="drop").fit(ship, ship["Survived"])
    peer = tg.LogisticRegression(missing="drop").fit(ship[["Age"]], ship["Survived"])
    assert_allclose(
        [ours.params_["w"], ours.params_stderr_["w"]], [*peer.coef_, *peer.stderr_], rtol=1e-8
    )


def test_a_long_table_gives_the_same_fit_through_a_sample(decay, monkeypatch):
    whole = Model(DECAY).fit(decay, decay["y"])
    monkeypatch.setattr(starts, "ROWS_FOR_APPROACH", 10)
    parts = Model(DECAY).fit(decay, decay["y"])
    assert parts.params_ == pytest.approx(whole.params_, rel=1e-8)
    assert parts.params_stderr_ == pytest.approx(whole.params_stderr_, rel=1e-8)


def test_a_python_function(decay, tmp_path):
    def cooling(time, a, c, b=0.2):
        return a * np.exp(-b * time) + c

    model, written = Model(cooling).fit(decay, decay["y"]), Model(DECAY).fit(decay, decay["y"])
    assert model.params_ == pytest.approx(written.params_, rel=1e-8)
    assert "y = cooling(time, a, c, b)" in model.summary()
    with pytest.raises(TypeError, match="cannot be saved"):
        tg.save(model, tmp_path / "m")
    assert_array_equal(pickle.loads(pickle.dumps(written)).predict(decay), written.predict(decay))
    assert cross_val_score(written, decay, decay["y"], cv=2).min() > 0.9


def test_the_jacobian_comes_from_the_rules(decay, monkeypatch):
    model = Model("exp(b) * -time + c")
    before = model.fit(decay, decay["y"]).params_stderr_["b"]
    monkeypatch.setattr(tg.ops.exp, "rules", (lambda g, out, x: 1.25 * g * out,))
    assert model.fit(decay, decay["y"]).params_stderr_["b"] == pytest.approx(before / 1.25)


def test_parameters_that_cannot_be_told_apart(decay):
    with pytest.warns(FitWarning, match="'a' and 'b' cannot be told apart"):
        model = Model("a*b*time + c").fit(decay, decay["y"])
    line = tg.LinearRegression().fit(decay[["time"]], decay["y"])
    assert model.params_["a"] * model.params_["b"] == pytest.approx(line.coef_[0])
    assert_allclose(list(model.params_stderr_.values()), [np.nan, np.nan, line.intercept_stderr_])


@pytest.mark.parametrize(
    ("expression", "y"),
    [
        ("a * (1 - exp(-b*x))", [1, 2, 3, 4, 5, 6]),
        ("sigmoid(a*x + b)", [0, 0, 0, 1, 1, 1]),
        ("sigmoid(a*(x > 4) + b)", [0, 1, 0, 1, 1, 1]),
    ],
)
def test_no_finite_values_are_best(expression, y):
    with pytest.warns(FitWarning, match="did not converge"):
        model = Model(expression).fit(np.arange(1, 7), y)
    assert not model.converged_
    assert np.isnan(list(model.params_stderr_.values())).all()


def test_a_start_that_leads_nowhere_is_given_up(decay):
    model = Model(DECAY, start={"a": 1, "b": 1e6, "c": 0}).fit(decay, decay["y"])
    assert model.params_["b"] == pytest.approx(0.1, rel=0.1)
    assert "others were tried" in model.summary()


def test_a_broken_stick(rng):
    for _ in range(4):
        x = np.arange(30.0)
        model = Model("a + b*x + c*relu(x - k)").fit(
            x, 1 + x - 3 * np.maximum(x - 12, 0) + rng.normal(size=30)
        )
        assert model.params_["k"] == pytest.approx(12, abs=1)


@pytest.mark.parametrize("start", [None, {"a": 1, "b": 0}])
def test_the_row_where_it_is_undefined_is_named(start):
    table = pd.DataFrame({"x": [3, 2, 0, 1], "y": [1, 2, 3, 4]}, index=[*"pqrs"])
    with pytest.raises(ValueError, match=r"undefined in 1 of .* row 'r', where x = 0.*log\(0\)"):
        Model("a * log(x) + b", start=start).fit(table, table["y"])
    model = Model("a * log(x) + b").fit(table.drop("r"), table["y"].drop("r"))
    with pytest.warns(FitWarning, match="undefined, first row 'r'"):
        assert np.isnan(model.predict(table)).tolist() == [False, False, True, False]


COLUMNS = ["height", "Age", "t", "floor area", "temperature", "date"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [("hieght", "height"), ("heigt", "height"), ("heights", "height"), ("age", "Age"),
     ("Aeg", "Age"), ("T", "t"), ("floor_area", "'floor area', in quotes"),
     ("area", "'floor area'"), ("temp", "temperature"), ("'floor  aera'", "'floor area'")],
)  # fmt: skip
def test_a_name_that_nearly_matches_a_column_is_refused(rng, name, meant):
    table = pd.DataFrame(rng.normal(size=(9, 6)), columns=COLUMNS)
    with pytest.raises(ValueError, match=f"Did you mean {meant}"):
        Model(f"a*date + b*{name}").fit(table, rng.normal(size=9))


@pytest.mark.parametrize("name", ["w_height", "height0", "h", "rate", "slope", "tau", "e", "a1"])
def test_other_names_are_parameters(rng, name):
    table = pd.DataFrame(rng.normal(size=(9, 6)), columns=COLUMNS)
    model = Model(f"{name} * height + b * 'floor area'").fit(table, table["height"] * 2)
    assert model.params_[name] == pytest.approx(2)


@pytest.mark.parametrize(
    ("expression", "options", "message"),
    [
        ("a*area + price", {}, "is the target"),
        ("a*town", {}, r"as in 'town\[Ely\]'"),
        ("a*'town[Bath]'", {}, "has the levels"),
        ("a + b", {}, "uses no column"),
        ("2 * area", {}, "0 parameters"),
        ("price = a*area", {}, "right-hand side"),
        ("a * (area - mean(area))", {}, "uses mean"),
        ("a * expp(area)", {}, "Did you mean exp"),
        ("__import__('os')", {}, "no function"),
        ("a*area", {"start": {"b": 1}}, "start= names 'b'"),
        ("a*area", {"start": {"area": 1}}, "that is a column"),
        ("a*area", {"start": [1]}, "by name"),
        (lambda area, a, b: a * area, {}, "does not depend on b"),
    ],
)
def test_mistakes(houses, X, expression, options, message):
    with pytest.raises(ValueError, match=message):
        Model(expression, **options).fit(X, houses["price"])


def test_two_classes_need_a_probability(houses, X):
    with pytest.raises(ValueError, match=r"must be a probability.*sigmoid"):
        Model("a*area", start={"a": 1}).fit(X, houses["quick"])
    with pytest.raises(ValueError, match="has 3"):
        Model("sigmoid(a*area)").fit(X, houses["band"])


def test_the_command(command, decay):
    table = decay.rename(columns={"time": "time (s)"}).assign(when="01/02/2020", gap=None)
    table.to_csv("t.csv", index=False)
    flags = [
        "--model",
        '-a * -exp(-b * "time (s)") + c + 0*sqrt("time (s)")',
        "--start",
        "b=0.2,",
        "c=1",
    ]
    files = ["--save", "m", "--graph", "g.svg", "--report", "r.html"]
    found = command("fit", "t.csv", "--target", "y", "--json", *flags, *files).json()
    model = Model(DECAY).fit(decay, decay["y"])
    assert found["coefficients"] == pytest.approx(model.params_)
    assert found["stderr"] == pytest.approx(model.params_stderr_)
    assert 0.9 < found["metrics"]["held_out"]["r2"] < found["metrics"]["r2"]
    assert all("time (s)" in Path(name).read_text("utf-8") for name in ("g.svg", "r.html"))

    Path("new.csv").write_text("time (s)\n3\n-1\n")
    _, out, err = command("predict", "m", "new.csv", "--interval")
    expected = [*model.predict({"time": [3]}), *model.predict_interval({"time": [3]})[0]]
    assert_allclose(pd.read_csv(io.StringIO(out)).iloc[:, 1:], [expected, [np.nan] * 3])
    assert "undefined, first on line 3" in err


def test_the_command_on_classes(command, houses):
    houses.to_csv("t.csv", index=False)
    flags = ["--target", "garden", "--model", "sigmoid(w*area + v*quick + b)", "--report", "r.html"]
    found = command("fit", "t.csv", "--json", *flags).json()
    peer = command(
        "fit", "t.csv", "--json", "--target", "garden", "--features", "area,quick"
    ).json()
    assert found["coefficients"]["v"] == pytest.approx(peer["coefficients"]["quick[yes]"])
    assert found["metrics"]["held_out"]["auc"] == pytest.approx(peer["metrics"]["held_out"]["auc"])


@pytest.mark.parametrize("step", ["(x > k)", "floor(x / k)", "sign(x - k)"])
def test_a_parameter_without_a_slope_is_refused(step):
    x = np.arange(20.0)
    with pytest.raises(ValueError, match=r"k cannot be fitted.*sigmoid"):
        tg.ExpressionRegression(f"a + b * {step}").fit({"x": x}, x + 9 * (x > 7))


def test_a_step_may_share_its_parameter_with_a_slope():
    x = np.arange(20.0)
    model = tg.ExpressionRegression("a + b * (x - k) * (x > k)")
    model.fit({"x": x}, 1 + 2 * np.maximum(x - 7.5, 0))
    assert model.params_ == pytest.approx({"a": 1, "b": 2, "k": 7.5})


def test_a_width_comes_out_positive():
    x = np.linspace(400, 700, 300)
    model = tg.ExpressionRegression("a * exp(-(x - m)^2 / (2 * s^2)) + c")
    model.fit({"x": x}, 5 * np.exp(-((x - 589) ** 2) / 18) + 1)
    assert model.params_ == pytest.approx({"a": 5, "m": 589, "s": 3, "c": 1})


def test_a_column_can_be_compared_with_a_number_but_a_level_goes_in_brackets(houses):
    x = np.arange(12) % 4
    model = tg.ExpressionRegression("a*(x == 2) + b*(x != 2)").fit({"x": x}, x)
    assert model.params_ == pytest.approx({"a": 2, "b": 4 / 3})
    with pytest.raises(ValueError, match=r"COLUMN\[Ely\]"):
        tg.ExpressionRegression("a + b*(town == 'Ely')").fit(houses, houses["price"])
