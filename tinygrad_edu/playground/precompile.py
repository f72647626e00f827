"""Halving the time that the page takes to start, most of which goes on compiling Python.

Only Pyodide's own Python can write bytecode for it, so downloads.py runs this there, under Node.
"""

import marshal
import site
import sys
from importlib import import_module
from importlib.util import MAGIC_NUMBER, cache_from_source
from zipfile import ZIP_DEFLATED, ZipFile

HEADER = MAGIC_NUMBER + bytes([1] + [0] * 11)  # which says not to compare it with its source


def add_bytecode(folder: str) -> None:
    """To the archives in `folder`, for just the modules that the page loads."""
    for module in (".browser", ".net", ".checking", "numpy.random"):
        import_module(module, __package__)
    loaded = {getattr(module, "__file__", None) for module in sys.modules.values()}
    standard = next(path for path in sys.path if path.endswith(".zip"))
    for name, home in {"python_stdlib": standard, "packages": site.getsitepackages()[0]}.items():
        with ZipFile(f"{folder}/{name}.zip", "a", ZIP_DEFLATED) as archive:
            for file in archive.namelist():
                if file.endswith(".py") and f"{home}/{file}" in loaded:
                    code = compile(archive.read(file), f"{home}/{file}", "exec")
                    # The standard library is read from its archive, and the packages are unpacked.
                    place = f"{file}c" if home == standard else cache_from_source(file)
                    archive.writestr(place, HEADER + marshal.dumps(code))
