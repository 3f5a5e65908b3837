"""Stops a write that would leave the copy, before it happens."""

from __future__ import annotations

import contextlib
import errno
import os
import struct
from collections.abc import Sequence
from pathlib import Path

from .linux import PR_SET_NO_NEW_PRIVS, is_within, libc, prctl
from .mirror import Mirror
from .syscalls import SYSCALLS, Syscall
from .tracer import Call, Interception, intercept

_AT_SYMLINK_NOFOLLOW = 0x100
_STREAMS = ("/dev/stdout", "/dev/stderr")
_SHM = Path("/dev/shm")


def guard_by_tracing(mirror: Mirror, writable: Sequence[Path]) -> None:
    """Confine this process's writes to the mirror and `writable`. Placeholders copy on write."""
    guard = _Guard(mirror, writable)
    writes = [call for call in SYSCALLS if call.action != "stat"]
    intercept(Interception(writes, guard.handle), keep_stderr=True)
    # Some kernels and emulators take the filter and then ignore it.
    with contextlib.suppress(OSError):
        (mirror.root.parent / "__pycache__").mkdir()
    if (mirror.root.parent / "__pycache__").exists():
        raise OSError("seccomp does not stop a write")


class _Guard:
    def __init__(self, mirror: Mirror, writable: Sequence[Path]) -> None:
        self._mirror = mirror
        streams = [Path(os.path.realpath(name)) for name in _STREAMS]
        self._writable = [mirror.root, *writable, *streams, Path("/proc")]
        self._shared_memory = _SHM.resolve()
        self._old_shared_memory = {path.name for path in self._shared_memory.glob("*")}
        self._reported: set[Path] = set()

    def handle(self, syscall: Syscall, call: Call) -> None:
        action = syscall.action
        if action == "enter":  # So that a relative path from there stays in the copy.
            self._mirror.resolve(call.path(None, call.name(0)) + "/.")
            return
        follow, content = action in ("open", "change"), True
        if action == "open":
            flags = os.O_TRUNC if syscall.flags is None else call.argument(syscall.flags)
            follow, content = not flags & os.O_EXCL, not flags & os.O_TRUNC
        elif action == "change" and syscall.at_flags is not None:
            follow = not call.argument(syscall.at_flags) & _AT_SYMLINK_NOFOLLOW

        for position, (folder, index) in enumerate(syscall.paths):
            name = call.name(index)
            if name in _STREAMS and action == "open":
                return
            path = call.path(folder, name).rstrip("/")
            # Python does without byte code, so nothing is copied or reported for it.
            if "/__pycache__" in path and not self._is_writable(Path(os.path.realpath(path))):
                call.skip(errno.EROFS)
                return
            # A moved placeholder would be an ordinary link, and a hard link a way out.
            is_source = position == 0 and action in ("rename", "link")
            landing = self._mirror.resolve(path, follow=follow, content=content)
            if is_source and (action == "link" or self._mirror.is_placeholder(landing)):
                self._mirror.resolve(path)
                if action == "link" and not self._is_writable(Path(os.path.realpath(path))):
                    call.skip(errno.EXDEV)
                    return
            if not self._is_writable(landing) and not self._is_harmless(action, landing):
                self._report(landing)
                call.skip(errno.EROFS)
                return

    def _is_writable(self, path: Path) -> bool:
        if any(is_within(path, folder) for folder in self._writable):
            return True
        return (
            self._shared_memory in path.parents
            and path.relative_to(self._shared_memory).parts[0] not in self._old_shared_memory
        )

    @staticmethod
    def _is_harmless(action: str, path: Path) -> bool:
        """Whether the call is for a device, or fails by itself as its caller expects."""
        if action == "open":
            return path.is_char_device() or path.is_fifo()
        if action == "create":
            return os.path.lexists(path)
        return action == "remove" and not os.path.lexists(path)

    def _report(self, path: Path) -> None:
        if path not in self._reported:
            self._reported.add(path)
            os.write(
                2,
                f"npuport: stopped a write to {str(path)!r}. With no mount namespace the command "
                "runs in a copy; give it a path relative to the project.\n".encode(),
            )


def guard_by_landlock(project: Path, writable: Sequence[Path]) -> None:
    """Confine this process's writes to `writable` and devices. It needs no tracer."""
    create_ruleset, add_rule, restrict_self = 444, 445, 446
    if libc("syscall", create_ruleset, None, 0, 1) < 3:
        raise OSError("Landlock cannot stop truncation before Linux 6.2")
    write_file, every_change = 0x2, 0x7FF2
    ruleset = libc("syscall", create_ruleset, struct.pack("Q", every_change), 8, 0)
    devices = [path for path in Path("/dev").iterdir() if path.is_char_device()]
    rules = [(path, write_file) for path in (*devices, Path("/dev/pts"), Path("/proc"))]
    rules += [(path, every_change) for path in writable]
    rules += [] if is_within(project, _SHM.resolve()) else [(_SHM, every_change)]
    for path, access in rules:
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_PATH)
            libc("syscall", add_rule, ruleset, 1, struct.pack("=Qi", access, descriptor), 0)
            os.close(descriptor)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    libc("syscall", restrict_self, ruleset, 0)
    os.close(ruleset)
