"""Numbers, dates, levels, gaps and stray words."""

import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_edu.tables import StrayCellWarning, TableError, read_cells, read_table, type_column


def typed(*cells, name="x", **options):
    return type_column(pd.Series(cells, name=name, dtype=str), **options)


def listed(column):
    return [None if pd.isna(value) else value for value in column.values]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "+3", "1e3", ".5", "5.", "1E-02"], [1, 2, 3, 1000, 0.5, 5, 0.01]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1\u00a0234,5"], [1234.5, 1234, 1234.5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1'234", "1 000 000"], [1234, 1e6]),
        (["$1,200.50", "-$3", "$-3", "($4.00)", "0"], [1200.5, -3, -3, -4, 0]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["−1", "2-", "(3)", "\uff11\uff12"], [-1, -2, -3, 12]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["5 kg", "6kg"], [5, 6]),
        (["1", "", "NA", "n/a", "?", ".", "null", "#DIV/0!", "NaN"], [1] + [None] * 8),
        (["13", "14", "15A", "15B", "16"], ["13", "14", "15A", "15B", "16"]),
        (["00", "01", "23"], [0, 1, 23]),
        (["20-", "30-", "40-"], ["20-", "30-", "40-"]),
        (["12.50-", "3.00"], [-12.5, 3]),
        (["10-10-10", "15-5-10"], ["10-10-10", "15-5-10"]),
        (["90:10", "50:50", "60:40", "30:70"], ["90:10", "50:50", "60:40", "30:70"]),
        (["02134", "10001"], ["02134", "10001"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["0", "0.5", "10"], [0, 0.5, 10]),
        (["TRUE", "false", ""], [True, False, None]),
        (["1Fam", "2Story", "1Fam"], ["1Fam", "2Story", "1Fam"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["None", "Stone", "NA", "?"], ["None", "Stone", None, "?"]),
        (["wt", "null", "-", "n/a"], ["wt", "null", "-", "n/a"]),
        (["NP", "Np", "nP", "np"], ["NP", "Np", "nP", "np"]),
        (["NP", "np", "N", "n"], ["NP", "np", "N", "n"]),
        (["AaBb", "AABB", "aabb"], ["AaBb", "AABB", "aabb"]),
        (["AABB", "aabb", "NPK", "npk"], ["AABB", "aabb", "NPK", "npk"]),
        (["no", "no", "No", "yes", "yes", "YES"], ["no"] * 3 + ["yes"] * 3),
        (["M", "M", "m", "F"], ["M", "M", "M", "F"]),
        (["New York", "New York", "NEW YORK", "new york"], ["New York"] * 4),
        (["None", "None"], ["None", "None"]),
        (["male", " MALE ", "male", "Male."], ["male"] * 4),
        (["King’s", "King’s", "King's"], ["King's"] * 3),
        (["Zoë", "Zoe\u0308"], ["Zoë"] * 2),
        (["AA", "Aa", "aa", "Na", "NA"], ["AA", "Aa", "aa", "Na", None]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_spellings(cells, expected):
    column = typed(*cells)
    assert listed(column) == expected
    assert column.strays.empty


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_survive_exactly(numbers):
    assert listed(typed(*map(repr, numbers), decimal=".")) == numbers
    german = [f"{number:,}".translate(str.maketrans(".,", ",.")) for number in numbers]
    assert listed(typed(*german, decimal=",")) == numbers


@pytest.mark.parametrize("stray", ["about 3", "inf", "1e999", "<0.5", "3 kg", "1,2,3", "2,5", "5²"])
def test_a_stray_leaves_the_column_numeric(stray):
    with pytest.raises(TableError, match=re.escape(f"{stray!r} on line 1")):
        typed("1.5", stray, "2.5")
    column = typed("1.5", stray, "2.5", gaps="x")
    assert listed(column) == [1.5, None, 2.5]
    assert column.strays.to_dict() == {1: stray}


def test_one_slip_does_not_turn_thousands_into_decimals(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,pay\n" + '1,"12,345"\n' * 50 + '2,"12,34"\n')
    with pytest.raises(TableError, match="'12,34' on line 52"):
        read_table(path)
    assert read_table(path, gaps="pay")["pay"].mean() == 12345


def test_a_few_lists_among_whole_numbers_are_not_decimals(read):
    with pytest.raises(TableError, match="'4,6' on line 5"):
        read('a,b\n1,0.5\n2,1.5\n3,2.5\n"4,6",3.5\n')


def test_other_units_and_currencies_are_strays():
    assert typed("5 kg", "6 kg", "7 lb", gaps="x").strays.tolist() == ["7 lb"]
    assert typed("$5", "$6", "€7", gaps="x").strays.tolist() == ["€7"]


def test_a_frequent_remark_is_a_stray_but_many_codes_are_text():
    numbers = [str(number) for number in range(100, 130)]
    assert typed(*numbers, *["absent"] * 40, gaps="x").kind == "number"
    tickets = typed(*numbers, *[f"PC {number}" for number in range(10)])
    assert tickets.kind == "category"
    assert "read as text" in tickets.notes[0]


def test_read_table_warns_of_strays_and_can_keep_the_text(tmp_path):
    path = tmp_path / "table.csv"
    ages = ["30", "forty", "NA", *map(str, range(50, 70))]
    path.write_text("id,age\n" + "".join(f"a,{age}\n" for age in ages))
    with pytest.warns(StrayCellWarning, match="'forty' on line 3"):
        table = read_table(path)
    assert table["age"].sum() == 30 + sum(range(50, 70))
    assert list(table.attrs["strays"]) == ["age"]
    assert read_table(path, text="AGE")["age"].tolist() == ages


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"1,234",1\n', 1234),
        ("a,b\n1.234,1\n", 1.234),
        ("a\tb\n1.234\t1\n", 1.234),
        ("a;b\n1,234;0,5\n", 1.234),
        ("a;b\n1.234;0,5\n", 1234),
        ("a;b\n1.234;0.5\n", 1.234),
        ("a;b\n1.234;1\n", None),
        ("a;b\n1,234;0,5\n955;1\n", None),
        ("a;b\n1,234;1\n", None),
        ("a\tb\n1,234\t1\n", None),
        ('a,b\n1.234,"0,5"\n', None),
    ],
)
def test_the_rest_of_the_file_settles_the_decimal_mark(tmp_path, content, expected):
    path = tmp_path / "table.csv"
    path.write_text(content)
    if expected is None:
        with pytest.raises(TableError, match=r"(?s)line 2.*decimal="):
            read_table(path)
        assert {read_table(path, decimal=mark, text="b")["a"][0] for mark in ".,"} == {1234, 1.234}
    else:
        assert read_table(path)["a"][0] == expected
        assert listed(type_column(read_cells(path)["a"])) == [expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13"],
        ["2024/2/1", "2024/2/13"],
        ["01/02/2024", "13/02/2024"],
        ["2/1/2024", "2/13/2024"],
        ["2/1/24", "2/13/24"],
        ["01/02/2024", "13/02/2024 0:00:00"],
        ["1.2.2024", "13.2.2024"],
        ["1 Feb 2024", "13-FEB-24"],
        ["February 1st, 2024", "Tue, Feb 13 2024"],
        ["2024-02-01T05:30:00+05:30", "2024-02-13 00:00Z"],
        ["2/1/2024 12:00 AM", "2/13/2024 0:00"],
    ],
)
def test_dates(cells):
    expected = [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 2, 13), None]
    assert listed(typed(*cells, "", name="Date")) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024", "03/04/2024"],
        ["13/02/2024", "02/13/2024"],
        ["24-02-13", "24-02-14"],
        ["01/02/24", "13/02/24"],
    ],
)
def test_an_unclear_order_names_the_option(cells):
    with pytest.raises(TableError, match="date_order='dmy'"):
        typed(*cells)


