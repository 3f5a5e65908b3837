"""Locks on files and folders. The kernel releases them when their process ends, however it does."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from npuport.language import tr


@contextmanager
def folder_lock(root: Path, *, shared: bool = False) -> Iterator[None]:
    """Wait until no other command works in `root`, in a folder above it or in one below it."""
    root = root.resolve()
    with ExitStack() as held:
        for folder in (*reversed(root.parents), root):
            if not os.access(folder, os.R_OK):
                continue
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            kind = fcntl.LOCK_SH if shared or folder != root else fcntl.LOCK_EX
            if not try_lock(descriptor, kind):
                print(
                    tr("npuport: waiting for another command in {folder}", folder=folder),
                    file=sys.stderr,
                )
                fcntl.flock(descriptor, kind)
        yield


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    """Lock an open file, unless another process holds it."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # A file system with no locks, such as Lustre without `flock`, must stay usable.
    return True


def abandoned(folder: Path, pattern: str) -> Iterator[Path]:
    """This user's entries of `folder` that no process has locked, each locked while it is used."""
    for path in sorted(folder.glob(pattern)):
        try:
            if path.lstat().st_uid != os.geteuid():
                continue
            access = os.O_RDONLY if path.is_dir() else os.O_RDWR
            descriptor = os.open(path, access | os.O_NOFOLLOW)
        except OSError:
            continue
        try:
            if try_lock(descriptor) and path.exists():
                yield path
        finally:
            os.close(descriptor)
