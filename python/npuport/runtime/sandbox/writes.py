"""Lists what a command changed in its sandbox, and keeps the files that it wrote.

Under overlayfs they may lie in a mount namespace that ends with the command. So the command's
process hands descriptors of its folders to the supervisor, which reads them afterwards.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import stat
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from .isolation import Sandbox
from .linux import is_within
from .overlay import LOWER_SUFFIX

INDEX = "index.json"
"""Has `written`, in the order of writing, with each file kept under its position in that list;
`removed`, from the project; and `read`, of the files that were replaced. Paths are real."""

_NOT_RESULTS = {"__pycache__", ".git", "site-packages"}


class Writes:
    """Made before the fork. The child calls `begin`, and the parent `keep` when all has ended."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._parent, self._child = socket.socketpair(type=socket.SOCK_DGRAM)

    def begin(self, layers: int | None) -> None:
        """Call it in the sandbox, once that is set up. `layers` is overlayfs's folder."""
        # The file system's own clock, past the tick in which the sandbox was filled.
        with tempfile.TemporaryFile(dir=self._sandbox.folder / "tmp") as probe:
            made = os.fstat(probe.fileno()).st_ctime_ns
            while (now := os.fstat(probe.fileno()).st_ctime_ns) == made:
                time.sleep(0.002)
                os.write(probe.fileno(), b".")
        project = os.open(self._sandbox.inside(self._sandbox.project), os.O_RDONLY)
        descriptors = [project] if layers is None else [project, layers]
        socket.send_fds(self._child, [b"%d" % now], descriptors)

    def keep(self, into: Path, replaced: Collection[str]) -> None:
        """Fill the new folder `into`. OSError if the command never started, or the disk is full."""
        self._parent.setblocking(False)
        since, descriptors, _, _ = socket.recv_fds(self._parent, 64, 2)
        view, *layers = (Path(f"/proc/self/fd/{descriptor}") for descriptor in descriptors)
        project = self._sandbox.project
        written: list[tuple[int, Path, Path]] = []
        removed: list[Path] = []
        for real, held, names in self._folders(*layers):
            for name in names:
                status = (held / name).lstat()
                if stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= int(since):
                    written.append((status.st_ctime_ns, real / name, held / name))
            if is_within(real, project):
                with contextlib.suppress(OSError):  # The folder is new.
                    left = {path.name for path in (view / real.relative_to(project)).iterdir()}
                    left |= _NOT_RESULTS
                    removed += [p for p in real.iterdir() if p.name not in left]
        read = [name for name in replaced if _was_read(view / name)]
        written.sort()
        into.mkdir()
        for number, (_, _, path) in enumerate(written):
            try:
                os.link(path, into / str(number))
            except OSError:
                shutil.copyfile(path, into / str(number))
        index = {
            "written": [str(real) for _, real, _ in written],
            "removed": list(map(str, removed)),
            "read": read,
        }
        (into / INDEX).write_text(json.dumps(index))

    def _folders(self, layers: Path | None = None) -> Iterator[tuple[Path, Path, list[str]]]:
        """Each folder that may hold a write: its real path, where it is held, and its files."""
        folder, project = self._sandbox.folder, self._sandbox.project
        tops = [(Path("/"), folder / "copy")]
        if layers is not None:
            on_disk = layers.samefile(folder / "layers")  # From there a file can be linked.
            links = (folder / "layers" if on_disk else layers).glob(f"*{LOWER_SUFFIX}")
            tops = [(link.readlink(), link.with_suffix("")) for link in links]

        def may_hold_results(path: Path) -> bool:
            if is_within(project, path):
                return True
            # Outside the project, a hidden folder is some library's cache.
            is_cache = path.name.startswith(".") and not is_within(path, project)
            return not (is_cache or path.name in _NOT_RESULTS or is_within(path, folder))

        for lower, top in tops:
            if is_within(project, lower) or all(map(may_hold_results, (lower, *lower.parents))):
                for held, folders, names in os.walk(top):
                    real = lower / Path(held).relative_to(top)
                    folders[:] = [name for name in folders if may_hold_results(real / name)]
                    yield real, Path(held), names


def _was_read(path: Path) -> bool:
    """A replaced file starts with equal times. On a `noatime` file system they stay so."""
    try:
        status = path.stat()
    except OSError:
        return False
    return status.st_atime_ns != status.st_mtime_ns