def test_twelve_hour_clock():
    times = ["12:30 AM", "1:05:09 am", "12:30 PM", "11:59PM"]
    dates = typed(*(f"2024-02-01 {time}" for time in times)).values
    assert dates.dt.strftime("%X").tolist() == ["00:30:00", "01:05:09", "12:30:00", "23:59:00"]


def test_date_order_settles_it():
    assert typed("01/02/2024", date_order="dmy").values[0] == pd.Timestamp(2024, 2, 1)
    assert typed("01/02/2024", date_order="mdy").values[0] == pd.Timestamp(2024, 1, 2)


def test_a_date_that_does_not_exist_is_a_stray():
    assert typed("2023-02-28", "2023-02-30", "2023-03-01", gaps="x").strays.tolist() == [
        "2023-02-30"
    ]


def test_a_kind_can_be_demanded():
    assert listed(typed("1", "2", kind="category")) == ["1", "2"]
    assert listed(typed("007", "x", "y", kind="number")) == [7, None, None]
    assert typed("true", "maybe", "", kind="boolean").strays.tolist() == ["maybe"]
    assert typed("soon", "", kind="date").strays.tolist() == ["soon"]


def test_known_levels_decide_the_spelling():
    column = typed("MALE", "-", "other", "NA", kind="category", levels=["male", "-"])
    assert listed(column) == ["male", "-", "other", None]


