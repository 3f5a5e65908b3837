"""Runs cases in forked workers, so that a crash or a hang costs one case and no new import."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import cast

from npuport.conformance.outcomes import CaseOutcome


class Channel:
    """A worker's line to its supervisor."""

    def __init__(self, connection: Connection, done: set[str], cpu_seconds: float | None) -> None:
        self._connection, self._cpu_seconds = connection, cpu_seconds
        self.done = done
        """The cases that an earlier worker finished or died in. They must not be run again."""

    def begin(self, case: str) -> None:
        self._connection.send(case)
        signal.setitimer(signal.ITIMER_PROF, self._cpu_seconds or 0)  # SIGPROF ends the process.

    def finish(self, outcome: CaseOutcome) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._connection.send(outcome)


Job = Callable[[Channel], None]


def _work(job: Job, channel: Channel, verbose: bool) -> None:
    os.setsid()  # The supervisor ends the group, with any ranks that a test left behind.
    if not verbose:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)
    job(channel)
    sys.stdout.flush()
    os._exit(0)  # Neither wait for a test's threads, nor run torch_npu's exit hooks.


def supervise(
    name: str, job: Job, timeout: float, verbose: bool, cpu_seconds: float | None = None
) -> Iterator[CaseOutcome]:
    """The outcomes of a job's cases. A worker that dies outside any case is blamed on `name`."""
    done: set[str] = set()
    gc.freeze()  # A collection in the worker would copy every page that holds an object.
    while name not in done:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.get_context("fork").Process(
            target=_work, args=(job, Channel(sender, done, cpu_seconds), verbose)
        )
        worker.start()
        sender.close()
        running, hung = name, False
        try:
            with receiver, contextlib.suppress(EOFError):
                while not (hung := not receiver.poll(timeout)):
                    message = receiver.recv()
                    running = message if isinstance(message, str) else name
                    if isinstance(message, CaseOutcome):
                        done.add(message.case)
                        yield message
            worker.join(0 if hung else timeout)
            status = worker.exitcode
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(cast(int, worker.pid), signal.SIGKILL)
            worker.join()
        if status == 0 and running == name:
            return
        done.add(running)
        if status is None:
            yield CaseOutcome(running, "hang", f"no result within {timeout:g} s")
        elif status == -signal.SIGPROF:
            yield CaseOutcome(running, "hang", f"no result within {cpu_seconds} s of CPU time")
        else:
            cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            yield CaseOutcome(running, "crash", cause)
