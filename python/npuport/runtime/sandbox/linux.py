"""The system calls that Python 3.8's `os` lacks."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from pathlib import Path

MS_RDONLY, MS_REMOUNT, MS_BIND, MS_MOVE, MS_REC = 0x1, 0x20, 0x1000, 0x2000, 0x4000
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38
_MS_SLAVE = 0x80000
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_LIBC = ctypes.CDLL(None, use_errno=True)


def libc(function: str, *arguments: object) -> int:
    """Call a function of the C library. A failure raises OSError."""
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result: int = getattr(_LIBC, function)(*words)
    if result == -1:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}: {os.strerror(code)}")
    return result


def prctl(option: int, value: int, pointer: object = 0) -> None:
    libc("prctl", option, value, pointer, 0, 0)


def mount(
    source: Path | str, target: Path | str, flags: int, kind: str = "", data: str = ""
) -> None:
    libc("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, data.encode())


def is_within(path: Path, folder: Path) -> bool:
    return path == folder or folder in path.parents


def trial(action: Callable[[], object]) -> str:
    """Try an action in a child process, since it may be irreversible. Gives its error, or ""."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            action()
            status = 0
        except OSError as error:
            os.write(writer, (error.strerror or str(error)).encode(errors="replace"))
        finally:
            os._exit(status)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        said = pipe.read()
    _, status = os.waitpid(child, 0)
    return said or ("the attempt was killed" if status else "")


def enter_mount_namespace() -> None:
    """Give this process mounts of its own. It keeps its user and group."""
    try:
        libc("unshare", _CLONE_NEWNS)
    except PermissionError:
        _enter_user_namespace()
    mount("none", "/", MS_REC | _MS_SLAVE)


def _enter_user_namespace() -> None:
    # Only a process outside the namespace may map more than its own id, as root needs.
    process = Path("/proc", str(os.getpid()))
    reader, writer = os.pipe()
    mapper = os.fork()
    if mapper == 0:
        status = 1
        try:
            os.close(writer)
            if os.read(reader, 1):
                (process / "setgroups").write_text("deny")
                _map_ids(process / "uid_map", os.geteuid())
                _map_ids(process / "gid_map", os.getegid())
            status = 0
        finally:
            os._exit(status)
    os.close(reader)
    try:
        libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        os.write(writer, b"!")
    finally:
        os.close(writer)
        _, status = os.waitpid(mapper, 0)
    if status:
        raise OSError("cannot map this user into a user namespace")


def _map_ids(table: Path, own: int) -> None:
    ranges = map(str.split, Path("/proc/self", table.name).read_text().splitlines())
    try:
        table.write_text("".join(f"{first} {first} {count}\n" for first, _, count in ranges))
    except PermissionError:
        table.write_text(f"{own} {own} 1\n")
