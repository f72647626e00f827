"""The `tinygrad-edu` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__

COMMANDS = {
    "course": "write the lessons into a folder, as notebooks",
    "demo": "train two neurons on real data, and draw them",
    "draw": "draw an expression, and print its derivatives step by step",
    "fit": "fit a model to a table, and print what it found",
    "playground": "run tinygrad_edu in a browser, or write that page as a site",
    "predict": "apply a saved model to a table",
    "worksheet": "make a different sheet for each student, with the key and solutions",
    "mark": "mark what a class handed in for a worksheet",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser("tinygrad-edu", description="Learn and teach backpropagation.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # only the chosen command pays for its imports
            command = import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
    arguments = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe has no ∂ in its own encoding
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        command.run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except (ValueError, TypeError, OSError, ArithmeticError, MemoryError) as error:
        print(f"tinygrad-edu {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