@pytest.mark.parametrize("separator", ["\t", ",", "|"])
def test_thousands_among_hundreds_are_not_taken_for_decimals(read, separator):
    content = "a,b\n950,x\n1.100,x\n800,x\n1.500,x\n".replace(",", separator)
    with pytest.raises(TableError, match=r"(?s)'1\.100' on line 3.*decimal="):
        read(content)
    assert read(content, decimal=",")["a"].tolist() == [950, 1100, 800, 1500]


@pytest.mark.parametrize("cells", ["1.234 2 3.456", "1.100 2.500", "950 1.100 2.5", "950 0.125"])
def test_three_decimals_are_no_cause_for_alarm(read, cells):
    table = read("a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells.split()))
    assert table["a"].tolist() == list(map(float, cells.split()))


@pytest.mark.parametrize(
    ("cells", "expected", "unit"),
    [
        (["45,000 kms", "1,200.5 kms", "7 km"], [45000, 1200.5, 7], "kms"),
        (["36 months", "60 months", "1 Month", ""], [36, 60, 1, None], "months"),
        (["900 sq ft", "1200 sq ft"], [900, 1200], "sq ft"),
        (["18.9 kmpl", "20kmpl"], [18.9, 20], "kmpl"),
        (["3 µg/m³", "4 µg/m³"], [3, 4], "µg/m³"),
        (["1.5", ":", "2.1 p", "3 ep", ": c", "4 "], [1.5, None, 2.1, 3, None, 4], None),
        (["2.1 p", "2.2 p", "2.3 e"], [2.1, 2.2, 2.3], None),
        (["12*", "13 (p)", "14 [r]", "[x]", "..", "15"], [12, 13, 14, None, None, 15], None),
    ],
)
def test_any_unit_and_the_flags_of_statistics(cells, expected, unit):
    column = typed(*cells)
    assert (listed(column), column.reading.get("unit")) == (expected, unit)
    assert column.strays.empty
    assert column.notes


@pytest.mark.parametrize(
    "cells",
    [
        ["12 Elm", "3 Oak", "7 Ash"],
        ["1st", "2nd", "3rd"],
        ["3A", "4A", "5A"],
        ["1 Low", "2 Medium", "3 High"],
        ["3 months", "2 years", "5 days"],
        ["10 am", "11 am"],
        ["1 Jan", "2 Jan"],
        ["16:9", "4:3"],
        ["12 b", "14 r", "3 Oak"],
    ],
)
def test_what_only_resembles_a_unit_is_text(cells):
    assert listed(typed(*cells)) == cells


@pytest.mark.parametrize(
    "years",
    [[1950, 1972, 1999], [1950, 1955, 1960], [1965, 1985, 2005], [1938, 1960, 1985, 2010],
     [1998, 2003], [2033, 2040, 2050], [1940, 1972, 1999]],
)  # fmt: skip
def test_two_digit_years_stay_together(years):
    column = typed(*(f"31/01/{year % 100:02}" for year in years), date_order="dmy")
    assert column.values.dt.year.tolist() == years
    assert f"{years[0]} to {years[-1]}" in column.notes[0]


def test_first_year_settles_the_century():
    assert typed("31 Jan 12", "1 Feb 20", first_year=1900).values.dt.year.tolist() == [1912, 1920]
    assert typed("31 Jan 12", "1 Feb 20").notes == []


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("20140624T000000", "2014-06-24"),
        ("20140624T0930Z", "2014-06-24 09:30"),
        ("2020/07/08 12:02:11 PM GMT+8", "2020-07-08 04:02:11"),
        ("2020/07/08 1:02:11 a.m. GMT-3:30", "2020-07-08 04:32:11"),
        ("2020-07-08 12:00:00.25 +0530", "2020-07-08 06:30:00.25"),
        ("2020-07-08T12:00:00.123456789Z", "2020-07-08 12:00:00.123456"),
        ("29 Feb 2000 23:59 UTC", "2000-02-29 23:59"),
        ("3 Sept 2021", "2021-09-03"),
        ("2020-07-08 12:00-01", "2020-07-08 13:00"),
        ("1066-10-14", "1066-10-14"),
    ],
)
def test_other_dates(cell, expected):
    assert listed(typed(cell)) == [pd.Timestamp(expected)]


