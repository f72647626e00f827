"""Running a lesson's own cells ahead of time, so that it can be read before Python has loaded.

They run on this computer, in a process of their own, with only the packages that a browser has.
"""

import hashlib
import json
import os
import sys
from pathlib import Path
from subprocess import TimeoutExpired, run
from tempfile import TemporaryDirectory

import numpy as np

from ..files import write_whole
from ..teaching.course import PACKAGE, Lesson
from .downloads import cache

SECONDS = 180  # for a whole lesson
ABSENT = ["matplotlib", "pandas", "scipy", "safetensors", "llvmlite"]
# The file is written after each cell, so that a lesson which hangs leaves what it has done.
_SCRIPT = f"""
import json, pathlib, sys
sys.modules.update(dict.fromkeys({ABSENT}))
from tinygrad_edu.playground.code import run
outputs, file = [], pathlib.Path(sys.argv[1])
for name, source in json.load(sys.stdin):
    sent = []
    if run(lambda *output: sent.append(output), source, name)["failed"]:
        sys.exit(sent[-1][1])
    outputs.append(sent)
    file.write_text(json.dumps(outputs))
"""


def write_output(folder: Path, lesson: Lesson) -> None:
    """For each of its own cells, a list of what code.run sent. Only a whole run is cached."""
    numbered = enumerate((cell for cell in lesson.shown() if cell.kind != "markdown"), 1)
    cells = json.dumps([(f"cell {n}", x.source) for n, x in numbered if x.kind == "code"]).encode()
    key = hashlib.sha256(cells + np.__version__.encode())
    for path in sorted(PACKAGE.rglob("*.*")):
        key.update(b"" if path.suffix == ".pyc" else path.read_bytes())
    kept = cache() / f"output-{key.hexdigest()[:16]}.json"
    output, fault = (kept.read_bytes(), "") if kept.exists() else _run(lesson.name, cells)
    write_whole(folder / f"{lesson.name}.output.json", output)
    if fault:
        print(f"{lesson.name} is shown without all of its output. {fault}", file=sys.stderr)
    elif not kept.exists():
        write_whole(kept, output)


def _run(name: str, cells: bytes) -> tuple[bytes, str]:
    print(f"Running {name}, once, to show its output", file=sys.stderr)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with TemporaryDirectory(ignore_cleanup_errors=True) as work:
        (file := Path(work, "output.json")).write_text("[]")
        command = [sys.executable, "-X", "utf8", "-c", _SCRIPT, str(file)]
        try:
            ran = run(command, input=cells, capture_output=True, cwd=work, env=env, timeout=SECONDS)
            fault = f"It failed:\n{ran.stderr.decode(errors='replace')}" if ran.returncode else ""
        except TimeoutExpired:
            fault = f"It was stopped after {SECONDS} seconds."
        # A warning names the package's folder, which is nobody else's business.
        return file.read_bytes().replace(json.dumps(str(PACKAGE))[1:-1].encode(), b""), fault
