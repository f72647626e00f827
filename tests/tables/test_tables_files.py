"""Encodings, separators, layouts, workbooks and limits."""

import csv
import datetime
import gzip
import io
import struct
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_edu.tables import TableError, find_column, grid, read_cells, read_table

HEAD, BODY = "name,height,weight\n", "Zoë,1.5,50\nBo,1.75,72\nAl,1.8,81\n"
CLEAN = HEAD + BODY
EXPECTED = {"name": ["Zoë", "Bo", "Al"], "height": [1.5, 1.75, 1.8], "weight": [50, 72, 81]}


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(sheet)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",,\n", "\n\n", "\n,,\n")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "   ").replace(".", ","),
        "Our class\n\n" + pd.DataFrame(EXPECTED).to_string(index=False),
        "name height weight\n---- ------ ------\n" + BODY.replace(",", "    "),
        HEAD + "What is your name?,How tall are you?,And your weight\n" + BODY,
        HEAD + "Name,Size,Mass\n" + ",".join(['"{""ImportId"":""QID1""}"'] * 3) + "\n" + BODY,
        HEAD + "Open-Ended Response,Response,Response\n" + BODY,
        "Survey, 2024\nBy us, for you\n" + CLEAN.replace(",", ";").replace(".", ","),
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Survey,,\n,,\n" + CLEAN,
        "Source:,School\nPupils:,3\n" + CLEAN,
        "# Made by us, in May, by hand\n" + CLEAN,
        "Who,Size,\n" + CLEAN,
        HEAD + ",m,kg\n" + BODY,
        HEAD + "-,-,-\n" + BODY,
        CLEAN + "Total,5.05,203\n",
        CLEAN + "Note: rough,,\nsee also,page two,\nTotal,5.05,203\n",
        CLEAN + "Source: us, and friends, and others, too\n",
        CLEAN + "\nHeights were measured without shoes,,\nor hats.,,\n",
        "Meter\n" + "".join(f"Setting {n}    on\n" for n in range(60)) + CLEAN.replace(",", "\t"),
        CLEAN.replace("Bo", HEAD + "Bo"),
        "```csv\n" + CLEAN + "```\n",
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        workbook(data=[list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]),
    ],
    ids=lambda content: ascii(content[:10]),  # a workbook goes on with the time of day
)
def test_resavings_give_the_clean_table(save, content):
    assert read_table(save(content)).to_dict("list") == EXPECTED


def test_what_is_skipped_is_noted(save):
    assert read_table(save(CLEAN)).attrs["notes"] == []
    assert read_table(save("Survey\n" + CLEAN + "Total,,203\nNote: rough\n")).attrs["notes"] == [
        "Skipped 1 line above the header, from line 1: 'Survey'.",
        "Skipped 1 line of totals, from line 6: 'Total 203'.",
        "Skipped 1 line of footnotes, from line 7: 'Note: rough'.",
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN + "Mary Ann,,\n",
        CLEAN + "Maria de los Angeles de la Cruz,,\n",
        CLEAN + "all three,5.05,30\n",
        "outcome,arm\nResponse,drug\nStable,none\nStable,drug\nWorse,none\n",
        "a,b\n-,-\n+,-\n-,+\n+,+\n",
        "kind,min,mg\npart,10,1\npart,20,2\ntotal,30,3\npart,5,1\n",
        "n,m,remark\n1,2,\n2,3,\n4,4,\n7,9,rain in total\n",
        CLEAN + ",1.2,30\n",
        HEAD + "Total Recall,1.2,30\n" + BODY,
        HEAD + "NA,NA,NA\n" + BODY,
        HEAD + "Cy,absent,\n" + BODY,
        "sex,n\nmale,1\nTotal,1\nmale,2\nTotal,2\n",
        "x,y\n1,2\n2,4\n3,6\n4,\n",
        "x\n1\n2\n3\n6\n",
        "town\nRome\nOslo\nBonn\nSanta Cruz de la Sierra\n",
        "a,b\nx,y\nx,y\nz,y\na,b\n",
        "a,b,c\n1,,\n2,,\n3,,\n4,5,6\n",
    ],
)
def test_rows_of_data_are_never_taken_for_anything_else(save, content):
    assert read_cells(save(content)).index.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",x\n1,2.5\n2,3.5\n", ["column 1", "x"]),
        (",a,b\nr,s,t\nu,v,w\n", ["column 1", "a", "b"]),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column 2", "c"]),
        ("a,,c\nr,s,t\nu,v,w\n", ["a", "column 2", "c"]),
        ("a,,,\n1,2,3,4\n4,5,6,7\n", None),
        ("x,x,x (2),X\n1,2,3,4\n", ["x", "x (3)", "x (2)", "X"]),
        ('" body\nmass ",b\n1,2\n', ["body mass", "b"]),
        ("land,2019,2020\nPeru,1,2\nChad,3,4\n", ["land", "2019", "2020"]),
        ("id,10,20\n1,1,2\n2,3,4\n", ["id", "10", "20"]),
        ("size, cm;mass, kg\n1,5;2,5\n", ["size, cm", "mass, kg"]),
        ("id,tags\n1,a|b\n2,c|d\n3,e|f\n", ["id", "tags"]),
    ],
)
def test_column_names(save, content, names):
    if names is None:
        with pytest.raises(TableError, match="header="):
            read_table(save(content))
    else:
        assert list(read_table(save(content))) == names


