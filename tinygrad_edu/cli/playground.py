"""`tinygrad-edu playground`: serve the playground, or write it as a static site."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from ..playground.site import server_for, write_site
from ..teaching.course import lessons
from .course import add_lessons, own_lessons

PORT = 8642  # always the same, because a browser keeps a student's work for each address


def add_arguments(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group().add_argument
    either("-o", "--out", type=Path, metavar="FOLDER", help="write the site there, to publish it")
    either("--port", type=int, default=PORT, help=f"to serve on (default: {PORT})")
    add_lessons(parser)


def run(arguments: argparse.Namespace) -> None:
    course = own_lessons(arguments.lessons, arguments.out) if arguments.lessons else lessons()
    if arguments.out:
        write_site(arguments.out, course, run=True)
        print(f"The playground is in {arguments.out}. Copy that folder to any web host.")
        return
    with TemporaryDirectory() as folder, server_for(Path(folder), arguments.port, course) as server:
        write_site(Path(folder), course)
        print(f"Open http://127.0.0.1:{server.server_port}/ in a browser.", flush=True)
        print("Only this computer can reach it. Ctrl-C stops it.", flush=True)
        server.serve_forever()
