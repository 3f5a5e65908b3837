"""Intercepts the system calls that name a file, by seccomp and ptrace, which need no privilege."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import signal
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from .linux import PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, libc, prctl
from .syscalls import ARCHITECTURES, UNTRACEABLE, WRITE_FLAGS, Architecture, Syscall

_CONT, _SYSCALL, _GETREGSET, _SETREGSET, _SEIZE, _LISTEN = 7, 24, 0x4204, 0x4205, 0x4206, 0x4208
# PTRACE_O_: TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACESECCOMP and EXITKILL.
_TRACE_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x80 | 0x100000
_EVENT_SECCOMP, _EVENT_STOP, _SYSCALL_STOP = 7, 128, signal.SIGTRAP | 0x80
_NT_PRSTATUS, _NT_ARM_SYSTEM_CALL = 1, 0x404
_PR_SET_PTRACER, _WALL, _AT_FDCWD = 0x59616D61, 0x40000000, -100
_RED_ZONE, _PATH_MAX, _AT_EMPTY_PATH = 256, 4096, 0x1000


class Call:
    """A system call that a thread is about to make. Left alone, it goes ahead."""

    def __init__(self, thread: int, architecture: Architecture) -> None:
        self.thread = thread
        self._architecture = architecture
        self._registers = (ctypes.c_int64 * 34)()
        self._size = self._transfer(_GETREGSET, _NT_PRSTATUS, self._registers, 34 * 8)
        self.number: int = self._registers[architecture.number]
        self.changed: dict[int, int] = {}
        """The registers to restore once the call has returned."""

    def argument(self, index: int) -> int:
        return int(self._registers[self._architecture.arguments[index]])

    def name(self, index: int | None) -> str:
        """The string in an argument; empty for a null pointer."""
        if index is None or not self.argument(index):
            return ""
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.fsdecode(os.pread(memory, _PATH_MAX, self.argument(index)).split(b"\0")[0])
        finally:
            os.close(memory)

    def path(self, folder: int | None, name: str) -> str:
        """`name` as an absolute path, from the descriptor in argument `folder`."""
        process = f"/proc/{self.thread}"
        if not name.startswith("/"):
            number = _AT_FDCWD if folder is None else ctypes.c_int(self.argument(folder)).value
            link = f"{process}/cwd" if number == _AT_FDCWD else f"{process}/fd/{number}"
            return f"{os.path.realpath(link)}/{name}"
        for own, theirs in (
            ("/proc/self/", "/"),
            ("/proc/thread-self/", "/"),
            ("/dev/fd/", "/fd/"),
        ):
            if name.startswith(own):
                return process + theirs + name[len(own) :]
        return name

    def skip(self, error: int = 0) -> None:
        """Return at once: with this errno, or with success."""
        self._registers[self._architecture.result] = -error
        if self._architecture.name == "aarch64":
            self._transfer(_SETREGSET, _NT_ARM_SYSTEM_CALL, (ctypes.c_int * 1)(-1), 4)
        else:
            self._registers[self._architecture.number] = -1
        self._store()

    def redirect(self, index: int, path: Path) -> None:
        """Give the call another path, which is put on the free part of the thread's stack."""
        text = os.fsencode(path) + b"\0"
        address = self._registers[self._architecture.stack] - _RED_ZONE - len(text)
        memory = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            os.pwrite(memory, text, address)
        finally:
            os.close(memory)
        register = self._architecture.arguments[index]
        if register != self._architecture.result:
            self.changed[register] = self._registers[register]
        self._registers[register] = address
        self._store()

    def restore(self, registers: dict[int, int]) -> None:
        for register, value in registers.items():
            self._registers[register] = value
        self._store()

    def _store(self) -> None:
        self._transfer(_SETREGSET, _NT_PRSTATUS, self._registers, self._size)

    def _transfer(self, request: int, kind: int, data: ctypes.Array, size: int) -> int:  # type: ignore[type-arg]
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(data), size)
        libc("ptrace", request, self.thread, kind, vector)
        return int(vector[1])


