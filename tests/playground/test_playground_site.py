"""Building and serving."""

import os
import re
import shutil
import socket
import sys
import threading
import zipfile
from pathlib import Path
from urllib.request import urlopen

import pytest
from a_class import SOURCE

from tinygrad_edu.cli import main
from tinygrad_edu.playground import site as building
from tinygrad_edu.teaching.course import Lesson


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A computer with an empty cache, and an empty PATH."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def left_in(folder):
    return {path.name for path in folder.rglob("*")} - {"bin", "npm", "cache", "tinygrad_edu"}


@pytest.mark.parametrize("flags", [["--out", "site"], ["--port", "0"]])
def test_without_npm_it_says_what_to_install(bare, flags, capsys, monkeypatch):
    monkeypatch.chdir(bare)
    assert main(["playground", *flags]) == 1
    assert "Install Node.js" in capsys.readouterr().err
    assert left_in(bare) == set()


@pytest.mark.skipif(os.name == "nt", reason="its stand-in for npm is a shell script")
def test_without_a_network_it_says_so_and_leaves_nothing(bare, capsys):
    npm = bare / "bin" / "npm"
    npm.write_text("#!/bin/sh\necho 'npm error code ENOTFOUND' >&2\nexit 1\n")
    npm.chmod(0o755)
    assert main(["playground", "--out", str(bare / "site")]) == 1
    said = capsys.readouterr().err
    assert "Check the network" in said and "ENOTFOUND" in said
    assert left_in(bare) == set()


def test_a_folder_of_other_things_is_left_alone(bare, capsys):
    (page := bare / "index.html").write_text("my home page")
    for place in (bare, page):
        assert main(["playground", "--out", str(place)]) == 1
        assert "Give a new folder" in capsys.readouterr().err
    assert page.read_text() == "my home page"


@pytest.fixture
def fetched(site, bare):
    (vendor,) = site.glob("vendor-*")
    shutil.copytree(vendor, bare / "cache" / "tinygrad_edu" / vendor.name)


def test_no_solution_or_hidden_check_is_anywhere_in_the_site_or_the_notebooks(bare, fetched):
    (bare / "lessons").mkdir()
    marked = re.sub(r"(?m)^# %% (Solution|Hidden) .*", r"\g<0>\nWITHHELD = 1", SOURCE)
    (bare / "lessons" / "week1.py").write_text(marked)
    for command in (["playground", "--out", bare / "out/site"], ["course", bare / "out/books"]):
        assert main([*map(str, command), "--lessons", str(bare / "lessons")]) == 0
    contents = []
    for path in filter(Path.is_file, (bare / "out").rglob("*")):
        contents.append(path.read_bytes())
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                contents += map(archive.read, archive.namelist())
    for secret in ("WITHHELD = 1", "return 3 * x**2 + 1", "lowest = 4", "hold for any x."):
        assert secret in marked and not any(secret.encode() in x for x in contents), secret
    assert sum(b"Take each term in turn." in x for x in contents) == 2
    assert "01_chain_rule" not in (bare / "out/site/index.html").read_text("utf-8")


def test_a_site_is_brought_up_to_date_with_no_second_download(bare, fetched):
    out = bare / "site"
    (out / ".git").mkdir(parents=True)
    for name in ("week1", "withdrawn"):
        (bare / f"{name}.py").write_text(SOURCE)
    command = ["playground", "--out", str(out), "--lessons", str(bare)]
    assert main(command) == 0
    (bare / "withdrawn.py").unlink()
    (out / "index.html").write_text("old")
    (out / "CNAME").write_text("mine")
    assert main(command) == 0
    page = (out / "index.html").read_text("utf-8")
    assert "#lesson=week1" in page and "withdrawn" not in page
    assert sorted(os.listdir(out / "course")) == ["week1.json", "week1.output.json"]
    assert (out / "CNAME").read_text() == "mine" and (out / ".git").is_dir()


def test_the_site_names_no_folder_of_this_computer_and_has_no_solutions(site):
    page = "".join(x.read_text("utf-8") for x in [site / "index.html", *site.glob("course/*")])
    assert not any(str(folder) in page for folder in (site, building.PACKAGE, sys.prefix + "/lib"))
    with zipfile.ZipFile(site / "tinygrad_edu.zip") as archive:
        assert [name for name in archive.namelist() if "/solutions/" in name] == []


def test_what_the_page_loads_at_the_start_is_compiled_already(site):
    (vendor,) = site.glob("vendor-*")
    with zipfile.ZipFile(vendor / "python_stdlib.zip") as archive:
        assert {"typing.pyc", "dataclasses.pyc"} <= set(archive.namelist())
    with zipfile.ZipFile(vendor / "packages.zip") as archive:
        assert "numpy/__pycache__/__init__.cpython-314.pyc" in archive.namelist()


def test_it_serves_this_computer_only_and_says_when_the_port_is_taken(tmp_path, capsys):
    with building.server_for(tmp_path, 0) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert main(["playground", "--port", str(server.server_port)]) == 1
    assert "Choose another --port" in capsys.readouterr().err


def test_the_page_holds_no_lesson_and_the_credits_hold_each_licence(site):
    assert "Follow every path" not in (site / "index.html").read_text("utf-8")
    credits = (site / "credits.html").read_text("utf-8")
    for words in [
        "Mozilla Public License Version 2.0",
        "PYTHON SOFTWARE FOUNDATION LICENSE",
        "Eclipse Public License",
        "Michael Daines",
        "Marijn Haverbeke",
        "Khan Academy",
        "NumPy Developers",
        "Sebastian Bank",
        "tqdm",
        "CC BY 4.0",
    ]:
        assert words in credits
    ours = (building.STATIC / "licence-tinygrad_edu.txt").read_text("utf-8")
    assert ours == (Path(__file__).parents[2] / "LICENSE").read_text("utf-8")


def test_a_lesson_is_run_when_it_is_first_asked_for_and_a_reload_is_no_error(bare, capfd):
    (bare / "course").mkdir()
    (bare / "cache" / "tinygrad_edu").mkdir(parents=True)
    (bare / "large").write_bytes(bytes(30_000_000))
    lesson = Lesson("week 1", f"{SOURCE}\n# %%\n6 * 7")
    with building.server_for(bare, 0, [lesson]) as server:
        server.daemon_threads = False  # so that closing it waits for each request
        threading.Thread(target=server.serve_forever).start()
        try:
            with socket.create_connection(server.server_address) as reader:
                reader.sendall(b"GET /large HTTP/1.0\r\n\r\n")
                reader.recv(10)
            with urlopen(f"http://127.0.0.1:{server.server_port}/course/week%201.output.json") as x:
                assert b'"42"' in x.read()
        finally:
            server.shutdown()
    assert capfd.readouterr().err == "Running week 1, once, to show its output\n"
