"""Linux's system calls that name a file, on x86-64 and aarch64."""

from __future__ import annotations

import os
from typing import NamedTuple

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# io_uring_setup, openat2, setxattrat and removexattrat. Their callers fall back on older calls.
UNTRACEABLE = (425, 437, 463, 466)


class Architecture(NamedTuple):
    """Registers are given by their index in `user_regs_struct`."""

    name: str
    audit: int
    number: int
    result: int
    stack: int
    arguments: tuple[int, ...]


ARCHITECTURES = {
    "x86_64": Architecture("x86_64", 0xC000003E, 15, 10, 19, (14, 13, 12, 7, 9, 8)),
    "aarch64": Architecture("aarch64", 0xC00000B7, 8, 0, 31, (0, 1, 2, 3, 4, 5)),
}


class Syscall(NamedTuple):
    name: str
    x86_64: int | None
    aarch64: int | None
    action: str
    """open, stat, enter, change (follows a link), change-link, create, remove, rename or link."""
    paths: tuple[tuple[int | None, int | None], ...]
    """For each path, the arguments that hold its folder's descriptor and its name."""
    flags: int | None = None
    """The argument that holds `open`'s flags."""
    at_flags: int | None = None
    """The argument that holds the AT_ flags, or renameat2's flags."""


_PATH, _AT, _DESCRIPTOR = ((None, 0),), ((0, 1),), ((0, None),)
_TWO_PATHS, _TWO_AT = ((None, 0), (None, 1)), ((0, 1), (2, 3))

SYSCALLS = (
    Syscall("open", 2, None, "open", _PATH, flags=1),
    Syscall("openat", 257, 56, "open", _AT, flags=2),
    Syscall("creat", 85, None, "open", _PATH),
    Syscall("stat", 4, None, "stat", _PATH),
    Syscall("lstat", 6, None, "stat", _PATH),
    Syscall("newfstatat", 262, 79, "stat", _AT, at_flags=3),
    Syscall("statx", 332, 291, "stat", _AT, at_flags=2),
    Syscall("chdir", 80, 49, "enter", _PATH),
    Syscall("truncate", 76, 45, "change", _PATH),
    Syscall("chmod", 90, None, "change", _PATH),
    Syscall("fchmod", 91, 52, "change", _DESCRIPTOR),
    Syscall("fchmodat", 268, 53, "change", _AT),
    Syscall("fchmodat2", 452, 452, "change", _AT, at_flags=3),
    Syscall("chown", 92, None, "change", _PATH),
    Syscall("fchown", 93, 55, "change", _DESCRIPTOR),
    Syscall("lchown", 94, None, "change-link", _PATH),
    Syscall("fchownat", 260, 54, "change", _AT, at_flags=4),
    Syscall("utime", 132, None, "change", _PATH),
    Syscall("utimes", 235, None, "change", _PATH),
    Syscall("futimesat", 261, None, "change", _AT),
    Syscall("utimensat", 280, 88, "change", _AT, at_flags=3),
    Syscall("setxattr", 188, 5, "change", _PATH),
    Syscall("lsetxattr", 189, 6, "change-link", _PATH),
    Syscall("fsetxattr", 190, 7, "change", _DESCRIPTOR),
    Syscall("removexattr", 197, 14, "change", _PATH),
    Syscall("lremovexattr", 198, 15, "change-link", _PATH),
    Syscall("fremovexattr", 199, 16, "change", _DESCRIPTOR),
    Syscall("mkdir", 83, None, "create", _PATH),
    Syscall("mkdirat", 258, 34, "create", _AT),
    Syscall("mknod", 133, None, "create", _PATH),
    Syscall("mknodat", 259, 33, "create", _AT),
    Syscall("symlink", 88, None, "create", ((None, 1),)),
    Syscall("symlinkat", 266, 36, "create", ((1, 2),)),
    Syscall("rmdir", 84, None, "remove", _PATH),
    Syscall("unlink", 87, None, "remove", _PATH),
    Syscall("unlinkat", 263, 35, "remove", _AT),
    Syscall("rename", 82, None, "rename", _TWO_PATHS),
    Syscall("renameat", 264, 38, "rename", _TWO_AT),
    Syscall("renameat2", 316, 276, "rename", _TWO_AT, at_flags=4),
    Syscall("link", 86, None, "link", _TWO_PATHS),
    Syscall("linkat", 265, 37, "link", _TWO_AT),
)
