"""Runs a target's check in a child process, where it may crash or hang."""

import ctypes
import itertools
import mmap
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tools.fuzz.mutate import Sample, lines, tokens

Check = Callable[[Sample], object]

_PATIENCE = 20  # seconds for one input
_SHRINKING = 30  # seconds for one fault
_HEADLINE = re.compile(r"^(?:FAULT: |SUMMARY: |.*runtime error: |.*Assertion ).*", re.MULTILINE)


class Fault(NamedTuple):
    kind: str  # The same for every input that has this fault.
    log: str


def first_fault(check: Check, samples: Iterable[Sample]) -> tuple[int, Fault | None]:
    """How many of the samples pass, and what is wrong with the next."""
    passed = ctypes.c_uint64.from_buffer(mmap.mmap(-1, 8))
    with tempfile.TemporaryFile() as output:
        if (child := os.fork()) == 0:
            os.dup2(output.fileno(), sys.stderr.fileno())
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            try:
                for sample in samples:
                    signal.alarm(_PATIENCE)
                    check(sample)
                    passed.value += 1
                os._exit(0)
            except Exception as error:
                traceback.print_exc()
                print(f"FAULT: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        log = output.read().decode(errors="replace")
    if status == 0:
        return passed.value, None
    if status == -signal.SIGALRM:
        return passed.value, Fault(f"no answer in {_PATIENCE} s", log)
    headline = _HEADLINE.search(log)
    kind = re.sub(r"0x\w+|(?<!:)\b\d+", "N", headline[0]) if headline else f"exit status {status}"
    return passed.value, Fault(kind.removeprefix("FAULT: "), log)


def shrink(check: Check, sample: Sample, kind: str) -> Sample:
    """The sample, less the lines and then the tokens that its fault does not need."""
    end = time.monotonic() + _SHRINKING
    for split, halvings in itertools.product((lines, tokens), range(1, 12)):
        parts = split(sample.data)
        size = len(parts) >> halvings or int(len(parts) >> halvings - 1 == 1)
        for start in reversed(range(0, len(parts), size) if size else ()):
            if time.monotonic() > end:
                return sample
            fewer = parts[:start] + parts[start + size :]
            shorter = sample._replace(data=b"".join(fewer))
            if (fault := first_fault(check, [shorter])[1]) and fault.kind == kind:
                sample, parts = shorter, fewer
    return sample
