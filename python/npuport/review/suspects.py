"""The changes in a port that most likely made its run fail, and the code that takes each back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from npuport.fs.lines import align
from npuport.fs.project import text_of
from npuport.port.plan import Port
from npuport.scan import Scan

if TYPE_CHECKING:
    from npuport.verify import Verification

_MOST, _MOST_LINES = 3, 20


@dataclass(frozen=True)
class Suspect:
    file: str
    line: int
    """In the ported file."""
    by_hand: bool
    ported: str
    corrected: str
    """For a hand edit, what npuport would write. For npuport's own change, the original."""


def suspects(
    found: Scan, port: Port, run: "Verification | None", mask: Callable[[str], str]
) -> list[Suspect]:
    """Hand edits first, and then by distance from the failure.

    `mask` is given whole files, since one line of a credential may not show that it is one.
    """
    if run is None:
        return []
    from npuport.verify import Cause  # A scan does not wait for it.

    if {Cause.DIVERGED, Cause.PORT_FAILED}.isdisjoint(failure.cause for failure in run.failures):
        return []
    ranked = []
    for name, planned in port.ported_files.items():
        failed_at = _failing_line(run, name, planned.file.original_line)
        if failed_at is None and not planned.by_hand:
            continue
        own = found.ported_files.get(name) if planned.by_hand else None
        base = own.content if own else (port.root / name).read_bytes()
        try:
            texts = [mask(text_of(name, data)) for data in (planned.file.content, base)]
        except ValueError:
            continue
        for line, ported, corrected in _changes(*texts):
            distance = abs(planned.file.original_line(line) - (failed_at or 0))
            rank = (not planned.by_hand, failed_at is None, distance)
            ranked.append((rank, Suspect(mask(name), line, planned.by_hand, ported, corrected)))
    return [suspect for _, suspect in sorted(ranked, key=lambda pair: pair[0])[:_MOST]]


def _failing_line(run: "Verification", name: str, in_original: Callable[[int], int]) -> int | None:
    if run.divergence and run.divergence.file == name:
        return run.divergence.line
    frame = re.compile(rf'File "{re.escape(name)}", line (\d+)')
    lines = [line for failure in run.failures for line in frame.findall(failure.output)]
    return in_original(int(lines[-1])) if lines else None


def _changes(ported: str, base: str) -> Iterator[tuple[int, str, str]]:
    ours, theirs = (text.encode().splitlines(keepends=True) for text in (ported, base))
    for tag, a, b, c, d in align(ours, theirs):
        if tag != "equal":
            sides = (b"".join(lines[:_MOST_LINES]).decode() for lines in (ours[a:b], theirs[c:d]))
            yield min(a + 1, len(ours)), next(sides), next(sides)