class Interception(NamedTuple):
    syscalls: Sequence[Syscall]
    handle: Callable[[Syscall, Call], None]
    reads_too: bool = False
    """Whether an `open` for reading is intercepted."""


def intercept(interception: Interception, *, keep_stderr: bool = False) -> None:
    """Have a tracer handle these calls of this process and its descendants, until all have ended.

    The tracer is no child of ours, so that `exec` leaves the command as if it were started plainly.
    If the tracer dies, the kernel kills them.
    """
    architecture = ARCHITECTURES.get(os.uname().machine)
    if architecture is None:
        raise OSError(f"system calls cannot be intercepted on {os.uname().machine}")
    by_number = {getattr(call, architecture.name): call for call in interception.syscalls}
    by_number.pop(None, None)
    with contextlib.suppress(OSError):  # Only Yama asks for this.
        prctl(_PR_SET_PTRACER, -1)
    traced = os.getpid()
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                libc("ptrace", _SEIZE, traced, 0, _TRACE_OPTIONS)
                os.write(writer, b"!")
                os.chdir("/")
                os.closerange(0, 3 - keep_stderr)
                os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)  # noqa: PTH208
                _trace(architecture, by_number, interception.handle)
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader, "rb", buffering=0) as pipe:
        if not pipe.read(1):
            raise OSError("ptrace is not permitted")
    _install_filter(architecture, by_number, interception.reads_too)


def _trace(
    architecture: Architecture,
    by_number: dict[int, Syscall],
    handle: Callable[[Syscall, Call], None],
) -> NoReturn:
    """Ends with ChildProcessError, once nothing is left to trace."""
    changed: dict[int, dict[int, int]] = {}
    while True:
        thread, status = os.waitpid(-1, _WALL)
        if not os.WIFSTOPPED(status):
            continue
        event, number = status >> 16, os.WSTOPSIG(status)
        request, delivered = _CONT, 0
        with contextlib.suppress(ProcessLookupError):  # It was killed meanwhile.
            if event == _EVENT_SECCOMP:
                call = Call(thread, architecture)
                try:
                    handle(by_number[call.number], call)
                except OSError as error:
                    call.skip(error.errno or errno.EIO)
                if call.changed:
                    changed[thread], request = call.changed, _SYSCALL
            elif number == _SYSCALL_STOP:
                Call(thread, architecture).restore(changed.pop(thread, {}))
            elif event == _EVENT_STOP and number != signal.SIGTRAP:
                request = _LISTEN  # Ctrl-Z
            elif not event:
                delivered = number
            libc("ptrace", request, thread, 0, delivered)


def _install_filter(
    architecture: Architecture, by_number: dict[int, Syscall], reads_too: bool
) -> None:
    load, if_equal, if_at_least, if_any_bit, answer = 0x20, 0x15, 0x35, 0x45, 0x06
    allow, trace, absent = (
        (answer, 0, 0, verdict) for verdict in (0x7FFF0000, 0x7FF00000, 0x50000 | errno.ENOSYS)
    )
    # Calls of another ABI (32-bit, x32) have other numbers, so they are not let through.
    program = [(load, 0, 0, 4), (if_equal, 1, 0, architecture.audit), absent]
    program += [(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), absent]
    for number in UNTRACEABLE:
        program += [(if_equal, 0, 1, number), absent]
    for number, call in by_number.items():
        body = [trace]
        if call.flags is not None and not reads_too:
            body = [
                (load, 0, 0, 16 + 8 * call.flags),
                (if_any_bit, 0, 1, WRITE_FLAGS),
                trace,
                allow,
            ]
        elif call.action == "stat" and call.at_flags is not None:  # `fstat` names no path.
            body = [(load, 0, 0, 16 + 8 * call.at_flags), (if_any_bit, 0, 1, _AT_EMPTY_PATH)]
            body += [allow, trace]
        program += [(if_equal, 0, len(body), number), *body]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))
