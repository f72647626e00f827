"""What a report holds, and what it must not. None of this needs a browser."""

import html
import json
import os
import re

import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tinygrad_edu.cli import main
from tinygrad_edu.regression.analysis import analyse
from tinygrad_edu.viz.plots import bins


@pytest.fixture
def staff():
    """Each number has digits enough that no other figure in a report matches it by chance."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"name": [f"Private{i}" for i in range(300)]})
    table["years"] = random.uniform(10, 40, 300).round(3) + 0.0007
    table["score"] = random.normal(500, 100, 300).round(2) + 0.003
    table["team"] = random.choice(["red", "blue"], 300)
    table.loc[[5, 6, 7, 8, 9], "team"] = ["Aardvark", "Zebra", *["Trio"] * 3]
    table["pay"] = (1000 * table["years"] + random.normal(20_000, 5000, 300)).round(1) + 0.09
    table["senior"] = np.where(table["pay"] > 45_000, "yes", "no")
    table["grade"] = pd.cut(table["pay"], 3, labels=["low", "mid", "top"]).astype(str)
    table.loc[11, "grade"] = "Chairwoman"
    return table.round(4)


def words_in(page):
    """Every word and number that a reader, or a reader of the source, could find."""
    page = re.sub(r"<style>.*?</style>|<script type=\"module\">.*?</script>", "", page, flags=re.S)
    return set(re.findall(r"[A-Za-z]\w*|\d+\.?\d*", html.unescape(page.replace(r"\u003c", "<"))))


def cells_of_one_row(table, page):
    """Those in the page, written in full or to the six digits with which it shows an array."""
    unique = [cell for name in table for cell in table[name].drop_duplicates(keep=False)]
    forms = {form for x in unique for form in ([x] if isinstance(x, str) else [str(x), f"{x:.6g}"])}
    return forms & words_in(page)


@pytest.mark.parametrize(
    ("target", "features", "flags"),
    [
        ("pay", "years", []),
        ("pay", "years,score,team", []),
        ("senior", "years,score", []),
        ("pay", "", ["--model", 'a * sqrt(years) + b * "team[red]" + c']),
        ("senior", "", ["--model", "sigmoid(a * log(years) + b * score + c)"]),
        ("senior", "years,team", ["--hidden", "4"]),
        ("grade", "years,team", ["--l2", "0.01"]),
    ],
)
def test_no_cell_of_one_row_is_in_a_report_unless_asked(staff, report_on, target, features, flags):
    flags = ["--target", target, *["--features", features] * bool(features), *flags]
    page = report_on(staff, *flags)
    assert cells_of_one_row(staff, page) == set()
    assert "Trio" not in page
    assert "holds no row" in page
    assert "one made-up row" in page
    with_rows = report_on(staff, *flags, "--show-rows")
    assert len(cells_of_one_row(staff, with_rows)) >= 6  # so the search can find them
    assert "200 of the 300 as dots" in with_rows


def marks(page, title):
    """The points of each mark of a chart, in the units of its axes, found from their ticks."""
    figure = next(part for part in page.split("<figure") if f"<h2>{title}" in part)
    changes = json.loads(re.search(r'application/json">(.*?)</script>', figure)[1])
    paths = {selector[1:]: frames[0] for selector, _, frames in changes}
    ticks = [
        re.findall(r'<text x="([\d.]+)" y="[\d.]+" class="across">([^<]+)', figure),
        re.findall(r'<text x="[\d.]+" y="([\d.]+)" class="up">([^<]+)', figure),
    ]
    x, y = (np.polyfit(*np.array(axis, float).T, 1) for axis in ticks)
    found = {}
    for kind, name in re.findall(r'<path class="(\w+)[^"]* (mark\d+)"', figure):
        points = np.array(re.findall(r"([-\d.]+),([-\d.]+)", paths[name]), float)
        found[kind] = np.polyval(x, points[:, 0]), np.polyval(y, points[:, 1])
    return found


def test_the_dots_are_means_and_nothing_reaches_an_outlier(report_on):
    x = np.r_[np.arange(99.0), 1000]
    table = pd.DataFrame({"dose": x, "effect": 2 * x + np.tile([-1, 1], 50)})
    found = marks(report_on(table, "--target", "effect"), "The fit")
    assert found["dots"][0] == pytest.approx(x.reshape(10, 10).mean(1), abs=0.2)
    assert found["dots"][1] == pytest.approx(2 * x.reshape(10, 10).mean(1), abs=1.5)
    assert found["line"][0].max() < 200


@pytest.mark.parametrize("seed", range(20))
def test_no_bin_has_fewer_than_five_rows(seed):
    random = np.random.default_rng(seed)
    for count in (0, 4, 5, 9, 10, 11, 26, random.integers(30, 500)):
        x, y = random.exponential(1, (2, count)).round(seed % 3)
        for groups in (bins.bins(x, 25), bins.patches(x, y, 5)):
            assert all(len(group) >= 5 for group in groups)
            assert sorted(i for group in groups for i in group) == [*range(count * (count >= 5))]


def test_a_rare_levels_weight_is_nowhere(staff, report_on):
    staff.loc[6, "pay"] += 7e6
    staff["team"] = staff["team"].str.lower().replace("aardvark", "yak")  # so blue is the reference
    terms = pd.get_dummies(staff[["years", "team"]], dtype=float).drop(columns="team_blue")
    weights = np.linalg.lstsq(terms.assign(one=1), staff["pay"])[0]
    weight = weights[[*terms].index("team_zebra")]
    forms = [f"{weight:.0f}", f"{weight / 1e6:.3f}e", f"{weight / 1e6:.5f}e"]
    flags = ["--target", "pay", "--features", "years,team"]
    private, with_rows = report_on(staff, *flags), report_on(staff, *flags, "--show-rows")
    assert any(form in with_rows for form in forms)
    assert not any(form in private for form in forms)


@pytest.mark.parametrize("flags", [[], ["--l2", "1e-12"], ["--hidden", "4"]])
def test_a_rare_level_is_never_the_reference(staff, report_on, flags):
    staff.loc[5, "pay"] = 987654  # the one Aardvark's, which would then be the intercept
    page = report_on(staff, "--target", "pay", "--features", "team", *flags)
    assert "987654" not in page
    assert "team[red]" in page and "team[blue]" not in page.replace("compared with team[blue]", "")


def test_a_column_of_only_rare_levels_is_refused(staff, tmp_path, capsys):
    staff["desk"] = [f"d{i // 2}" for i in range(len(staff))]  # the intercept would be one desk's
    staff[:40].to_csv(table := tmp_path / "staff.csv", index=False)
    page = tmp_path / "report.html"
    command = ["fit", str(table), "--target", "pay", "--features", "desk", "--report", str(page)]
    assert main(command) != 0
    assert "Every level of 'desk' has fewer than 5 rows" in capsys.readouterr().err
    assert not page.exists()
    assert main([*command, "--show-rows"]) == 0


def test_a_report_does_not_quote_the_file(staff, report_on, tmp_path, capsys):
    staff["years"] = staff["years"].astype(object).mask(staff.index == 5, "Private illness")
    page = report_on(staff, "--target", "pay", "--features", "years,team")
    assert "Private illness" in capsys.readouterr().out
    assert "Private" not in page
    assert str(tmp_path) not in page


@pytest.mark.parametrize("rows", [3, 7])
def test_a_tiny_table(staff, report_on, rows):
    page = report_on(staff[:rows], "--target", "pay", "--features", "years")
    assert cells_of_one_row(staff[:rows], page) == set()


def test_the_finding_comes_first_and_effects_ignore_units(report_on):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 3)), columns=["weak", "strong", "middling"])
    table["outcome"] = table @ [0.5, -4, 2] + random.normal(0, 0.01, 400)
    table["strong"] *= 1e6  # its weight is now the smallest by far
    page = report_on(table, "--target", "outcome")
    parts = [
        "It leans most on strong and middling.",
        ">Scores<",
        ">The strongest terms<",
        "p-value",
    ]
    assert sorted(parts, key=page.index) == parts
    name, words, size = re.search(
        r"<span>(\w+) <small>(.*?)</small></span><b>(.*?)<", page
    ).groups()
    assert (name, words) == ("strong", "down as it rises")
    assert float(size) == pytest.approx(4e-6 * abs(table[name] - table[name].mean()).mean(), 0.01)
    widths = np.array(re.findall(r'"stroke-width",\[([\d.]+)\]', page), float)
    assert widths / widths.max() == pytest.approx([0.5 / 4, 1, 2 / 4], abs=0.09)


def test_a_report_replaces_no_input(staff, tmp_path, capsys):
    source = tmp_path / "staff.html"
    staff.to_csv(source)
    before = source.read_bytes()
    fit = ["fit", str(source), "--target", "pay", "--report"]
    assert main([*fit, str(source)]) == 1
    assert main([*fit, str(tmp_path / "r.pdf")]) == 1
    assert main([*fit, str(tmp_path / "r.html"), "--save", os.devnull]) == 1
    assert "would replace" in capsys.readouterr().err
    assert (source.read_bytes(), list(tmp_path.iterdir())) == (before, [source])


def test_levels_that_a_model_does_not_tell_apart_are_not_ranked(report_on):
    table = pd.DataFrame({"x": np.arange(60.0) % 7, "kind": [*"ABC"] * 20})
    table["y"] = table["x"] + 5 * (table["kind"] == "B") + np.sin(np.arange(60))
    page = report_on(table, "--target", "y", "--model", "w*x + d*'kind[B]'")
    assert "highest for B, lowest for A and C" in page


def figures_in(page):
    return np.array([float(word) for word in words_in(page) if word[0].isdigit()])


@pytest.fixture
def payroll():
    """Row 0 is paid far more than the rest, so any figure that it decides is easy to find."""
    random = np.random.default_rng(1)
    table = pd.DataFrame({"years": random.uniform(0, 9, 200).round(2)})
    table["pay"] = (50 + table["years"] + random.normal(size=200)).round(2)
    table.loc[0, "pay"] = 7654.3
    return table


BOSS = np.arange(200) == 0
THIRD = np.arange(200) % 3
SPELLINGS = {
    "0 and 1": {"boss": 1 * BOSS},
    "1 and 0": {"boss": 1 - BOSS},
    "1 and 2": {"boss": 1 + BOSS},
    "booleans": {"boss": BOSS},
    "a level": {"boss": np.where(BOSS, "a", "b")},
    "nearly constant": {"boss": np.where(BOSS, 38.5, 37.5)},
    "with gaps": {"boss": np.where(np.arange(200) > 180, np.nan, BOSS)},
    "in no team": {"boss": 1 * (THIRD == 1), "other": 1 * ((THIRD != 1) & ~BOSS)},
    "one promotion": {"boss": THIRD + BOSS, "other": THIRD},
}


@pytest.mark.parametrize(
    ("spelling", "flags"), [*((name, []) for name in SPELLINGS), ("in no team", ["--l2", "1e-9"])]
)
def test_a_term_of_one_row_is_hidden_however_it_is_spelled(payroll, report_on, spelling, flags):
    table = payroll.assign(**SPELLINGS[spelling])
    flags = ["--target", "pay", "--missing", "mean", *flags]
    page = report_on(table, *flags)
    numbers = figures_in(page[page.index(">The strongest terms<") :])
    # Nothing after the scores is as large as that row's pay would make it, or its bin's mean.
    assert not ((numbers > 7000) & (numbers < 8000)).any()
    assert marks(page, "Predictions against targets")["dots"][1].max() < 65
    assert "<th>years</th>" in page
    assert "<th>boss" not in page
    assert "leave out 1 row." in page
    assert "squared error comes from" not in page


def test_with_show_rows_such_a_term_is_there_to_be_found(payroll, report_on):
    page = report_on(payroll.assign(boss=1 * BOSS), "--target", "pay", "--show-rows")
    assert "<th>boss</th>" in page
    assert (abs(figures_in(page) - 7600) < 10).any()


@pytest.mark.parametrize("rows", [4, 5])
@pytest.mark.parametrize("sum_of_columns", [False, True])
def test_five_rows_are_enough(payroll, report_on, rows, sum_of_columns):
    other = THIRD * sum_of_columns
    table = payroll.assign(boss=other + (payroll.index < rows))
    page = report_on(table.assign(other=other) if sum_of_columns else table, "--target", "pay")
    assert ("<th>boss</th>" in page) == (rows == 5)


def test_scores_are_withheld_if_a_hidden_term_alone_makes_them(payroll, report_on):
    page = report_on(payroll[["pay"]].assign(boss=1 * BOSS), "--target", "pay")
    assert "no fit or score is shown" in page
    assert "RMSE" not in page


def test_the_walk_takes_a_hidden_term_into_its_bias(payroll, report_on):
    page = report_on(payroll.assign(boss=1 + BOSS), "--target", "pay")
    intercept = np.polyfit(payroll["years"][1:], payroll["pay"][1:], 1)[1]
    assert "<th>intercept</th>" not in page
    assert f"bias {intercept:.4g}" in page


@pytest.mark.parametrize("first", ["Admiral", "zealot"])
def test_a_rare_class_has_no_coefficients(staff, report_on, first):
    staff["grade"] = staff["grade"].replace("Chairwoman", first)
    page = report_on(staff, "--target", "grade", "--features", "years", "--l2", "0.01")
    assert re.findall(r"log odds of grade (.*?) =", page) == ["mid against low", "top against low"]
    assert first not in page


@pytest.mark.parametrize("seed", range(8))
def test_an_ordinary_table_has_nothing_hidden(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(20, 120)
    table = pd.DataFrame(random.lognormal(0, 2, (rows, 4)), columns=[*"abcy"])
    table = table.assign(sum=table["a"] + table["b"], stamp=1.7e9 + np.arange(rows), one=1.0)
    table["kind"] = random.permutation(np.resize([*"pq"], rows))
    private = analyse(table, "y").private()
    assert all(np.all(part) for part in private.shown)


def effects_in(page):
    found = re.findall(r"<span>([^<]*) <small>[^<]*</small></span><b>(.*?)<", page)
    return {name: float(size) for name, size in found}


def test_collinear_columns_are_ranked_together_in_any_order(report_on):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(80, 3)), columns=["up", "down", "age"])
    table["all"] = table["up"] + table["down"]
    table["price"] = table @ [3, 1, 2, 0]
    part = table @ [3, 1, 0, 0, 0]
    expected = {
        "all / down / up": abs(part - part.mean()).mean(),
        "age": 2 * abs(table["age"] - table["age"].mean()).mean(),
    }
    for order, said in [
        ("up,down,all,age", "'all' can be computed from 'up' and 'down'"),
        ("age,all,down,up", "'up' can be computed from 'all' and 'down'"),
    ]:
        page = html.unescape(report_on(table, "--target", "price", "--features", order))
        assert effects_in(page) == pytest.approx(expected, rel=0.005)
        assert said in page


def test_weights_are_stated_and_count_as_repeated_rows(payroll, report_on):
    table = payroll[1:].assign(n=np.where(payroll["years"][1:] > 7, 9, 1))
    page = report_on(table, "--target", "pay", "--weights", "n")
    repeated = report_on(
        table.loc[table.index.repeat(table["n"]), ["years", "pay"]], "--target", "pay"
    )
    assert "as many times as its 'n' says" in html.unescape(page)
    assert effects_in(page) == effects_in(repeated) != {}
    assert "as many times" not in repeated


def test_the_threshold_is_stated_and_drawn(staff, report_on):
    page = report_on(staff, "--target", "senior", "--features", "years", "--threshold", "0.2")
    assert "is 'yes' above a threshold of 0.2" in html.unescape(page)
    assert marks(page, "The fit")["guide"][1] == pytest.approx(0.2, abs=0.001)


def test_a_separated_fit_has_no_ranking(staff, report_on):
    flags = ["--target", "senior", "--features", "pay,years"]
    page = report_on(staff, *flags)
    assert "No ranking" in page
    assert effects_in(page) == {} and "leans most" not in page
    assert [*effects_in(report_on(staff, *flags, "--l2", "0.01"))] == ["pay", "years"]
    # A rare level is separated too, but that leaves the other terms settled.
    assert "years" in effects_in(report_on(staff, "--target", "senior", "--features", "years,team"))


def test_changes_come_first_and_quote_no_row(staff, report_on, tmp_path, capsys):
    staff["years"] = staff["years"].astype(object).mask(staff.index == 40, "?")
    page = html.unescape(report_on(staff, "--target", "pay", "--exclude", "senior,grade"))
    table = tg.read_table(tmp_path / "table.csv")
    model = tg.LinearRegression(missing="drop").fit(table[["years"]], table["pay"])
    tg.save(model, tmp_path / "model")
    assert tg.load(tmp_path / "model").summary() == model.summary()

    printed = capsys.readouterr().out.split("\n\n")[1]
    listed = re.search("<h2>(What was changed.*?)</ul>", page)[1]
    for changes in (printed, model.summary().split("\n\n")[1], listed):
        assert changes.startswith("What was changed in your data")
        assert changes.count("to mean a gap") == changes.count("Dropped 1 of 300 rows") == 1
    assert "Left out 'name'" in printed and "Left out 'name'" in listed
    assert re.search(r"\b4[12]\b", printed) and not re.search(r"\b4[012]\b", listed)
    assert page.index(listed) < page.index(">Scores<")
