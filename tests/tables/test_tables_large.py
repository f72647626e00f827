"""pandas' parser reads tidy columns alone. It must give what the cell-by-cell reading gives."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinygrad_edu.tables import read_cells, read_table, type_column


def test_floats_are_exact(read):
    random = np.random.default_rng(0)
    numbers = (random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)).tolist()
    content = "id;x\n" + "".join(f"a;{number!r}\n" for number in numbers)
    assert read(content)["x"].tolist() == numbers
    assert read(content.replace(".", ","))["x"].tolist() == numbers


@pytest.mark.parametrize("usual", ["{}", "{}.25", "1{:04}"])
@pytest.mark.parametrize(
    "odd", ["oops", "inf", "1e999", "n.a.", "", "$5", "2.5", "02134", "True", "9" * 25, "1_0"]
)
def test_a_cell_outside_the_sample_is_still_seen(save, usual, odd):
    cells = [usual.format(row) for row in range(1500)]
    cells[701] = odd  # every second row is in the sample
    path = save("id,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    expected = type_column(read_cells(path)["x"], gaps="x").values.reset_index(drop=True)
    pd.testing.assert_series_equal(read_table(path, gaps="x")["x"], expected, check_exact=True)


def test_a_table_can_be_written_to(read):
    table = read("x,y\n1.5,a\n2.5,b\n")
    table.loc[0] = [7.0, "c"]
    assert table.to_dict("list") == {"x": [7, 2.5], "y": ["c", "b"]}


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.text('a,"\n\r é', max_size=4), min_size=1, max_size=3), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_rows_and_their_lines_agree_with_the_csv_module(tmp_path_factory, rows, end):
    rows = [["x" + cell for cell in row] for row in [["1", "2", "3"], *rows]]
    lines = []
    for row in rows:
        csv.writer(text := io.StringIO()).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n") + end)
    path = tmp_path_factory.mktemp("rows") / "table.csv"
    path.write_bytes("".join(lines).encode())
    cells = read_cells(path, header=1, separator=",")
    assert cells.to_numpy().tolist() == [row + [""] * (3 - len(row)) for row in rows[1:]]
    heights = [len(line.encode().splitlines()) for line in lines]
    assert cells.index.tolist() == (1 + np.cumsum(heights[:-1])).tolist()


def test_a_column_of_many_names_keeps_its_gaps(read):
    names = ["".join("abcdefghij"[int(digit)] for digit in str(n)) + "x" for n in range(11_000)]
    table = read("name,n\n" + "".join(f"{name} ,1\n" for name in [*names, "NA", ""]) + "z,1\n")
    assert table["name"].dropna().tolist() == [*names, "z"]


@pytest.mark.parametrize("padding", ["", " "])
def test_a_long_file_with_line_breaks_in_its_cells(tmp_path, padding):
    numbers = [*range(30_000), 0.5, -7]
    notes = [f"line {i % 7},\nand more" for i in range(len(numbers))]
    rows = [f'{x},{padding}"{note}"' for x, note in zip(numbers, notes, strict=True)]
    (tmp_path / "long.csv").write_text("\n".join(["x,note", *rows]), newline="\r\n")
    table = read_table(tmp_path / "long.csv")
    assert table["x"].tolist() == numbers
    assert table["note"].tolist() == [note.replace("\n", " ") for note in notes]
