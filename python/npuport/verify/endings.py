"""Compares how the Python processes of two runs ended."""

from collections import Counter
from collections.abc import Iterator

from npuport.verify.result import Difference, Divergence
from npuport.verify.runs import Run


def worse_ending(reference: Run, port: Run) -> Divergence | None:
    """The first process that fails in the port, where the reference's of that name does not.

    A program that the port alone starts, such as a probe for the device, is free to fail.
    """
    shared = {process for process, *_ in reference.plan.logged("endings")}
    excused = Counter((process, _kind(how)) for process, how, *_ in _failures(reference))
    for process, how, file, line in _failures(port):
        if how == "signal" and (port.stopped or reference.stopped):
            continue
        excused[process, _kind(how)] -= 1
        if excused[process, _kind(how)] < 0 and (file or process in shared):
            difference = Difference(process, 0, "ending", process, 1.0, 0.0, float32_pass=False)
            return Divergence(difference, "ending", "", how, file, line)
    return None


def crash(run: Run) -> tuple[str, str] | None:
    """A process that an exception in the project's code ended, with that exception."""
    return next(((process, how) for process, how, file, _ in _failures(run) if file), None)


def _kind(how: str) -> str:
    return how.partition(":")[0]


def _failures(run: Run) -> Iterator[tuple[str, str, str, int]]:
    running: Counter[str] = Counter()
    for process, how, detail, file, line in run.plan.logged("endings"):
        running[process] += {"start": 1, "exit": -1}.get(how, 0)
        if how == "exception":
            file, line = ("", 0) if file.startswith("<") else (file, line)
            yield process, detail, file, line
        elif how == "exit" and detail:
            yield process, f"exit {detail}", file, line
    yield from ((process, "signal", "", 0) for process in running.elements())
