"""Matches the lines of an original and of its ported file."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from rapidfuzz.fuzz import ratio

from npuport.fs.lines import align
from npuport.verify.instrument.plan import LineMap

_COMPUTES_NOTHING = re.compile(rb"\s*(?:#.*|(?:from\s+\S+\s+)?import\s[^;]*)?")
_ALIKE = 60  # percent

_Line = tuple[int, bytes]


def line_maps(original: bytes, ported_file: bytes) -> tuple[LineMap, LineMap]:
    """Number the lines of an original and of its ported file so that counterparts share a number.

    That is the original's number. Lines that cannot be paired one to one take the number of the
    first of them.
    """
    before: LineMap = []
    after: LineMap = []
    old_lines, new_lines = original.splitlines(), ported_file.splitlines()
    for tag, old, old_end, new, new_end in align(old_lines, new_lines):
        if tag == "equal":
            before.append((old + 1, old_end, old + 1, 1))
            after.append((new + 1, new_end, old + 1, 1))
            continue
        for olds, news in _groups(_code(old_lines, old, old_end), _code(new_lines, new, new_end)):
            number = olds[0][0] if olds else 0
            before += [(olds[0][0], olds[-1][0], number, 0)] if olds else []
            after += [(news[0][0], news[-1][0], number, 0)] if news else []
        # The first run that holds a line counts, so these take what is left, such as imports.
        before.append((old + 1, old_end, old + 1, 0))
        after.append((new + 1, new_end, old + 1 if old_end > old else 0, 0))
    return before, after


def _code(lines: Sequence[bytes], start: int, end: int) -> list[_Line]:
    numbered = enumerate(lines[start:end], start=start + 1)
    return [(n, line.strip()) for n, line in numbered if not _COMPUTES_NOTHING.fullmatch(line)]


def _groups(old: list[_Line], new: list[_Line]) -> Iterator[tuple[list[_Line], list[_Line]]]:
    """Pairs from both ends of a changed stretch, and what lies between them as one group."""
    fewer = min(len(old), len(new))
    front, back = fewer, 0
    if len(old) != len(new):
        front, back = _alike(old, new), _alike(old[::-1], new[::-1])
        # Where the two ends overlap, either may be wrong. And a call may have moved from the last
        # line that looks alike to a new line beside it.
        front, back = max(min(front, fewer - back) - 1, 0), max(min(back, fewer - front) - 1, 0)
    yield from (([old[n]], [new[n]]) for n in (*range(front), *range(-back, 0)))
    yield old[front : len(old) - back], new[front : len(new) - back]


def _alike(old: list[_Line], new: list[_Line]) -> int:
    scores = (ratio(a, b) for (_, a), (_, b) in zip(old, new, strict=False))
    return sum(1 for _ in takewhile(lambda score: score >= _ALIKE, scores))
