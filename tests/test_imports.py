"""Imports run one way: between the parts in a fixed order, and between modules with no cycle."""

import ast
import configparser
import graphlib
import sys
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import tinygrad_edu as tg

PACKAGE = Path(tg.__file__).parent
ORDER = [
    "files",
    "text",
    "progress",
    "data",
    "tables",
    "engine",
    "nn",
    "variable_names",
    "optim",
    "symbolic",
    "compiler",
    "diagnosis",
    "training",
    "viz",
    "regression",
    "saving",
    "teaching",
    "playground",
    "cli",
    "__main__",
]
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def names_imported(source, package):
    """The full name of all that `source` imports, whether it says so relatively or absolutely."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{home}.{alias.name}" for alias in node.names):
                if not name.endswith("__version__"):
                    yield name if name in MODULES else home


@cache
def all_imports_of(module):
    path = MODULES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return set(names_imported(path.read_text("utf-8"), package))


def imports_of(module):
    return all_imports_of(module) & MODULES.keys()


def test_every_way_to_import_is_seen():
    source = (
        "import tinygrad_edu.cli\nfrom tinygrad_edu import viz\ndef f(): from ..saving import x"
    )
    found = set(names_imported(source, "tinygrad_edu.nn"))
    assert found == {"tinygrad_edu.cli", "tinygrad_edu.viz", "tinygrad_edu.saving"}


def test_the_framework_needs_only_numpy():
    framework = [m for m in MODULES if m.split(".")[1:2] in (["engine"], ["nn"], ["optim"])]
    packages = {name.partition(".")[0] for module in framework for name in all_imports_of(module)}
    assert packages - sys.stdlib_module_names == {"numpy", "tinygrad_edu"}


def test_only_the_engine_imports_its_details():
    outside = [module for module in MODULES if not module.startswith("tinygrad_edu.engine")]
    assert [(a, b) for a in outside for b in imports_of(a) if ".engine.details" in b] == []


def test_pictures_know_nothing_of_tables():
    pictures = [module for module in MODULES if module.startswith("tinygrad_edu.viz")]
    assert [(a, b) for a in pictures for b in imports_of(a) if ".tables" in b] == []


def test_no_cycles():
    graph = {module: set(imports_of(module)) for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_parts_import_only_earlier_parts():
    def rank(module):
        # The package itself gathers every part, so no part may import it.
        return ORDER.index(module.split(".")[1]) if "." in module else len(ORDER)

    modules = [module for module in MODULES if "." in module]
    assert [(a, b) for a in modules for b in imports_of(a) if rank(b) > rank(a)] == []


def test_a_wheel_would_hold_every_file_that_is_not_python():
    settings = configparser.ConfigParser()
    settings.read(Path(__file__).parents[1] / "setup.cfg")
    patterns = settings["options.package_data"]["*"].split(", ")
    folders = [path.parent for path in PACKAGE.rglob("__init__.py")]
    packed = {path for folder in folders for pattern in patterns for path in folder.glob(pattern)}
    assert {p for p in PACKAGE.rglob("*.*") if p.suffix not in (".py", ".pyc")} - packed == set()


def test_every_public_name_loads():
    assert all(getattr(tg, name) is not None for name in tg.__all__)
