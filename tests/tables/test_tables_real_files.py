"""Files that other people made, against fits and cells that other tools gave."""

import json

import pandas as pd
import pytest
import statsmodels.api as sm

from tinygrad_edu.tables import TableError, read_cells, read_table


def test_every_reference_fit_is_reproduced(data_dir):
    fits = json.loads((data_dir / "expected.json").read_text(encoding="utf-8"))
    assert len(fits) == 11
    for name, fit in fits.items():
        # The reference fit of the air quality took its -200s for measurements.
        options = {"missing_codes": "none"} if "AirQuality" in name else {}
        table = read_table(data_dir / name, **options)[[fit["target"], *fit["features"]]].dropna()
        terms = {}
        for feature in fit["features"]:
            column = table[feature]
            if feature in fit["categorical"] or not pd.api.types.is_numeric_dtype(column):
                terms |= {f"{feature}[{v}]": column == v for v in sorted(set(column))[1:]}
            else:
                terms[feature] = column
        X, y = sm.add_constant(pd.DataFrame(terms).astype(float)), table[fit["target"]]
        if fit["task"] == "logistic":
            result = sm.Logit((y == max(y)).astype(float), X).fit(disp=False)
        else:
            result = sm.OLS(y, X).fit()
        assert len(table) == fit["rows_used"], name
        expected = {"const": fit["intercept"], **fit["coefficients"]}
        assert result.params.to_dict() == pytest.approx(expected, rel=1e-8), name


def test_the_workbook_gives_what_the_csv_gives(data_dir):
    from_csv = read_table(data_dir / "tables/Default.csv")
    from_xlsx = read_table(data_dir / "tables/Default.xlsx")
    pd.testing.assert_frame_equal(from_xlsx[from_csv.columns], from_csv, rtol=1e-14, atol=0)


def test_csv_spectrum(data_dir):
    paths = sorted((data_dir / "csv-spectrum").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        assert read_cells(path).to_dict("records") == expected, path.name


def test_none_is_a_level_and_na_a_gap_in_ames(data_dir):
    veneer = read_table(data_dir / "tables/ames_kaggle_train.csv")["MasVnrType"]
    assert ((veneer == "None").sum(), veneer.isna().sum()) == (864, 8)


def test_tickets_stay_whole(data_dir):
    path = data_dir / "tables/titanic.csv"
    assert read_table(path)["Ticket"].tolist() == pd.read_csv(path)["Ticket"].tolist()


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("AirQualityUCI.csv", "2004-03-10", "2005-04-04"),
        ("SeoulBikeData.csv", "2017-12-01", "2018-11-30"),
    ],
)
def test_day_first_dates(data_dir, name, first, last):
    dates = read_table(data_dir / "untidy" / name, columns="Date")["Date"]
    assert dates.is_monotonic_increasing
    assert (dates.min(), dates.max()) == (pd.Timestamp(first), pd.Timestamp(last))


def test_no_minus_200_is_a_measurement(data_dir):
    path = data_dir / "untidy/AirQualityUCI.csv"
    raw = pd.read_csv(path, sep=";", decimal=",").dropna(how="all").iloc[:, 2:15]
    assert (raw == -200).any().all()
    with pytest.raises(TableError, match="missing_codes='-200'") as question:
        read_table(path)
    assert str(question.value).count("is far from") == 1
    table = read_table(path, missing_codes="-200")
    pd.testing.assert_frame_equal(table[raw.columns], raw.mask(raw == -200))
    assert read_table(path, columns="NOx(GT)", gaps="NOx(GT)")["NOx(GT)"].min() == 2


def test_no_number_is_lost_from_the_tidy_files(data_dir):
    for path in (data_dir / "tables").glob("*.csv"):
        plain = pd.read_csv(path, sep=None, engine="python", na_values="?").select_dtypes("number")
        found = read_table(path).select_dtypes("number")
        assert found.isna().sum().tolist() == plain.isna().sum().tolist(), path.name
        assert found.sum().tolist() == pytest.approx(plain.sum().tolist(), rel=1e-12), path.name