def test_day_numbers_are_dates_only_if_an_earlier_table_had_dates():
    assert listed(typed("45323", "21500", name="date")) == [45323, 21500]
    assert listed(typed("45323", like={"kind": "date"})) == [pd.Timestamp(2024, 2, 1)]


def test_eight_digits_are_a_date_only_under_that_name():
    assert listed(typed("20140624", name="sale date")) == [pd.Timestamp("2014-06-24")]
    assert listed(typed("20140624", name="order")) == [20140624]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["3:10:10", "0:00:01.5", "100:00:00", "-0:01:00"], [11410, 1.5, 360_000, -60]),
        (["9:30", "18:00", "1:05 PM"], [34200, 64800, 47100]),
        (["59:10", "1:02:03"], [3550, 3723]),
        (["1:43.5", "2:01.25"], [103.5, 121.25]),
        (["1 day, 2:00:00", "0 days 00:00:05", "-1 day, 23:00:00"], [93600, 5, -3600]),
    ],
)
def test_durations(cells, seconds):
    assert typed(*cells).values.dt.total_seconds().tolist() == seconds


@pytest.mark.parametrize("cell", ["2023-01-01 25:00", "2023-01-01 10:61", "2023-13-01"])
def test_a_time_that_does_not_exist_is_a_stray(cell):
    assert typed("2023-02-28", cell, "2023-03-01", gaps="x").strays.tolist() == [cell]


@pytest.mark.parametrize(
    "cells",
    [
        ["2014-06", "2015-01"], ["2014M06", "2015M01"], ["Jun 2014", "January 2015"],
        ["2014 Jun", "2015 Jan"],
        ["01JUN2014", "1jan2015:00:00:00"], ["Sun 1 Jun 2014", "Thursday, January 1, 2015"],
    ],
)  # fmt: skip
def test_months_and_other_spellings_of_a_day(cells):
    expected = [pd.Timestamp("2014-06-01"), pd.Timestamp("2015-01-01")]
    assert type_column(pd.Series(cells)).values.tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [["2010-11", "2011-12"], ["2019-01", "2019-17"], ["4711-01", "4711-02"], ["X 2014"]],
)  # fmt: skip
def test_seasons_and_codes_are_not_months(cells):
    assert type_column(pd.Series(cells)).values.tolist() == cells


def test_the_end_of_time_is_no_date():
    column = type_column(pd.Series(["2020-01-01", "2021-01-01", "9999-12-31"], name="x"), gaps="x")
    assert column.strays.tolist() == ["9999-12-31"]


@pytest.mark.parametrize("separator", "\t;")
def test_a_comma_in_dollars_or_pounds_marks_thousands(read, separator):
    content = "a|b\n1|{0}152,000\n2|{0}950\n".replace("|", separator)
    for sign in "$£":
        assert read(content.format(sign))["b"].tolist() == [152_000, 950]
    assert read(content.format("$"), decimal=",")["b"].tolist() == [152, 950]
    for sign in ("€", ""):  # a litre of petrol may cost €1,659
        with pytest.raises(TableError, match="two ways"):
            read(content.format(sign))
