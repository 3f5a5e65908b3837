"""Runs a command as a container would: python restricted.py namespaces,landlock COMMAND..."""

import ctypes
import errno
import os
import struct
import sys

# By (x86-64, aarch64).
DENIED = {
    "namespaces": [(272, 97), (165, 40), (308, 268)],
    "landlock": [(444, 444)],
    "ptrace": [(101, 117)],
    "privileges": [],
}
MACHINES = {
    "plain": "",
    "unprivileged": "privileges",
    "container": "namespaces,landlock",
    "landlock-only": "namespaces,ptrace",
}


def restricted(denied):
    """The words to put before a command."""
    return [sys.executable, __file__, denied] if denied else []


def on_machines(*names):
    """Gives a test `machine`, the words that run a command on each of these kinds of machine."""
    import pytest  # Slow, and the script has no use for it.

    machines = [pytest.param(restricted(MACHINES[name]), id=name) for name in names or MACHINES]
    return pytest.mark.parametrize("machine", machines)


def deny(kinds):
    libc = ctypes.CDLL(None, use_errno=True)

    def prctl(*words):
        return libc.prctl(*map(ctypes.c_ulong, (*words, 0, 0, 0)))

    if "privileges" in kinds and os.geteuid() == 0:
        prctl(24, 21)  # PR_CAPBSET_DROP, CAP_SYS_ADMIN
    steps = [(0x20, 0, 0, 0)]
    for numbers in (pair for kind in kinds for pair in DENIED[kind]):
        number = numbers[os.uname().machine == "aarch64"]
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | errno.EPERM)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    assert prctl(38, 1) == 0  # PR_SET_NO_NEW_PRIVS
    assert prctl(22, 2, ctypes.addressof(program)) == 0  # PR_SET_SECCOMP


if __name__ == "__main__":
    deny(sys.argv[1].split(","))
    os.execvp(sys.argv[2], sys.argv[2:])
