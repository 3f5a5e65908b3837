"""The file that a report goes to. It replaces only an unedited report of the same project."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from npuport.fs import git
from npuport.port.manifest import digest
from npuport.review.source import without_credentials

_SEAL = re.compile(rb"(.*)<!-- npuport report, format 1, sha256 (\w+) -->\n", re.DOTALL)


@contextmanager
def placed(text: bytes, root: Path, folder: Path, now: datetime) -> Iterator[tuple[Path, bytes]]:
    """The path and content for a report on `root`. The caller writes it with the other outputs.

    A new name is taken at once, so that no other review can take it, and given up on an error.
    The last line holds a digest of the rest, which shows if the report is ever edited.
    """
    mark = f"<!-- npuport project {_identity(root, folder)} -->\n".encode()
    body = text + mark
    sealed = body + f"<!-- npuport report, format 1, sha256 {digest(body)} -->\n".encode()
    suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    paths = (folder / f"CodeReview_Results_{now:%Y-%m-%d}{suffix}.md" for suffix in suffixes)
    for path in paths:
        if _is_replaceable(path, mark):
            yield path, sealed
            return
        try:
            claim = path.open("xb")
        except FileExistsError:
            continue
        try:
            with claim:
                claim.write(sealed)
            yield path, sealed
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return


def _identity(root: Path, folder: Path) -> str:
    """Tells projects apart, even two that had the same path in turn, and names no folder."""
    origin = ""
    if (root / ".git").exists():
        origin = os.fsdecode(git.ask(root, "config", "--get", "remote.origin.url"))
    facts = (os.path.relpath(root, folder), root.stat().st_ino, without_credentials(origin))
    return digest(ascii(facts).encode())[:16]


def _is_replaceable(path: Path, mark: bytes) -> bool:
    if path.is_symlink() or not (path.is_file() and os.access(path, os.R_OK | os.W_OK)):
        return False
    sealed = _SEAL.fullmatch(path.read_bytes())
    return bool(sealed and digest(sealed[1]).encode() == sealed[2] and sealed[1].endswith(mark))