def test_columns_are_found_whatever_their_case():
    assert find_column(["Body Mass", "x"], " body_mass") == "Body Mass"
    assert find_column(["X", "x"], "x") == "x"
    with pytest.raises(TableError, match="Did you mean 'Body Mass'"):
        find_column(["Body Mass", "x"], "bodymas")


def test_a_file_without_a_header_loses_no_row(save):
    path = save("5.1,3.5,setosa\n4.9,3.0,setosa\n")
    with pytest.raises(TableError, match="header=0"):
        read_table(path)
    assert read_table(path, header=0)["column 1"].tolist() == [5.1, 4.9]
    assert list(read_table(path, header=1)) == ["5.1", "3.5", "setosa"]


def test_a_second_header_that_could_be_data_names_the_option(save):
    path = save("Who,Size\nname,x\na,1\nb,2\n")
    with pytest.raises(TableError, match="header=2"):
        read_table(path)
    assert read_table(path, header=2).to_dict("list") == {"name": ["a", "b"], "x": [1, 2]}


def test_short_rows_end_in_gaps(save):
    table = read_table(save(HEAD + "Cy,1.6\n" + BODY))
    assert table["weight"].isna().tolist() == [True, False, False, False]
    assert "line 2" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (HEAD, {}, "no rows"),
        (CLEAN + "Smith, J,1.6,60\n", {}, "Line 5 has 4 cells, not 3"),
        (HEAD + "Smith, J,1.6,60\n" + BODY, {}, "Line 2 has 4 cells, not 3"),
        ("a,b\nr1,1,2\nr2,3,4\n", {}, "Line 2 has 3 cells, not 2"),
        (HEAD + '"Cy,1.6,60\n' + BODY, {}, "line 2 has an unmatched quote"),
        (HEAD + "who,tall,heavy\n" + BODY, {}, "header=2"),
        ("Q1,Q2\nAge in years,Your sex\n30,f\n41,m\n22,f\n", {}, "header=2"),
        ("Q1,Q2\nYour pet,Your sex\ncat,f\ndog,m\ncat,f\n", {}, "header=2"),
        (bytes(range(256)), {}, "neither"),
        (b"PK\x03\x04 broken", {}, "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", {}, "no password"),
        (CLEAN, {"header": 9}, "header=9"),
        (CLEAN, {"decimal": "x"}, "decimal="),
        (CLEAN, {"date_order": "x"}, "date_order="),
        (CLEAN, {"separator": ";;"}, "separator="),
        (CLEAN, {"encoding": "klingon"}, "klingon"),
        (CLEAN, {"sheet": "a"}, "sheet="),
        (CLEAN, {"text": "wieght"}, "Did you mean 'weight'"),
    ],
)
def test_bad_input_gets_a_short_message(save, content, options, message):
    with pytest.raises(TableError, match=message) as error:
        read_table(save(content), **options)
    assert "\n" not in str(error.value)


def test_another_encoding_and_gzip(save):
    assert read_table(save(CLEAN), encoding="utf-8-sig").to_dict("list") == EXPECTED
    path = save(gzip.compress("город,n\nшлюз,1\n".encode("cp1251")), "table.csv.gz")
    assert read_table(path, encoding="windows-1251").to_dict("list") == {
        "город": ["шлюз"],
        "n": [1],
    }


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=9)), min_size=1, max_size=5))
def test_cells_come_back_as_written(tmp_path_factory, texts):
    rows = [[str(number), "x" + text] for number, text in enumerate(texts)]
    path = tmp_path_factory.mktemp("cells") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *rows])
    assert read_cells(path).to_numpy().tolist() == rows


