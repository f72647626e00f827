"""The record of how a column was read, and new rows that are held to it."""

import json
import pickle

import pandas as pd
import pytest

from tinygrad_edu.tables import TableError, conform, read_cells, readings_of, type_column

GERMAN = "x;y\n1.200;120,0\n950;95,5\n"
BIRTHS = "x\n31/01/50\n15/06/72\n20/03/99\n"
CODED = "x\n1\n2\n3\n-999\n-999\n"


def test_the_record_is_plain_and_travels_with_the_table(read):
    table = read("x;y;z\n1.200 kg;120,0;31/01/50\n950 kg;95,5;15/06/72\n")
    expected = {"kind": "number", "decimal": ",", "unit": "kg", "span": [0, 2000]}
    for part in (table[["x"]], table[table["y"] > 100], table.dropna().iloc[:1], table["x"]):
        assert readings_of(part)["x"] == expected
    assert json.loads(json.dumps(table.attrs)) == table.attrs
    assert readings_of(pickle.loads(pickle.dumps(table))) == readings_of(table)
    assert readings_of(pd.DataFrame({"x": [1]})) == readings_of([[1]]) == {}


@pytest.mark.parametrize(
    ("first", "new", "expected"),
    [
        (GERMAN, "x\n1.200\n", 1200),
        (GERMAN, "X\n1.200\n", 1200),
        (GERMAN, "x;z\n1,200;a\n", 1.2),
        (GERMAN, "x\n1.5\n", 1.5),  # its own cells come first
        (GERMAN, "x,z\n1.200,0.5\n", 1.2),
        ("x;y\n5;0,5\n", "x\n1.200\n", 1200),
        ("x,y\n1.5,2\n", "x;z\n1.200;a\n", 1.2),
        ("x\n13/02/2024\n", "x\n01/02/2024\n", pd.Timestamp("2024-02-01")),
        ("x\n02/13/2024\n", "x\n01/02/2024\n", pd.Timestamp("2024-01-02")),
        ("x\n02/13/2024\n", "x\n13/02/2024\n", pd.Timestamp("2024-02-13")),
        ("x\n2020-01\n2020-02\n", "x\n2010-11\n2011-12\n", pd.Timestamp("2010-11-01")),
        ("x\n13/02/2024\n", "x\n2024-03\n01/02/2024\n", pd.Timestamp("2024-03-01")),
        (BIRTHS, "x\n01/02/30\n", pd.Timestamp("1930-02-01")),
        ("x\n59:10\n1:02:03\n", "x\n21:10\n", pd.Timedelta(minutes=21, seconds=10)),
        (CODED, "x\n-999\n", None),
        ("x\n-999\n-1200\n-800\n", "x\n-999\n1\n2\n3\n", -999),
        ("x\n20\n5000\n", "x\n999\n10\n20\n35\n", 999),
        ("x\n1\n2\n3\n", "x\n-999\n", None),
        ("x\n1\n2\n3\n", "x\n99\n", 99),
        ("x\nEU\nNA\nAS\n", "x\nNA\n", "NA"),
        ("x\n02134\n10001\n", "x\n10001\n", "10001"),
        ("x\n36 months\n60 months\n", "x\n1 Month\n", 1),
    ],
)
def test_a_new_file_is_read_like_the_first(read, save, first, new, expected):
    table = read(first)
    by_table = read(new, like=table).iloc[0, 0]
    cells = read_cells(save(new)).iloc[:, 0]
    by_column = type_column(cells, like=readings_of(table)["x"]).values.iloc[0]
    assert [None if pd.isna(value) else value for value in (by_table, by_column)] == [expected] * 2


@pytest.mark.parametrize(
    ("first", "new", "message"),
    [
        ("x\n1 kg\n4 kg\n", "x\n500 g\n", "is in g, but the model was fitted in kg"),
        ("x\n36 months\n", "x\n2 years\n", "is in years"),
        ("x\n$1\n", "x\n€1\n", "is in €"),
        ("x\n12%\n", "x\n0.12\n", "plain numbers"),
        (GERMAN, "x,z\n1.200,a\n", "decimal"),
    ],
)
def test_what_cannot_mean_the_same_is_refused(read, first, new, message):
    table = read(first)
    with pytest.raises(TableError, match=message):
        read(new, like=table)
    with pytest.raises(TableError, match=message):
        conform(read(new)["x"], readings_of(table)["x"])


