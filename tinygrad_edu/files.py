"""Writing a file or a folder so that a failure leaves the old one whole, and none of the new."""

import os
import shutil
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
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private, even half written
            file.write(content)
        draft.replace(target)


@contextmanager
def whole_folder(folder: Path) -> Iterator[Path]:
    """A draft, which becomes `folder`, or is copied into it, only if all goes well."""
    draft = _beside(folder)
    draft.mkdir(parents=True)
    try:
        yield draft
        if folder.is_dir():
            shutil.copytree(draft, folder, dirs_exist_ok=True)
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _beside(target: Path) -> Path:
    """A name for an ordinary draft. One from `tempfile` would keep its owner-only rights."""
    return target.with_name(f".writing-{os.urandom(8).hex()}")


@contextmanager
def _draft_of(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {path}: it is read-only. Choose another name.")
    draft = _beside(target)
    try:
        draft.touch(exist_ok=False)
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:  # which would name the draft
        reason = error.strerror or error
        raise type(error)(f"Cannot write {path}: {reason}. Choose another place.") from error
