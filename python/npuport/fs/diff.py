"""The change to one file, as a patch that `git apply` takes."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path


def file_diff(root: Path, name: str, new: bytes) -> Iterator[bytes]:
    """The lines of a patch that gives a file, which need not exist, this content."""
    exists = (root / name).is_file()
    old = (root / name).read_bytes() if exists else b""
    # git ends a line at a line feed alone, where splitlines would also end one at a return.
    sides = [io.BytesIO(text).readlines() for text in (old, new)]
    labels = [_label(f"a/{name}") if exists else b"/dev/null", _label(f"b/{name}")]
    for line in difflib.diff_bytes(difflib.unified_diff, sides[0], sides[1], labels[0], labels[1]):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _label(path: str) -> bytes:
    """A path as git writes it: quoted if it has control characters, and with a tab after spaces."""
    raw = os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda match: b"\\%03o" % match[0][0], raw)
    if escaped != raw:
        return b'"' + escaped + b'"'
    return raw + b"\t" if b" " in raw else raw
