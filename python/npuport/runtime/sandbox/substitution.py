"""Shows each ported file in its original's place, and leaves all other input and output real."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from .linux import MS_BIND, enter_mount_namespace, mount, trial
from .syscalls import SYSCALLS, Syscall
from .tracer import Call, Interception, intercept


def substitute_ported_files(ported: Mapping[Path, Path]) -> None:
    """From here on, this process and its descendants open `ported[original]` for `original`."""
    if not ported:
        return
    for original, port in ported.items():
        old, new = original.stat(), port.stat()
        # Python takes byte code for current if the source has its size and its second.
        if (int(old.st_mtime), old.st_size) == (int(new.st_mtime), new.st_size):
            os.utime(port, (new.st_atime, old.st_mtime + 1))

    def bind() -> None:
        enter_mount_namespace()
        for original, port in ported.items():
            mount(port, original, MS_BIND)

    redirection = _Redirection(ported)
    if not trial(bind):
        bind()
        # Nothing can be renamed over a mount point, and that is how a setting is often saved.
        if any(original.suffix != ".py" for original in ported):
            renames = [call for call in SYSCALLS if call.action == "rename"]
            with contextlib.suppress(OSError):
                intercept(Interception(renames, redirection.handle))
        return
    named = [call for call in SYSCALLS if call.action in ("open", "stat", "rename")]
    named += [call for call in SYSCALLS if call.name == "truncate"]
    intercept(Interception(named, redirection.handle, reads_too=True))


class _Redirection:
    def __init__(self, ported: Mapping[Path, Path]) -> None:
        self._ported = {str(original): port for original, port in ported.items()}
        self._names = {original.name for original in ported}

    def handle(self, syscall: Syscall, call: Call) -> None:
        port = self._port_of(call, *syscall.paths[-1])
        if port is None:
            return
        if syscall.action != "rename":
            call.redirect(syscall.paths[0][1] or 0, port)
        elif syscall.at_flags is None or not call.argument(syscall.at_flags):
            folder, index = syscall.paths[0]
            source = Path(call.path(folder, call.name(index)))
            shutil.copyfile(source, port)
            source.unlink()
            call.skip()

    def _port_of(self, call: Call, folder: int | None, index: int | None) -> Path | None:
        try:
            name = call.name(index)
        except OSError:  # The kernel has its own answer to a bad pointer.
            return None
        if not name:
            return None
        path = call.path(folder, name)
        if name.rpartition("/")[2] not in self._names and not os.path.islink(path):  # noqa: PTH114
            return None
        return self._ported.get(os.path.realpath(path))
