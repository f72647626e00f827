"""What the site needs from others, at pinned versions. The user's own npm and pip fetch it."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from ..files import whole_folder

NPM = ("pyodide@314.0.8", "@viz-js/viz@3.31.0", "codemirror@5.65.21", "katex@0.19.6")
WHEELS = ("numpy==2.6.0", "graphviz==0.21", "tqdm==4.70.2")
PYODIDES_PYTHON = ("--python-version", "3.14", "--platform", "pyemscripten_2026_0_wasm32")
# Many hosts do not know that .mjs is JavaScript, and a browser then refuses to run it.
FILES = {
    "pyodide/pyodide.mjs": "pyodide.js",
    "pyodide/pyodide.asm.mjs": "pyodide.asm.js",
    "pyodide/pyodide.asm.wasm": "pyodide.asm.wasm",
    "pyodide/pyodide-lock.json": "pyodide-lock.json",
    "pyodide/python_stdlib.zip": "python_stdlib.zip",
    "@viz-js/viz/dist/viz.js": "viz.js",
    "codemirror/lib/codemirror.js": "codemirror.js",
    "codemirror/lib/codemirror.css": "codemirror.css",
    "codemirror/mode/python/python.js": "codemirror-python.js",
    "codemirror/addon/runmode/runmode.js": "codemirror-runmode.js",
    "codemirror/LICENSE": "licence-CodeMirror.txt",
    "katex/dist/katex.min.js": "katex.js",
    "katex/dist/katex.min.css": "katex.css",
    "katex/LICENSE": "licence-KaTeX.txt",
}
_PRECOMPILE = """
import { loadPyodide } from "pyodide";
const python = await loadPyodide();
for (const [i, place] of ["/site", "/ours/tinygrad_edu"].entries()) {
  python.FS.mkdirTree(place);
  python.FS.mount(python.FS.filesystems.NODEFS, { root: process.argv[i + 1] }, place);
}
python.runPython(`
import shutil, site, sys
shutil.unpack_archive("/site/packages.zip", site.getsitepackages()[0])
sys.path.append("/ours")
sys.dont_write_bytecode = True
from tinygrad_edu.playground.precompile import add_bytecode
add_bytecode("/site")`);
"""


def cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "tinygrad_edu").absolute()


def downloads() -> Path:
    """Their folder, which is made on first use. Its name changes whenever its content would."""
    version = hashlib.sha256(repr((NPM, WHEELS, FILES, _PRECOMPILE)).encode()).hexdigest()[:8]
    folder = cache() / f"vendor-{version}"
    if not folder.is_dir():
        print(f"Fetching Python for the browser, once, into {folder}", file=sys.stderr)
        with whole_folder(folder) as draft, TemporaryDirectory() as work:
            _from_npm(Path(work), draft)
            download_wheels(["--no-deps", *WHEELS], Path(work))
            _merge(Path(work).glob("*.whl"), draft / "packages.zip")
            ours = Path(__file__).parents[1]
            node = ["node", "--input-type=module", "--eval", _PRECOMPILE, str(draft), str(ours)]
            _run(node, "Node could not run Pyodide. Install a newer Node.js", work)
    return folder


def download_wheels(wanted: Iterable[str], folder: Path) -> None:
    options = ["--only-binary", ":all:", *PYODIDES_PYTHON, "--dest", str(folder)]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", *options, *wanted]
    _run(pip, "pip could not fetch NumPy for the browser. Check the network and pip's settings")


def _from_npm(work: Path, folder: Path) -> None:
    if not (npm := shutil.which("npm")):
        raise OSError(
            "The playground is built with npm, and there is no npm on the PATH. Install Node.js, "
            "which includes it, and run this again. Those who only use the page need no npm."
        )
    install = [npm, "install", "--prefix", str(work), "--ignore-scripts", "--no-audit", *NPM]
    _run(install, "npm could not fetch Pyodide. Check the network and npm's settings")
    for source, name in FILES.items():
        shutil.copyfile(work / "node_modules" / source, folder / name)
    fonts = work / "node_modules/katex/dist/fonts"
    shutil.copytree(fonts, folder / "fonts", ignore=shutil.ignore_patterns("*.ttf", "*.woff"))


def _merge(wheels: Iterable[Path], path: Path) -> None:
    """One file, less the packages' own tests and type stubs."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as merged:
        for wheel in map(zipfile.ZipFile, sorted(wheels)):
            with wheel:
                for name in wheel.namelist():
                    if "/tests/" not in name and not name.endswith((".pyi", ".h", ".a")):
                        merged.writestr(name, wheel.read(name))


def _run(command: list[str], if_it_fails: str, folder: str | None = None) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise OSError(
            f"{if_it_fails}, and run this again. Nothing was built. It said:\n"
            f"{result.stderr.strip()[-1000:]}"
        )
