"""Making sheets. The keys are checked against derivatives that were found by hand."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from tinygrad_edu.teaching.worksheets.choosing import choose
from tinygrad_edu.teaching.worksheets.problem import Student
from tinygrad_edu.teaching.worksheets.roster import read_roster
from tinygrad_edu.teaching.worksheets.setting import set_problem


def chosen(text, *ranges, copies=30, seed=1):
    return choose(*set_problem(text, ranges), copies, seed)[0]


def test_the_key_is_right_and_the_sheets_hold_no_answer(command, rows_of):
    command("worksheet", "(w*x - y)^2", "w=13..19", "x=7", "y=1..9", "--copies", 4, "-o", "week1")
    key = rows_of("week1/key.csv")
    assert list(key[0]) == ["copy", "w", "x", "y", "dL/dw", "dL/dx", "dL/dy"]
    solutions = Path("week1/solutions.html").read_text("utf-8")
    for number, row in enumerate(key, 1):
        copy, w, x, y, *gradients = map(int, row.values())
        error = w * x - y
        assert (copy, x, gradients) == (number, 7, [2 * error * x, 2 * error * w, -2 * error])
        assert f"= {2 * error} × 7 = <b>{2 * error * x}</b>" in solutions
        sheet = Path(f"week1/sheets/{copy}.html").read_text("utf-8")
        body = re.sub(r'(?s)<(style|script).*?</\1>| (d|points|x|y|textLength)="[^"]*"', "", sheet)
        assert str(w) in (numbers := re.findall(r"(?<![\w.#])\d+(?![\w.])", body))
        assert not {*map(str, [w * x, error, error**2, *map(abs, gradients)])} & {*numbers}


def test_a_nets_key(command, rows_of):
    command("worksheet", "2-2-1", "x=[1,2]", "--copies", 3, "-o", "net")
    for row in rows_of("net/key.csv"):
        names = ["x", "y", "W1", "b1", "W2", "b2", "dL/dW1", "dL/dW2"]
        found = ([float(x) for k, x in row.items() if k.split("[")[0] == n] for n in names)
        x, y, w1, b1, w2, b2, dw1, dw2 = map(np.array, found)
        z = x @ w1.reshape(2, 2) + b1
        g = 2 * (np.maximum(z, 0) @ w2 + b2 - y)
        assert x.tolist() == [1, 2]
        assert dw2.tolist() == (g * np.maximum(z, 0)).tolist()
        assert dw1.tolist() == np.outer(x, g * w2 * (z > 0)).ravel().tolist()
        assert z.all() and dw1.any() and "dL/dx[0]" not in row


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        ("(relu(w*x + b) - y)^2", lambda w, x, b, y: w * x + b > 0 and w * x + b != y),
        ("max(a, b) * c", lambda a, b, c: a != b),
        ("abs(a - b) + a * c", lambda a, b, c: a != b and np.sign(a - b) != -c),
        ("(a > b) * c * a", lambda a, b, c: a > b),
        ("log(a + b) / (c - 1)", lambda a, b, c: a + b > 0 and a + b != 1 and c != 1),
        ("sigmoid(w*x + b)", lambda w, x, b: abs(w * x + b) < 4),
        ("tanh(a * b + c)", lambda a, b, c: abs(a * b + c) < 3),
    ],
)
def test_no_copy_is_degenerate_or_like_another(text, is_sound):
    copies = chosen(text, copies=20)
    assert len({tuple(values.values()) for values in copies}) == 20
    assert all(is_sound(**values) for values in copies)
    assert {x for values in copies for x in values.values()} <= {-3, -2, -1, 1, 2, 3}


def test_ranges():
    assert {x["y"] for x in chosen("log_loss(sigmoid(w*x), y)", "y=0..1", copies=9)} == {0, 1}
    assert chosen("a * b") == chosen("a * b") != chosen("a * b", seed=2)
    assert {x["p"] for x in chosen("-log(p)", "p=0.1..0.4", copies=4)} == {0.1, 0.2, 0.3, 0.4}
    assert {x["w"] for x in chosen("w * x", "w=1..3", "x=2", copies=5)} == {1, 1.5, 2, 2.5, 3}
    assert {x["y"] for x in chosen("(w - y)^2", "y=0..1", copies=14)} == {0, 1}
    assert all(len({*x["v"]}) == 2 for x in chosen("max(v) * w", "v=[1..3, 1..3]", copies=20))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["w*x", "w=1..2", "x=2"], "only 2 good sheets"),
        (["relu(w)", "w=-3..-1"], "Every gradient is 0"),
        (["max(w, w)"], "always a tie"),
        (["log(w)", "w=-3..-1"], "not finite"),
        (["w*x", "q=2"], "worksheet: The expression has no q"),
        (["w*x", "x=[1,2]"], "Put it inside sum"),
        (["w*x", "w=3..1"], "lower end first"),
        (["w*x", "w=1..1e9"], "too wide"),
        (["w*L"], "cannot be called 'L'"),
        (["w*x", "--copies", 0], "from 1 to 2,000"),
        (["w*x", "--copies", 10**9], "from 1 to 2,000"),
        (["9-9-1"], "room for 3 layers"),
        (["2-2-1", "w=1"], "has no w"),
        (["*".join("abcdfghijklmn"), "--copies", 1], "room for 32"),
        (["w*x", "--roster", "none.csv"], "no file none.csv"),
    ],
)
def test_what_cannot_be_set_leaves_nothing_behind(command, arguments, message):
    assert message in command("worksheet", *arguments, "-o", "week1", fails=True)
    assert not Path("week1").exists()


def test_a_key_is_never_overwritten(command):
    command("worksheet", "a*b", "--copies", 1, "-o", "week1")
    key = Path("week1/key.csv").read_bytes()
    assert "never overwritten" in command("worksheet", "a+b*c", "-o", "week1", fails=True)
    assert Path("week1/key.csv").read_bytes() == key


def test_names_stay_text(command, rows_of):
    Path("class.txt").write_text("=1+1\n../../Zoë\n<script>x</script>\nNA\n007\n", "utf-8")
    command("worksheet", "a*b", "--roster", "class.txt", "--copies", 6, "-o", "week1")
    names = ["'=1+1", "../../Zoë", "<script>x</script>", "NA", "007", ""]
    assert [row["name"] for row in rows_of("week1/key.csv")] == names
    files = sorted(path.stem for path in Path("week1/sheets").iterdir())
    assert files == ["1-1-1", "2-zoë", "3-script-x-script", "4-na", "5-007", "6"]
    for page in ("print", "solutions", "sheets/3-script-x-script"):
        assert "&lt;script&gt;x" in Path(f"week1/{page}.html").read_text("utf-8")
    assert "Zoë" not in Path("week1/sheets/4-na.html").read_text("utf-8")


NAMES = ["Ann Lee", "Bo Nø", "María José de la Cruz García"]


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee\nBo Nø\nMaría José de la Cruz García",
        "Name\r\n Ann  Lee \r\nBo Nø\r\n\r\nMaría José de la Cruz García\r\n\r\n",
        "Group;Student name\n1;Ann Lee\n1;Bo Nø\n2;María José de la Cruz García\n",
        "Surname,First name\nLee,Ann\nNø,Bo\nde la Cruz García,María José\n",
        "Class 2B\n\nName,Room\nAnn Lee,a\nBo Nø,b\nMaría José de la Cruz García,\n",
    ],
)
def test_rosters(tmp_path, text):
    (path := tmp_path / "class.csv").write_bytes(text.encode())
    assert read_roster(path, None)[0] == [Student(name) for name in NAMES]


def test_a_roster_never_loses_a_row(tmp_path):
    path = tmp_path / "class.csv"
    path.write_text("name,id\nAl Wu,1\nBo Li,2\nMaria de los Angeles de la Cruz,\n")
    assert len(read_roster(path, None)[0]) == 3
    for last in ("\nCy de la Cruz,", "Total,7"):
        path.write_text(f"name,id\nAl Wu,1\nBo Li,2\n{last}\n")
        line = 4 + last.count("\n")
        with pytest.raises(ValueError, match=f"keep_lines='{line}'"):
            read_roster(path, None)
        assert len(read_roster(path, None, keep_lines=line)[0]) == 3
        assert len(read_roster(path, None, skip_lines=line)[0]) == 2


def test_unclear_rosters(tmp_path):
    path = tmp_path / "class.csv"
    path.write_text("name,id\nAnn Lee,007\nAnn Lee,008\n")
    assert read_roster(path, None)[0] == [("Ann Lee", "007"), ("Ann Lee", "008")]
    path.write_text("Student ID\n007\n008\n")
    assert read_roster(path, None)[0] == [("007", "007"), ("008", "008")]
    path.write_text("name\nAnn Lee\nBo\nAnn Lee\n")
    with pytest.raises(ValueError, match="'Ann Lee' is on lines 2 and 4"):
        read_roster(path, None)
    path.write_text("who,room\nAnn Lee,1\nBo,2\n")
    with pytest.raises(ValueError, match="--names COLUMN"):
        read_roster(path, None)
    assert read_roster(path, "who")[0] == [Student("Ann Lee"), Student("Bo")]


def test_copies_differ_in_more_than_one_variable():
    copies = [list(x.values()) for x in chosen("(w*x + b - y)^2")]
    assert min(np.not_equal(a, b).sum() for a, b in combinations(copies, 2)) == 2
