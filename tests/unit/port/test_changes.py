import os
import shutil
import signal
from pathlib import Path

import pytest
from tests.killing import each_kill

from npuport.errors import UsageError
from npuport.fs.changes import Changes, exclusive


@pytest.fixture
def changes(tmp_path):
    (tmp_path / "old").write_text("before")
    (tmp_path / "old").chmod(0o750)
    (tmp_path / "gone").write_text("kept on failure")
    planned = Changes()
    planned.write(tmp_path / "old", b"after")
    planned.remove(tmp_path / "gone")
    planned.write(tmp_path / "a/b/new", b"new")
    return planned


AFTER = {"old": b"after", "a": False, "a/b": False, "a/b/new": b"new"}


def test_commit_makes_every_change_and_keeps_permissions(changes, tmp_path, snapshot):
    changes.commit()
    assert snapshot(tmp_path) == AFTER
    assert (tmp_path / "old").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("failing", range(2))
def test_a_failure_at_any_step_changes_nothing(changes, tmp_path, snapshot, monkeypatch, failing):
    before, calls, rename = snapshot(tmp_path), iter(range(99)), Path.replace

    def flaky(path, target):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(UsageError, match="No space left on device"):
        changes.commit()
    assert snapshot(tmp_path) == before


def test_ctrl_c_waits_for_the_commit(changes, tmp_path, snapshot, monkeypatch):
    rename = Path.replace

    def interrupted(path, target):
        os.kill(os.getpid(), signal.SIGINT)
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        changes.commit()
    assert snapshot(tmp_path) == AFTER


def test_a_file_saved_meanwhile_is_not_replaced(changes, tmp_path, snapshot):
    (tmp_path / "gone").write_text("saved by an editor")
    before = snapshot(tmp_path)
    with pytest.raises(UsageError, match="has just changed it"):
        changes.commit()
    assert snapshot(tmp_path) == before


def reset(root):
    shutil.rmtree(root)
    root.mkdir()
    (root / "old").write_text("before")
    (root / "gone").write_text("before")


def change(folder, root):
    planned = Changes(root)
    planned.write(folder / "old", b"after")
    planned.remove(folder / "gone")
    planned.write(folder / "a/b/new", b"new")
    planned.commit()


def test_a_killed_commit_ends_as_all_or_none(tmp_path, snapshot):
    ends = set()
    for _ in each_kill(lambda: reset(tmp_path), lambda: change(tmp_path, tmp_path)):
        assert (tmp_path / "old").read_text() in ("before", "after")
        with exclusive(tmp_path):
            files = {name: data for name, data in snapshot(tmp_path).items() if data is not False}
        ends.add(tuple(sorted(files.items())))
    assert ends == {
        (("gone", b"before"), ("old", b"before")),
        (("a/b/new", b"new"), ("old", b"after")),
    }


@pytest.mark.parametrize("name", ["old", "gone"])
def test_an_edit_after_the_kill_survives(tmp_path, name):
    for _ in each_kill(lambda: reset(tmp_path), lambda: change(tmp_path, tmp_path)):
        (tmp_path / name).write_text("later work")
        with exclusive(tmp_path):
            assert (tmp_path / name).read_text() == "later work"
        assert not list(tmp_path.rglob(".npuport-*"))


def test_with_no_root_the_next_commit_clears_up(tmp_path, snapshot):
    for _ in each_kill(lambda: reset(tmp_path), lambda: change(tmp_path, None)):
        change(tmp_path, None)
        assert snapshot(tmp_path) == AFTER
