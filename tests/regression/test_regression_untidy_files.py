"""Untidy files from end to end: each has y = 2x + 10, and must give that line or name the cause."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import tinygrad_edu as tg


def table(spell, xs=range(1, 9), between=","):
    return f"x{between}y\n" + "".join(f"{spell(x)}{between}{2 * x + 10}\n" for x in xs)


def day(form, start="1969-12-31", step=1):
    return lambda x: (pd.Timestamp(start) + pd.Timedelta(days=x * step)).strftime(form)


def book(*sheets):
    workbook = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = workbook.create_sheet() if number else workbook.active
        for row in rows:
            sheet.append(row)
    return workbook


def save(content):
    if not isinstance(content, str):
        content.save("t.xlsx")
        return "t.xlsx"
    Path("t.csv").write_text(content, encoding="utf-8")
    return "t.csv"


PLAIN = table(str)
CELLS = [("x", "y"), *((x, 2 * x + 10) for x in range(1, 9))]
NAMED = "name,x,y\n" + "".join(f"r{x},{x},{2 * x + 10}\n" for x in range(1, 9))
# Each file, and the slope in its own units.
FILES = {
    "codes": (PLAIN + "-999,11\n-999,40\n", 2),
    "subtotals": (NAMED.replace("r4", "Subtotal,6,42\nr4").replace("r7", "Subtotal,15,60\nr7"), 2),
    "total first": (NAMED.replace("r1", "Total,36,152\nr1"), 2),
    "total UK": (NAMED + "Total UK,36,152\n", 2),
    "kms": (table(lambda x: f'"{x},000 kms"'), 0.002),
    "months": (table(lambda x: f"{x} months"), 2),
    "percent": (table(lambda x: f"{x}%"), 2),
    "two-digit years": (table(day("%d/%m/%y", "1944-01-20", 2000)), 0.001),
    "packed dates": (table(day("%Y%m%dT000000")), 2),
    "time zones": (table(day("%Y/%m/%d 12:02:11 PM GMT+8")), 2),
    "durations": (table(lambda x: f"{x}:10:10"), 48),
    "flags": (table(lambda x: f"{x}.0 p" if x % 3 else x) + ":,12\n", 2),
    "survey": (PLAIN.replace("y\n", "y\nHow old are you?,How tall are you?\n"), 2),
    "spaces": (table(lambda x: f"{x:4}", between="   "), 2),
    "byte order mark": ("\ufeff" + PLAIN, 2),
    "cover": (book([["Prices, 2024"], ["Source", "the office"], ["Unit", "euro"]], CELLS), 2),
    "duration cells": (book([CELLS[0], *((pd.Timedelta(hours=x), y) for x, y in CELLS[1:])]), 48),
}


@pytest.mark.parametrize("name", FILES)
def test_the_line_is_found_and_predicted(command, name):
    content, slope = FILES[name]
    file = save(content)
    found = command("fit", file, "--target", "y", "--json", "--save", "m").json()
    assert (found["rows_used"], found["coefficients"]) == (8, {"x": pytest.approx(slope)})
    lines = command("predict", "m", file).out.splitlines()[1:]
    lines = [line for line in lines if "total" not in line.lower()][:8]  # it predicts every row
    assert [float(line.rpartition(",")[2]) for line in lines] == pytest.approx(range(12, 28, 2))
    rows = tg.read_table(file)
    model = tg.LinearRegression(missing="drop").fit(rows[["x"]], rows["y"])
    assert model.predict(rows)[:8] == pytest.approx(range(12, 28, 2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x\ty\n950\t1\n1.100\t2\n800\t3\n1.500\t4\n", "--decimal"),
        (NAMED + "Mean,4.5,19\nSD,2.45,4.9\n", "--skip-lines 10,11"),
        (book([("x", "y"), *((x, f"=2*A{x + 1}") for x in range(1, 9))]), "never calculated"),
    ],
)
def test_the_cause_is_named(command, content, cause):
    outcome = command("fit", save(content), "--target", "y")
    assert (outcome.code, cause in outcome.err) == (1, True)


def test_north_america_is_a_level_in_fit_and_in_predict(command):
    file = save("region,y\n" + "EU,1\nNA,2\nAS,4\n" * 3)
    assert command("fit", file, "--target", "y", "--json", "--save", "m").json()["rows_used"] == 9
    predicted = command("predict", "m", save("region\nNA\n")).out.rpartition(",")[2]
    assert float(predicted) == pytest.approx(2)


def test_a_target_of_times_is_not_classified(command):
    file = save("x,y\n" + "".join(f"{x},{x}:10:10\n" for x in range(1, 9)))
    found = command("fit", file, "--target", "y", "--json").json()
    assert found["coefficients"] == {"x": pytest.approx(1 / 24)}