@pytest.mark.parametrize(
    ("first", "new"),
    [
        (GERMAN, "x\n1.200\n"),
        (GERMAN, "x\n1.000\n"),
        ("x\nEU\nNA\n", "x\nNA\nEurope\n"),
        ("x\n-999\n-1200\n-800\n", CODED),
        ("x\n20\n-5000\n", "x\n-999\n10\n20\n35\n"),
    ],
)
def test_a_table_read_with_other_guesses_is_refused(read, first, new):
    kept = readings_of(read(first))["x"]
    with pytest.raises(TableError, match="like=model"):
        conform(read(new)["x"], kept)


@pytest.mark.parametrize(
    ("first", "new", "expected"),
    [
        ("x\n12%\n", "x\n7%\n", [7]),
        ("x\n1 kg\n", "x\n7\n", [7]),
        ("x\n45 kms\n", "x\n7 km\n", [7]),
        (GERMAN, "x\n1.25\n", [1.25]),
        (GERMAN, "x\n1200\n", [1200]),
        (BIRTHS, "x\n31/01/32\n", [pd.Timestamp("1932-01-31")]),
        (BIRTHS, "x\n31/01/2032\n", [pd.Timestamp("2032-01-31")]),
        (CODED, [5, -999], [5, None]),
        (GERMAN, [1.2], [1.2]),
        (GERMAN, ["1.200"], [1200]),
        ("x\n12%\n", ["7%", None], [7, None]),
    ],
)
def test_new_rows_are_made_to_mean_the_same(read, first, new, expected):
    kept = readings_of(read(first))["x"]
    column = read(new)["x"] if isinstance(new, str) else pd.Series(new, name="x")
    assert [None if pd.isna(value) else value for value in conform(column, kept)] == expected


@pytest.mark.parametrize(("cell", "message"), [("500 g", "is in g"), ("heavy", "'heavy' in row 0")])
def test_text_in_a_table_made_by_hand_is_checked(read, cell, message):
    with pytest.raises(TableError, match=message):
        conform(pd.Series([cell], name="x"), readings_of(read("x\n1 kg\n"))["x"])


@pytest.mark.parametrize(
    ("record", "cell", "expected"),
    [
        ({"kind": "category"}, "?", None),
        ({"kind": "category"}, "null", None),
        ({"kind": "number", "span": [-60, 0]}, "50-", -50),
        ({"kind": "number", "span": [0, 9]}, "-", None),
        ({"kind": "number", "missing": [-200.0], "span": [0, 50]}, "-200", None),
        ({"kind": "date"}, "45323", pd.Timestamp("2024-02-01")),
        (
            {"kind": "duration", "short_times": "h:mm", "guessed": True},
            "3:30",
            pd.Timedelta("3.5h"),
        ),
    ],
)
def test_a_record_of_format_2_reads_new_rows_as_its_own_table_was_read(record, cell, expected):
    value = type_column(pd.Series([cell], name="x"), like=record).values[0]
    assert (None if pd.isna(value) else value) == expected


def test_levels_are_merged_as_they_were_for_the_model(read):
    new, levels = read("x\nNP\nnp\n?\n")["x"], ["NP", "K"]
    assert conform(new, {"kind": "category"}, levels).dropna().tolist() == ["NP", "NP"]
    record = readings_of(read("x\nNP\nK\n"))["x"]
    assert conform(new, record, levels).dropna().tolist() == ["NP", "np"]


def test_an_unclear_column_that_is_not_used_stops_nothing(read):
    content = "day;x;Y;z\n01/02/2024;1;2;1.200\n03/04/2024;3;4;oops\n"
    with pytest.raises(TableError, match="date_order"):
        read(content)
    for columns in (["y", "x"], lambda names: names[1:3]):
        table = read(content, columns=columns)
        assert (table.to_dict("list"), table.attrs["notes"]) == ({"x": [1, 3], "Y": [2, 4]}, [])


def test_files_that_were_read_alike_keep_their_record_when_joined(read):
    first = read("x\n1 kg\n")
    assert readings_of(pd.concat([first, read("x\n60 kg\n")]))["x"]["unit"] == "kg"
    assert readings_of(pd.concat([first, read("x\n60 g\n")])) == {}
