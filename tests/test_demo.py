import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from tinygrad_edu import data
from tinygrad_edu.cli import main


def test_the_demo_prints_the_known_answers_and_draws_with_no_graphviz_on_the_path(tmp_path):
    command = [sys.executable, "-m", "tinygrad_edu", "demo", "--out", tmp_path / "new" / "out"]
    done = subprocess.run(command, env={"PATH": ""}, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    printed = " ".join(done.stdout.split())
    for expected in [
        "m = 11.054217552953, c = 1.939642955172",
        "predicts 68.2649",
        "m = 17.0113636, c = -31.2488636",
        "predicts 70.82",
        "has not converged",
        *("bias 2.0438", "2nd -1.0181", "3rd -1.7778", "crew -0.8577"),
        *("male -2.4201", "child 1.0615"),
    ]:
        assert expected in printed
    for name, label in [("height", "height"), ("titanic", "survived"), ("titanic-neuron", "2.04")]:
        picture = ElementTree.parse(tmp_path / "new" / "out" / f"{name}.svg")
        assert label in "".join(picture.getroot().itertext())
    page = tmp_path / "new" / "out" / "explorer.html"
    assert page.as_uri() in printed
    assert "∂L/∂m" in page.read_text("utf-8")


def test_the_titanic_table_has_the_published_totals():
    people, survived = data.titanic()
    assert (len(people), survived.sum()) == (2201, 711)
    np.testing.assert_array_equal(people.sum(axis=0), [285, 706, 885, 1731, 109])


def test_out_must_be_a_folder(tmp_path, capsys):
    (tmp_path / "taken").write_text("mine")
    assert main(["demo", "--out", str(tmp_path / "taken")]) == 1
    assert "is a file" in capsys.readouterr().err


def test_no_command_prints_the_usage(capsys):
    with pytest.raises(SystemExit):
        main([])
    assert "demo" in capsys.readouterr().err
