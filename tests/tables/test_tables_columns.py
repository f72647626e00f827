"""Numbers, dates, levels, gaps and stray words."""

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
        (["1", "", "NA", "n/a", "?", "-", ".", "None", "#DIV/0!", "NaN"], [1] + [None] * 9),
        (["02134", "10001"], ["02134", "10001"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["0", "0.5", "10"], [0, 0.5, 10]),
        (["TRUE", "false", ""], [True, False, None]),
        (["1Fam", "2Story", "1Fam"], ["1Fam", "2Story", "1Fam"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["0", "1", "2", "3+"] * 10, ["0", "1", "2", "3+"] * 10),
        (["None", "Stone", "NA", "?"], ["None", "Stone", None, None]),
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
    column = typed("1.5", stray, "2.5")
    assert listed(column) == [1.5, None, 2.5]
    assert column.strays.to_dict() == {1: stray}


def test_one_slip_does_not_turn_thousands_into_decimals(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,pay\n" + '1,"12,345"\n' * 50 + '2,"12,34"\n')
    with pytest.warns(StrayCellWarning, match="'12,34' on line 52"):
        assert read_table(path)["pay"].mean() == 12345


def test_other_units_and_currencies_are_strays():
    assert typed("5 kg", "6 kg", "7 lb").strays.tolist() == ["7 lb"]
    assert typed("$5", "$6", "€7").strays.tolist() == ["€7"]


def test_a_frequent_remark_is_a_stray_but_many_codes_are_text():
    numbers = [str(number) for number in range(100, 130)]
    assert typed(*numbers, *["absent"] * 40).kind == "number"
    tickets = typed(*numbers, *[f"PC {number}" for number in range(10)])
    assert tickets.kind == "category"
    assert "read as text" in tickets.notes[0]


def test_read_table_warns_of_strays_and_can_keep_the_text(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,age\n1,30\n2,forty\n3,NA\n4,50\n")
    with pytest.warns(StrayCellWarning, match="'forty' on line 3"):
        table = read_table(path)
    assert table["age"].sum() == 80
    assert list(table.attrs["strays"]) == ["age"]
    assert read_table(path, text="AGE")["age"].tolist() == ["30", "forty", "NA", "50"]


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
        with pytest.raises(TableError, match=r"line 2.*decimal="):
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
        ["45323", "45335"],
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
    assert typed("2023-02-28", "2023-02-30", "2023-03-01").strays.tolist() == ["2023-02-30"]


def test_a_kind_can_be_demanded():
    assert listed(typed("1", "2", kind="category")) == ["1", "2"]
    assert listed(typed("007", "x", "y", kind="number")) == [7, None, None]
    assert typed("true", "maybe", "", kind="boolean").strays.tolist() == ["maybe"]
    assert typed("soon", "", kind="date").strays.tolist() == ["soon"]


def test_known_levels_decide_the_spelling():
    column = typed("MALE", "-", "other", "NA", kind="category", levels=["male", "-"])
    assert listed(column) == ["male", "-", "other", None]
