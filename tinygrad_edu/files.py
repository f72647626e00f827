"""Writing a file so that a failure leaves the old one whole, and no half of the new one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """For a command with several outputs, so that it fails before it has written any."""
    with _draft_of(path):
        pass


def write_whole(path: PathLike, content: bytes) -> None:
    with _draft_of(path) as (draft, target):
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        draft.replace(target)


@contextmanager
def _draft_of(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    try:
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=target.parent) as folder:
            yield Path(folder, "draft"), target
    except OSError as error:  # which would name the draft
        reason = error.strerror or error
        raise type(error)(f"Cannot write {path}: {reason}. Choose another place.") from error
