import os
import stat
from pathlib import Path

import pytest

from tinygrad_edu.files import check_writable, whole_folder, write_whole


def test_the_draft_is_an_ordinary_file_beside_the_target_and_a_failure_leaves_nothing(
    tmp_path, monkeypatch
):
    target, ordinary = tmp_path / "model", tmp_path / "ordinary"
    check_writable(target)
    write_whole(target, b"old")
    ordinary.touch()
    assert target.stat().st_mode == ordinary.stat().st_mode

    def fail(draft, _):
        assert (draft.parent, draft.read_bytes()) == (tmp_path.resolve(), b"new")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(OSError, match=r"Cannot write .*model: No space"):
        write_whole(target, b"new")
    assert (sorted(tmp_path.iterdir()), target.read_bytes()) == ([target, ordinary], b"old")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_a_private_file_stays_private(tmp_path):
    target = tmp_path / "model"
    target.touch(0o600)
    write_whole(target, b"new")
    assert (stat.S_IMODE(target.stat().st_mode), target.read_bytes()) == (0o600, b"new")


def test_a_read_only_file_is_refused_before_there_is_a_draft(tmp_path):
    target = tmp_path / "model"
    write_whole(target, b"old")
    target.chmod(0o444)
    if os.access(target, os.W_OK):
        pytest.skip("this user may write to any file")
    for write in (check_writable, lambda path: write_whole(path, b"new")):
        with pytest.raises(PermissionError, match="model: it is read-only"):
            write(target)
    assert (list(tmp_path.iterdir()), target.read_bytes()) == ([target], b"old")


def test_a_folder_is_made_where_it_will_stand_and_so_has_ordinary_rights(tmp_path):
    """On Windows a folder inherits its rights from its parent, and keeps them when it is moved."""
    site, ordinary = tmp_path / "site", tmp_path / "ordinary"
    ordinary.mkdir()
    with whole_folder(site) as draft:
        assert draft.parent == tmp_path
        (draft / "page").write_text("old")
    assert site.stat().st_mode == ordinary.stat().st_mode

    with pytest.raises(KeyboardInterrupt), whole_folder(site) as draft:
        (draft / "page").write_text("new")
        raise KeyboardInterrupt
    assert (sorted(tmp_path.iterdir()), (site / "page").read_text()) == ([ordinary, site], "old")
