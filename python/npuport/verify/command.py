"""Runs a shell command, and leaves no process of it behind."""

import math
import os
import re
import select
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

_OUTPUT_BYTES = 8000
_POLL_SECONDS = 0.05
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Outcome:
    exit_code: int | None
    """None if the command was ended from outside."""
    timed_out: bool
    output: str
    """The end of what it printed."""

    @property
    def succeeded(self) -> bool:
        return not self.exit_code and not self.timed_out

    @property
    def error(self) -> str:
        """The line that best says what went wrong."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        errors = [line for line in lines if re.search(r"\b\w*(Error|Exception)(: \S|$)", line)]
        if self.timed_out:
            return "a timeout"
        return (errors or lines or [f"exit code {self.exit_code}"])[-1]


def run(
    command: str,
    folder: Path,
    environment: Mapping[str, str],
    *,
    tag: str,
    timeout: float | None,
    has_done_enough: Callable[[], bool],
) -> Outcome:
    """Run `command` until it exits, times out or has done enough.

    `tag` is the name of a variable in `environment` whose value no other command has. It finds
    the processes that have left the command's session, as torchrun's ranks do.
    """
    deadline = time.monotonic() + (timeout or math.inf)
    output = bytearray()
    shell = shutil.which("bash") or "/bin/sh"
    with subprocess.Popen(
        [shell, "-c", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout is not None
        pipe = process.stdout.fileno()
        try:
            timed_out = False
            while process.poll() is None and not has_done_enough() and not timed_out:
                if not _drain(pipe, output):
                    time.sleep(_POLL_SECONDS)
                timed_out = time.monotonic() > deadline
            exit_code = process.poll()
        finally:
            with uninterrupted():
                _kill_all(process.pid, os.fsencode(f"{tag}={environment[tag]}"))
        _drain(pipe, output)
    return Outcome(exit_code, timed_out and exit_code is None, output.decode(errors="replace"))


def _drain(pipe: int, output: bytearray) -> bool:
    """Keep the end of what has been printed. False if there was nothing new."""
    ready, _, _ = select.select([pipe], [], [], 0)
    data = os.read(pipe, 2**20) if ready else b""
    output += data
    del output[:-_OUTPUT_BYTES]
    return bool(data)


def _kill_all(session: int, tag: bytes) -> None:
    while processes := list(_processes(session, tag)):
        for pid in processes:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def _processes(session: int, tag: bytes) -> Iterator[int]:
    """The living processes that the command started."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, _, its_session = (
                (folder / "stat").read_bytes().rpartition(b")")[2].split()[:4]
            )
            if state != b"Z" and (
                int(its_session) == session or tag in (folder / "environ").read_bytes().split(b"\0")
            ):
                os.kill(int(folder.name), 0)  # one that runs as another user is beyond us
                yield int(folder.name)


@contextmanager
def _handling(numbers: tuple[signal.Signals, ...], handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off a Ctrl-C, or a request to end, until some cleaning up is finished."""
    received: list[int] = []
    with _handling(_ENDING_SIGNALS, lambda number, frame: received.append(number)):
        yield
    if received:
        signal.raise_signal(received[0])


def ending_cleanly() -> AbstractContextManager[None]:
    """Turn the signals that would end this process into SystemExit, so that it cleans up."""

    def leave(number: int, frame: FrameType | None) -> None:
        raise SystemExit(128 + number)

    fatal = tuple(n for n in _ENDING_SIGNALS if signal.getsignal(n) == signal.SIG_DFL)
    return _handling(fatal, leave)
