"""A browser has no pandas, and must read the same cells in the same way."""

import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinygrad_edu.tables import TableError, bulk, read_table

CELLS = [
    "1", "950", "-3.5", "1.100", "1,200", "2,5", "$152,000", "12%", "5 kg", "", "NA", "?", "-999",
    "red", " Red", "Total", '"a, ""b"""', '"two\nlines"', '5" nail', "2024-01-31", "31/02/2024",
    "3 Jan 2024", "TRUE",
]  # fmt: skip
COLUMN = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).flatmap(
    lambda few: st.lists(st.sampled_from(few), min_size=5, max_size=5)
)


@settings(max_examples=100)
@given(st.lists(COLUMN, min_size=2, max_size=3), st.sampled_from("\t;,"), st.booleans())
def test_the_standard_library_gives_what_pandas_gives(tmp_path_factory, columns, mark, crlf):
    rows = ["abc"[: len(columns)], *zip(*columns, strict=True)]
    path = tmp_path_factory.getbasetemp() / "either.csv"
    path.write_bytes(("\r\n" if crlf else "\n").join(map(mark.join, rows)).encode())

    def outcome(has_pandas):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(bulk, "HAS_PANDAS", has_pandas)
            try:
                table = read_table(path)
            except TableError as error:
                return pd.DataFrame(), str(error)
            return table, table.attrs["notes"]

    (ours, we_say), (theirs, they_say) = outcome(False), outcome(True)
    assert we_say == they_say
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_the_rules_can_be_imported_with_numpy_alone():
    code = "import sys; sys.modules.update(dict.fromkeys(['pandas', 'charset_normalizer']))\n"
    code += "from tinygrad_edu.tables import body, bulk, columns; assert not bulk.HAS_PANDAS"
    subprocess.run([sys.executable, "-c", code], check=True)
