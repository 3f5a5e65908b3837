"""Runs a shell command in a sandbox, and leaves no process of it behind."""

import math
import os
import pickle
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from types import FrameType
from typing import Any

from npuport import runtime
from npuport.redact import Redactor
from npuport.runtime.sandbox.isolation import Sandbox

_KEPT_BYTES = 2**16
_SHOWN_CHARACTERS = 8000
_POLL_SECONDS = 0.05
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class CommandResult:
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
    sandbox: Sandbox,
    environment: Mapping[str, str],
    *,
    replaced: Mapping[str, bytes],
    shared: Sequence[Path],
    writes: Path,
    timeout: float | None,
    has_done_enough: Callable[[], bool],
) -> CommandResult:
    """Run `command` in the project until it exits, times out or has done enough.

    The files that it writes are kept in the new folder `writes`.
    """
    deadline = time.monotonic() + (timeout or math.inf)
    output = bytearray()
    words = [shutil.which("bash") or "/bin/sh", "-c", command]
    arguments = (words, sandbox.project, dict(environment), dict(replaced), list(shared))
    # The supervisor ends the command when its input closes, as it does if we are killed.
    with subprocess.Popen(
        [sys.executable, "-E", "-S", "-m", "sandbox"],
        cwd=Path(runtime.__file__).parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as supervisor:
        assert supervisor.stdin is not None
        assert supervisor.stdout is not None
        pipe = supervisor.stdout.fileno()
        try:
            pickle.dump((astuple(sandbox), arguments, writes), supervisor.stdin)
            supervisor.stdin.flush()
            timed_out = False
            while supervisor.poll() is None and not has_done_enough() and not timed_out:
                if not _drain(pipe, output):
                    time.sleep(_POLL_SECONDS)
                timed_out = time.monotonic() > deadline
            exit_code = supervisor.poll()
        finally:
            with uninterrupted():
                supervisor.stdin.close()
                supervisor.wait()
        _drain(pipe, output)
    # Masked before it is cut, or the cut could leave the end of a credential unrecognised.
    shown = Redactor([command])(output.decode(errors="replace"))[-_SHOWN_CHARACTERS:]
    return CommandResult(exit_code, timed_out and exit_code is None, shown)


def _drain(pipe: int, output: bytearray) -> bool:
    """Keep the end of what has been printed. False if there was nothing new."""
    ready, _, _ = select.select([pipe], [], [], 0)
    data = os.read(pipe, 2**20) if ready else b""
    output += data
    del output[:-_KEPT_BYTES]
    return bool(data)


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
