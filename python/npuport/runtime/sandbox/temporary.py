"""Temporary folders that do not pile up when their process is killed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "npuport-"
_LOCK = ".npuport-lock"


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """A new folder in TMPDIR. Those that killed processes left there are removed first."""
    for lock_path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with contextlib.suppress(OSError), lock_path.open("r+") as lock:
            if lock_path.parent.lstat().st_uid == os.geteuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_tree(lock_path.parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    try:
        # It gets its name once it is held, or another process would take it for abandoned.
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "lock").rename(folder / _LOCK)
            yield folder
    finally:
        with contextlib.suppress(OSError):  # What is left is for the next run to remove.
            remove_tree(folder)


def remove_tree(folder: Path) -> None:
    """Remove a folder, even where a command has made parts of it read-only. Follows no link."""
    if folder.is_symlink() or not folder.exists():
        return
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