def test_workbook_cells_keep_their_types(save):
    rows = [
        ["group", "stored", "typed", "day", "ok", "zip"],
        ["a", 1.234, "2,5", datetime.date(2024, 2, 1), True, "01234"],
        [None, 2.345, "3,5", datetime.datetime(2024, 3, 1, 12), False, "12345"],
    ]
    data = workbook(lambda sheet: sheet.merge_cells("A2:A3"), data=rows)
    assert read_table(save(data)).to_dict("list") == {
        "group": ["a", "a"],
        "stored": [1.234, 2.345],
        "typed": [2.5, 3.5],
        "day": [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-01 12:00")],
        "ok": [True, False],
        "zip": ["01234", "12345"],
    }


def test_choice_of_sheet(save):
    path = save(workbook(about=[["Read me"]], one=[["a", "b"], [1, 2]], two=[["c"], [3]]))
    assert list(read_table(path)) == ["a", "b"]
    assert "'two'" in read_table(path).attrs["notes"][0]
    assert list(read_table(path, sheet="Two")) == ["c"]
    with pytest.raises(TableError, match="'about', 'one', 'two'"):
        read_table(path, sheet="three")


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(save):
    data = workbook(lambda sheet: sheet.cell(1_000_000, 60, "x"), data=[["a"], [1]])
    with pytest.raises(TableError, match="limit of 50,000,000 cells"):
        read_table(save(data))


def test_limits_count_unpacked_bytes(save, monkeypatch):
    monkeypatch.setattr(grid, "MAX_BYTES", 50_000)
    large = CLEAN + BODY * 5000
    book = io.BytesIO(workbook(data=[["a"], [1]]))
    with zipfile.ZipFile(book, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", large)
    packed = [save(book.getvalue(), "a.xlsx"), save(gzip.compress(large.encode()), "a.csv.gz")]
    assert all(path.stat().st_size < 50_000 for path in packed)
    for path in [save(large), *packed]:
        with pytest.raises(TableError, match="limit"):
            read_table(path)


def with_parts(parts):
    """A workbook with some of its XML replaced, as other programs than openpyxl write it."""
    data = io.BytesIO()
    original = zipfile.ZipFile(io.BytesIO(workbook(data=[["a"], [1]])))
    with original, zipfile.ZipFile(data, "w") as archive:
        for name, xml in ({n: original.read(n) for n in original.namelist()} | parts).items():
            archive.writestr(name, xml)
    return data.getvalue()


def sheet_of(rows):
    return {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>"}


def test_limits_count_cells_without_an_address(save):
    wide, far = "<row>" + "<c><v>1</v></c>" * 60 + "</row>", '<row r="{}"><c><v>1</v></c></row>'
    assert read_cells(save(with_parts(sheet_of(wide + far.format(9)))), header=0).shape == (2, 60)
    with pytest.raises(TableError, match="limit"):
        read_cells(save(with_parts(sheet_of(wide + far.format(1_000_000)))), header=0)


def test_limits_count_each_use_of_a_shared_text(save, monkeypatch):
    rows = "".join(f'<row><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 101))
    shared = {"xl/sharedStrings.xml": f"<sst><si><t>{'x' * 1000}</t></si></sst>"}
    path = save(with_parts(sheet_of(rows) | shared))
    assert len(read_cells(path)) == 99
    monkeypatch.setattr(grid, "MAX_BYTES", 50_000)
    with pytest.raises(TableError, match="limit"):
        read_cells(path)


def test_one_very_long_row_is_refused(save):
    with pytest.raises(TableError, match="20,000 columns"):
        read_table(save(CLEAN + "1," * 30_000))


@pytest.mark.parametrize("name", ["utf_8_sig", "UTF8", "utf-8-sig"])
def test_any_name_of_an_encoding(read, name):
    assert read(CLEAN.encode("utf-8-sig"), encoding=name).to_dict("list") == EXPECTED


def test_a_cell_cannot_choose_the_encoding(read):
    assert read("name,page\nJosé,charset=cp1252\n")["name"][0] == "José"


def test_quotes_inside_a_cell_and_an_unusual_separator(read):
    table = read('item,n\n5" nail,1\n "a, b" ,2\n7" bolt,3\n')
    assert table["item"].tolist() == ['5" nail', "a, b", '7" bolt']
    assert read('a§b\n"x§y"§2\n', separator="§").to_dict("list") == {"a": ["x§y"], "b": [2]}


def test_lined_up_columns_with_spaces_and_gaps_in_their_cells(read):
    table = read(
        "town       area  people\n"
        "New York    784    8.30\n"
        "Oslo               0.71\n"
        "San Jose    466\n"
    )
    assert table.fillna(0).to_dict("list") == {
        "town": ["New York", "Oslo", "San Jose"],
        "area": [784, 0, 466],
        "people": [8.3, 0.71, 0],
    }
    with pytest.raises(TableError, match="Line 5 has too few cells"):
        read("a b c\n1 22 3\n444 5 6\n7 8 999\n10 11\n1 2 3\n")


@pytest.mark.parametrize(
    "content",
    [
        pd.DataFrame({"body mass": [1.5, 2.5], "who": ["Ann Lee", "Bo"]}).to_string(),
        '"body mass" "who"\n"0" 1.5 "Ann Lee"\n"1" 2.5 "Bo"\n',
    ],
)
def test_tables_as_pandas_and_r_write_them(read, content):
    expected = {"column 1": [0, 1], "body mass": [1.5, 2.5], "who": ["Ann Lee", "Bo"]}
    assert read(content).to_dict("list") == expected


@pytest.mark.parametrize(
    "content",
    [
        "body mass\n5 kg\n6 kg\n",
        "sale price\n1 200\n1 500\n",
        "full name\nAnn Lee\nBo Chen\n",
        "start time\n2024-01-01 10:00\n2024-01-02 11:00\n",
        "address\n12 Elm Road\n3 Oak Lane\n7 Ash Way\n",
        "room\nRoom 1\nRoom 2\nRoom 3\n",
    ],
)
def test_spaces_in_one_column_do_not_split_it(read, content):
    assert list(read(content)) == content.splitlines()[:1]


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("x\n950\n\n800\n", ["950", "", "800"]),
        ("x\r\n\r\n950\r\n800\r\n\r\n\r\n", ["", "950", "800"]),
        ('x\n950\n""\n800\n', ["950", "", "800"]),
        ("x\n\n950\n\n800\n\n700\n\n", ["950", "800", "700"]),
        ("x\r\r\n950\r\r\n800\r\r\n", ["950", "800"]),
        (workbook(data=[["x"], [950], [None], [800]]), ["950", "", "800"]),
    ],
    ids=range(6),
)
def test_a_blank_line_in_one_column_is_a_gap(save, content, cells):
    assert read_cells(save(content))["x"].tolist() == cells
    assert read_table(save(content))["x"].isna().tolist() == [not cell for cell in cells]


def test_the_legend_of_a_statistical_export_is_skipped(read):
    legend = "\nSpecial value,,\n:,not available,\nAvailable flags:,,\np,provisional,\n"
    assert read(HEAD + BODY * 4 + legend)["weight"].tolist() == [50, 72, 81] * 4


def test_a_question_among_the_answers_is_data(read):
    assert len(read("remark,n\nWhy so late?,\nFine,2\nGood,3\n")) == 3
    assert len(read("q,a\nWho is it?,Me\nWhat is it?,That\n")) == 2


@pytest.mark.parametrize(
    "cover",
    [
        {"Sheet1": [["Title", "Heights"], ["Source", "Us"], ["Year", 2024]]},
        {"Contents": [["Table", "Subject"], [1, "Heights"], [2, "Weights"]]},
        {"Sheet1": [["Heights of pupils"], ["Measured in May"], ["By us"], ["Free"], ["Thanks"]]},
        {"Sheet1": []},
    ],
)
def test_a_cover_sheet_is_passed_over(read, cover):
    data = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]
    assert read(workbook(**cover, data=data)).to_dict("list") == EXPECTED


def test_a_first_sheet_of_text_is_not_a_cover(read):
    answers = [["pet", "home"], *[["cat", "flat"], ["dog", "house"]] * 3]
    assert list(read(workbook(a=answers, b=[["pet", "n"], ["cat", 3]]))) == ["pet", "home"]


def test_times_and_durations_in_a_workbook(read):
    rows = [["at", "took"], [datetime.time(3, 10, 10), datetime.timedelta(hours=26, seconds=1)]]
    assert read(workbook(data=rows)).iloc[0].dt.total_seconds().tolist() == [11410, 93601]


def test_stored_numbers_are_never_in_doubt(read):
    german = read("x;y\n1.200;0,5\n")
    assert read(workbook(data=[["x"], [950], [1.125]]), like=german)["x"].tolist() == [950, 1.125]


def test_formulas_that_were_never_calculated_are_named(read):
    data = workbook(about=[["Read me"]], data=[["a", "b"], [1, "=A2*2"], [2, "=A3*2"]])
    with pytest.raises(TableError, match=r"'b' has formulas that were never calculated.*line 2"):
        read(data)
    assert read(data, columns="a")["a"].tolist() == [1, 2]
    assert len(read(workbook(data=[["a", "b"], [1, 2]], sums=[["=1"], ["=2", "=3"]]))) == 1
    rows = '<row><c r="A1"><f>1+1</f><v>2</v></c><c r="B1" t="str"><f>""</f><v></v></c></row>'
    assert read(with_parts(sheet_of(rows)), header=0).to_numpy().tolist() == [[2]]


def ods(*rows):
    """Each row is how often it comes, and its cells."""

    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}">{text}</table:table-cell>'

    xml = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">{"".join(map(cell, cells))}'
        '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
        for times, cells in rows
    )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{xml}</table:table>')
    return data.getvalue()


