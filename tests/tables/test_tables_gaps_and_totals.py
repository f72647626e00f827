"""Codes for gaps and rows of totals, and the honest data that resembles them."""

import numpy as np
import pytest

from tinygrad_edu.tables import OpenQuestions, changes_of

UP_TO_30 = list(range(1, 31))


def column(values):
    return "id,x\n" + "".join(f"r{row},{value}\n" for row, value in enumerate(values))


def asked(read, content):
    with pytest.raises(OpenQuestions) as questions:
        read(content)
    return questions.value


@pytest.mark.parametrize("code", [-999, -9999, -999.25, "-999.0"])
def test_an_evident_code_is_a_gap_and_is_counted(read, code):
    content = column(code if x % 6 == 0 else x for x in UP_TO_30)
    table = read(content)
    assert table["x"].dropna().tolist() == [x for x in UP_TO_30 if x % 6]
    [change] = changes_of(table, ["x"])
    assert "in 5 rows: -999" in change["text"]
    assert "999" not in change["private"]
    assert changes_of(table, ["id"]) == []
    assert read(content, keep="x")["x"].min() == read(content, as_is=True)["x"].min() == float(code)


@pytest.mark.parametrize(
    ("values", "codes"), [(UP_TO_30, [-999]), ([-12.5, -3, 0, 14, 25.5], [-999, -9999])]
)
def test_relatives_of_a_code(read, values, codes):
    assert read(column(values + codes))["x"].dropna().tolist() == values


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        *((UP_TO_30, [code] * 2) for code in (-99, -99.9, -200, -9, 999, 9999, 65535)),
        *((UP_TO_30, [code]) for code in (-32768, -2147483648, -3.4028235e38, 9.96921e36, 1e20)),
        (UP_TO_30, [9999, 9998, 9998, 9997, 9997]),
        (UP_TO_30, [-888, -888, -99, 9999]),
        ([1, 2, 3, 4, 5] * 4, [99, 99]),
        ([0, 1] * 9, [-99]),
        ([-20, 400, 2500, 9000], [-999, -999]),
        ([90, 91, 95, 150, 240], [-100, -100]),  # lost stakes
        ([19, 29, 49], [999, 999]),  # prices
    ],
)
def test_any_other_code_is_asked_about(read, values, codes):
    content = column(values + codes)
    assert {doubt.code for doubt in asked(read, content).doubts} == set(codes)
    assert read(content, gaps="x")["x"].dropna().tolist() == values
    assert read(content, keep="x")["x"].tolist() == values + codes


@pytest.mark.parametrize(
    "values",
    [
        [-999, -850, -1200, -400, 30, -999],
        [-999, -999, -640, 20, 500],
        [0] * 20 + UP_TO_30,
        [-1] * 9 + UP_TO_30,
        [-200, *UP_TO_30],
        [350, 720, 999, 999, 120],
        [*range(18, 91), 99, 99],  # ages
        [-9, -9, -4, 0, 3, 12],
        [-9, 0, 3, 12],
        [-99, -30, 12, 80],
        [-999, -999, -999],
        [64, 512, 4096, 32768, 32768],
        [80, 443, 50_000, 65535, 65535],
        [*range(18, 100), 88, 98, 99],
        [5, 7, 10, 88, 99],
    ],
)
def test_what_only_resembles_a_code_is_data(read, values):
    table = read(column(values))
    assert table["x"].tolist() == values
    assert table.attrs["notes"] == []


def test_a_code_is_answered_column_by_column(read):
    content = "\n".join(["a,b", *(f"{x},{x + 1}" for x in UP_TO_30), "-200,-200", "-200,-200"])
    assert str(asked(read, content)).count("far from") == 1
    assert read(content, gaps="a", keep="b").min().tolist() == [1, -200]


def test_the_option_overrides(read):
    content = column([*UP_TO_30, -999, -1, -1])
    assert read(content, missing_codes="none")["x"].min() == -999
    assert read(content, missing_codes=[])["x"].min() == -999
    assert read(content, missing_codes=-1)["x"].dropna().tolist() == [*UP_TO_30, -999]
    assert read(content, missing_codes="-1, -999")["x"].dropna().tolist() == UP_TO_30
    assert read(column([1, "refused", 2]), missing_codes="refused")["x"].isna().sum() == 1


@pytest.mark.parametrize("others", [("EU", "AS"), ("EMEA", "APAC"), ("DE", "")])
def test_na_among_abbreviations_is_a_level(read, others):
    table = read(column([*others, "NA"] * 3))
    assert (table["x"] == "NA").sum() == 3
    assert "missing_codes='NA'" in table.attrs["notes"][0]
    assert "NA" not in set(read(column([*others, "NA"]), missing_codes="NA")["x"])


@pytest.mark.parametrize(
    "content",
    [
        column(["male", "female", "NA"]),
        column(["M", "F", "NA"]),
        column(["YES", "NO", "NA"]),
        column(["LOW", "HIGH", "NA"]),
        "x,y\nCA,1\nNY,NA\nNA,3\n",
    ],
)
def test_na_elsewhere_is_a_gap(read, content):
    assert read(content)["x"].isna().tolist() == [False, False, True]


def rows(*xs):
    return "".join(f"r{x},{x},{2 * x + 10}\n" for x in xs)


def total(label, *xs):
    return f"{label},{sum(xs)},{sum(2 * x + 10 for x in xs)}\n"


A, B, C = (1, 2, 3), (4, 5, 6), (7, 8)


