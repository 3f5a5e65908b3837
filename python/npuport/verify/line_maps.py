"""Matches the lines of an original and of its ported file."""

from npuport.fs.lines import align
from npuport.verify.instrument.plan import LineMap


def line_maps(original: bytes, ported_file: bytes) -> tuple[LineMap, LineMap]:
    """Number the lines of an original and of its ported file so that counterparts share a number.

    That is the original's number. Where a stretch was rewritten to another length, all of its
    lines take the number of its first.
    """
    before: LineMap = []
    after: LineMap = []
    for _, old, old_end, new, new_end in align(original.splitlines(), ported_file.splitlines()):
        stride = int(old_end - old == new_end - new)
        before.append((old + 1, old_end, old + 1, stride))
        after.append((new + 1, new_end, old + 1 if old_end > old else 0, stride))
    return before, after
