"""Records settings: numbers that the program chooses, whose effect may be hidden or come late."""

import os
import struct
import time
import zlib
from collections.abc import Sequence
from numbers import Integral

from .recorder import Place, Recorder
from .trace_file import Value


def record(
    recorder: Recorder,
    place: Place,
    name: str,
    numbers: Sequence[float],
    *,
    required: bool = False,
    checksum: int | None = None,
) -> None:
    """Record the next setting at `place`. Each of its numbers is compared by itself."""
    recorder.record(
        ("setting", *place),
        lambda expected: Value(
            "setting",
            name,
            *recorder.project.nearest_site(),
            step=recorder.step,
            time=time.monotonic_ns(),
            required=required and not recorder.in_background,
            shape=(len(numbers),),
            numbers=struct.pack(f"{len(numbers)}d", *numbers),
            checksum=checksum,
        ),
    )


def record_seed(recorder: Recorder, place: Place, seed: object, *, wanted: bool = True) -> None:
    """Record a seed. One that is not `wanted` only takes its turn, unless the reference has it."""
    if isinstance(seed, str | bytes | float):
        seed = zlib.crc32(repr(seed).encode())
    if not isinstance(seed, Integral) or recorder.in_background:
        return
    place = ("seed", *place)
    if (recorder.is_reference and not wanted) or not recorder.expects(("setting", *place)):
        recorder.pass_over(("setting", *place))
    else:
        own = int(seed) % 2**64
        # A control run shows which seeds vary by themselves, but may get the same process id.
        theirs, process = recorder.agree((*place, "process"), (own, os.getpid()))
        if own - os.getpid() == theirs - process:
            own = theirs
        site = recorder.project.nearest_site()
        record(recorder, place, f"seed at {site.file}:{site.line}", [own], checksum=own)
