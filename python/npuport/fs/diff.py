"""The change to one file, as a patch that `git apply` takes."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from npuport.fs.lines import align


def file_diff(root: Path, name: str, new: bytes) -> Iterator[bytes]:
    """The lines of a patch that gives a file, which need not exist, this content."""
    exists = (root / name).is_file()
    old = (root / name).read_bytes() if exists else b""
    # git ends a line at a line feed alone, where splitlines would also end one at a return.
    before, after = (io.BytesIO(text).readlines() for text in (old, new))
    if before != after:
        yield b"--- %s\n" % (_label(f"a/{name}") if exists else b"/dev/null")
        yield b"+++ %s\n" % _label(f"b/{name}")
    for hunk in _Aligned(before, after).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield b"@@ -%s +%s @@\n" % (_span(old_start, old_end), _span(new_start, new_end))
        for tag, a, b, c, d in hunk:
            marked = (
                [(b" ", before[a:b])]
                if tag == "equal"
                else [(b"-", before[a:b]), (b"+", after[c:d])]
            )
            for line in (mark + line for mark, lines in marked for line in lines):
                yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


class _Aligned(difflib.SequenceMatcher[bytes]):
    """difflib's grouping into hunks, over our alignment."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        self._blocks = align(old, new)

    def get_opcodes(self) -> list[Any]:
        return list(self._blocks)


def _span(start: int, end: int) -> bytes:
    """A hunk's lines. With none, the format names the line before."""
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)


def _label(path: str) -> bytes:
    """A path as git writes it: quoted if it has control characters, and with a tab after spaces."""
    raw = os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % match[0][0], raw)
    if escaped != raw:
        return b'"' + escaped + b'"'
    return raw + b"\t" if b" " in raw else raw