@pytest.mark.parametrize(
    "body",
    [
        rows(*A) + total("Subtotal", *A) + rows(*B) + total("Subtotal", *B) + rows(*C),
        total("Total", *A, *B, *C) + rows(*A, *B, *C),
        rows(*A, *B, *C) + total("Total UK", *A, *B, *C),
        rows(*A, *B) + total("North total", *A, *B) + rows(*C) + total("South total", *C),
        total("Total UK", *A) + rows(*A) + total("Total France", *B, *C) + rows(*B, *C),
        rows(*A) + total("Sub-total", *A) + rows(*B) + total("Sub-total", *B)
        + total("Total north", *A, *B) + rows(*C) + total("Sub-total", *C)
        + total("Grand Total", *A, *B, *C),
        rows(*A, *B, 7) + total("Subtotal", *A, *B, 7) + rows(8) + total("Subtotal", 8),
        rows(*A) + total("Suma", *A) + rows(*B, *C) + total("Gesamtergebnis", *B, *C),
    ],
)  # fmt: skip
def test_totals_are_skipped_wherever_they_are(read, body):
    table = read("name,x,y\n" + body)
    assert table["x"].tolist() == [*A, *B, *C]
    assert "of totals" in table.attrs["notes"][0]
    assert len(read("name,x,y\n" + body, as_is=True)) == body.count("\n")


def test_a_label_among_numbers_and_a_total_for_each_year(read):
    table = read("n,x\n1,10\n2,20\nSubtotal,30\n3,5\n4,6\nSubtotal,11\n5,7\n")
    assert table.to_dict("list") == {"n": [1, 2, 3, 4, 5], "x": [10, 20, 5, 6, 7]}
    table = read("year,sex,n\n2020,f,3\n2020,m,4\n2020,Total,7\n2021,f,5\n2021,m,1\n2021,Total,6\n")
    assert table["n"].tolist() == [3, 4, 5, 1]


@pytest.mark.parametrize("place", range(5))
def test_a_firm_called_total_stays(read, place):
    firms = ["Shell,380,90", "BP,240,67", "Eni,130,32", "Exxon,410,62"]
    firms.insert(place, "Total,260,101")
    content = "\n".join(["firm,sales,staff", *firms])
    assert f"keep_lines='{place + 2}'" in str(asked(read, content))
    assert read(content, keep_lines=place + 2)["firm"][place] == "Total"


def test_a_firm_called_total_is_counted_in_the_total(read):
    table = read("firm,sales\nShell,380\nTotal SA,260\nBP,240\nEni,130\nSum,1010\n", keep_lines=3)
    assert table["sales"].tolist() == [380, 260, 240, 130]


@pytest.mark.parametrize("level", ["Total loss", "Average", "All", "total", ""])
@pytest.mark.parametrize("counts", [range(5), [0, 1], [0, 1, 1, 1, 1, 1]])
def test_a_level_is_not_dropped_where_it_adds_up_by_chance(read, level, counts):
    random = np.random.default_rng(0)
    cells = zip(random.choice([level, "a", "b"], 600), random.choice(counts, 600), strict=True)
    assert len(read("kind,n\n" + "".join(f"{kind},{n}\n" for kind, n in cells))) == 600


EIGHT = rows(*A, *B, *C)


@pytest.mark.parametrize(
    "body",
    [
        EIGHT + "Mean,4.5,19\nSD,2.45,4.9\nMin,1,12\nMax,8,26\n",
        EIGHT + "Total,36,152\nAverage,4.5,19\nMedian,4.5,19\nCount,8,8\n",
        EIGHT + "\nn,8,8\nSt. dev.,2.4,4.9\nSEM,0.87,1.73\n",
        EIGHT + "Total,37,155\n",  # a little out of date
        EIGHT + "Total,36,19\n",  # a sum beside a mean
        EIGHT + total("", *A, *B, *C),
        total("All regions", *A, *B, *C) + EIGHT,
        rows(*A) + total("", *A) + rows(*B, *C) + total("", *B, *C),
        rows(*A) + total("All", *A) + rows(*B, *C) + total("All", *B, *C),
        total("World", *A, *B, *C) + EIGHT,
        EIGHT + total("Итого", *A, *B, *C),
    ],
)
def test_statistics_and_other_likely_totals_are_asked_about(read, body):
    content = "name,x,y\n" + body
    [doubt] = asked(read, content).doubts
    lines = doubt.answers["If so"].split("'")[1]
    assert read(content, skip_lines=lines)["x"].tolist() == [*A, *B, *C]
    assert len(read(content, keep_lines=lines)) == 8 + len(lines.split(","))


@pytest.mark.parametrize(
    "body",
    [
        EIGHT + "Min,5,20\nMax,8,26\n",  # two people
        "".join(f"r{n},{2**n},{3 * 2**n}\n" for n in range(20)),
        "Texas,36,20\n" + EIGHT,  # one column adds up by chance
    ],
)
def test_rows_that_only_resemble_those_stay(read, body):
    assert len(read("name,x,y\n" + body)) == body.count("\n")


def test_the_names_of_statistics_may_be_in_a_later_column(read):
    content = "g,n,a,b\nu,p,2,3\nv,q,5,6\nu,r,8,9\n,Mean,5,6\n,SD,3,3\n"
    assert "skip_lines='5,6'" in str(asked(read, content))


def test_a_total_that_counts_cells_that_are_withheld(read):
    assert "skip_lines='5'" in str(asked(read, "n,x,y\na,1,12\nb,:,14\nc,3,16\nTotal,6,42\n"))