def test_an_ods_workbook(read):
    rows = [(1, row) for row in (EXPECTED, *zip(*EXPECTED.values(), strict=True))]
    assert read(ods(*rows, (1_000_000, []))).to_dict("list") == EXPECTED
    with pytest.raises(TableError, match="limit"):
        read(ods((1_000_000, range(60))))


def xls(rows):
    """The smallest workbook that Excel 97 could write: one stream of records, in its container."""

    def record(kind, layout, *values):
        return struct.pack(f"<HH{layout}", kind, struct.calcsize(f"<{layout}"), *values)

    def start(kind):
        return record(0x809, "HH12x", 0x600, kind)

    end, sheet = record(0x0A, ""), start(0x10)
    for r, row in enumerate(rows):
        for c, cell in enumerate(row):
            if isinstance(cell, str):
                text = cell.encode("utf-16-le")
                sheet += record(0x204, f"HHHHB{len(text)}s", r, c, 0, len(cell), 1, text)
            else:
                sheet += record(0x203, "HHHd", r, c, 0, cell)
    stream = start(0x05) + record(0x85, "IHBB4s", 40, 0, 4, 0, b"data") + end + sheet + end

    def entry(name, kind, child, sector, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", name, len(name), kind, 1, -1, -1, child, sector, size)

    head = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10i", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    chain = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    folder = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    sectors = head.ljust(512, b"\xff") + chain.ljust(512, b"\xff") + folder.ljust(512, b"\0")
    return sectors + stream.ljust(4096, b"\0")


def test_an_xls_workbook(read):
    assert read(xls([EXPECTED, *zip(*EXPECTED.values(), strict=True)])).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "# a, b\n# more\nx,y\n1.5,2\n3,4\n",
        "# made by hand, in 2024\nx,y\n1.5,2\n3,4\n",
        "# x y\n1.5e+00 2.0e+00\n3.0e+00 4.0e+00\n",
        "# run 7\n# x y\n1.5 2\n3 4\n",
    ],
)
def test_comments_above_the_names_and_names_in_a_comment(read, content):
    assert read(content).to_dict("list") == {"x": [1.5, 3], "y": [2, 4]}


def test_a_name_may_start_like_a_comment(read):
    assert list(read("# of rooms,y\n1,2\n3,4\n")) == ["# of rooms", "y"]


@pytest.mark.parametrize("cells", ["1,5\n2,25\n3,0\n", "1,5\n2,25\n3\n"])
def test_one_column_with_decimal_commas(read, cells):
    assert read("x\n" + cells).to_dict("list") == {"x": [1.5, 2.25, 3]}


@pytest.mark.parametrize("between", ["\na,b\n", "\nSecond run,\na,b\n", "a,b\n", "Annual\nx,y\n"])
def test_a_second_table_is_not_added_to_the_first(read, between):
    with pytest.raises(TableError, match="second table"):
        read("x,y\n1,12\n2,14\n3,16\n" + between + "100,200\n300,400\n500,600\n")


@pytest.mark.parametrize("between", ["\n", "\nx,y\n", "\nabsent,absent\n", "\nSecond run,\n"])
def test_a_table_with_a_break_is_still_one(read, between):
    table = read("x,y\n1,12\n2,14\n3,16\n" + between + "4,18\n5,20\n6,22\n", gaps=["x", "y"])
    assert table["x"].dropna().tolist() == [1, 2, 3, 4, 5, 6]
