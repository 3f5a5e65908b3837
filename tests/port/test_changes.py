import os
import signal
from pathlib import Path

import pytest

from npuport.errors import UsageError
from npuport.review.changes import Changes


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


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_at_any_step_changes_nothing(changes, tmp_path, snapshot, monkeypatch, failing):
    before, calls, rename = snapshot(tmp_path), iter(range(99)), Path.rename

    def flaky(path, target):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(UsageError, match="No space left on device"):
        changes.commit()
    assert snapshot(tmp_path) == before


def test_ctrl_c_waits_for_the_commit(changes, tmp_path, snapshot, monkeypatch):
    rename = Path.rename

    def interrupted(path, target):
        os.kill(os.getpid(), signal.SIGINT)
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        changes.commit()
    assert snapshot(tmp_path) == AFTER
