"""Runs a command, and leaves no process of it behind."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from .linux import PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, prctl

_FORWARDED_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def execute(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Become the command, without the signals that Python ignores."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], list(command), environment)


def supervise(start: Callable[[], NoReturn], lifeline: int | None = None) -> int:
    """Call `start` in a child, and give its exit status, or minus the signal that ended it.

    Once it has ended, or the pipe `lifeline` has lost its writer, every descendant is killed:
    also those that left its session, as torchrun's ranks do.
    """
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    child = os.fork()
    if child == 0:
        try:
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            start()
        except OSError as error:
            print(f"cannot start the command: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(126)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends Ctrl-C to the child too.
    for number in _FORWARDED_SIGNALS:
        signal.signal(number, lambda received, _: os.kill(child, received))
    try:
        while True:
            ended, status = os.waitpid(-1, 0 if lifeline is None else os.WNOHANG)
            if ended == child:
                return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            if lifeline is not None and not ended and select.select([lifeline], [], [], 0.02)[0]:
                return -signal.SIGKILL
    finally:
        for number in _FORWARDED_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        _kill_descendants()


def _kill_descendants() -> None:
    """Each orphan becomes our child, so killing children until none is left reaches them all."""
    while True:
        killed = False
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):  # One that runs as another user is beyond us.
                parent = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
                if parent == os.getpid():
                    os.kill(int(process.name), signal.SIGKILL)
                    killed = True
        if not killed:
            return
        os.wait()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
