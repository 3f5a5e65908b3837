"""Finds out who wrote a ported file, and for which version of its original.

The project's manifest may be gone, or another review may have written the file since. So the
manifests of the folders above and below count too, and so does a note in the file's extended
attributes. The file's text holds no marker: it differs from the original only at a blocker.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from npuport.errors import UsageError
from npuport.port.generated import COMPAT, is_generated
from npuport.port.manifest import NAME, Manifest, Origin, digest, ported_path

UNKNOWN = ""
"""In place of the digest of an original that cannot be named."""

_ATTRIBUTE = "user.npuport.origin"
_ADDED_FILES = re.compile(rb"\bnpu_(compat|ops|include)\b")
_ASCEND = re.compile(rb"ascend|hccl|(?<![a-z])npu", re.IGNORECASE)


def note_of(origin: Origin) -> dict[str, bytes]:
    """The extended attributes for a ported file that npuport writes."""
    return {_ATTRIBUTE: f"{origin.original} {origin.written}".encode()}


class Provenance:
    """What is known of the ported files under `root`, whose manifest is `manifest`."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self._root = root
        self._manifest = manifest
        self._manifests = {root: manifest}

    def unedited(self, name: str, content: bytes) -> list[Origin]:
        """The origins by which npuport wrote exactly `content`. Empty if it is not known to."""
        written = digest(content)
        return [origin for origin in self._origins(name) if origin.written == written]

    def of_edited(self, name: str, content: bytes, rewritten: bytes | None) -> Origin | None:
        """The origin of a ported file that is not `unedited`; None if a person has just made it."""
        if own := self._manifest.entry(name):
            return own
        if self._was_released(name):
            return None
        original = (self._root / name).read_bytes()
        if origins := self._origins(name):
            current = digest(original)
            return next((origin for origin in origins if origin.original == current), origins[0])
        if self._may_be_generated(name, content, original, rewritten):
            return Origin(UNKNOWN, written=None)
        return None

    def _origins(self, name: str) -> list[Origin]:
        path = self._root / name
        entries = [
            self._manifest_in(folder).entry(path.relative_to(folder).as_posix())
            for folder in path.parents
        ]
        with suppress(OSError, ValueError):
            note = os.getxattr(ported_path(self._root, name), _ATTRIBUTE)
            original, written = note.decode().split()
            entries.append(Origin(original, written))
        return [entry for entry in entries if entry]

    def _manifest_in(self, folder: Path) -> Manifest:
        if folder not in self._manifests:
            self._manifests[folder] = Manifest()
            with suppress(UsageError, OSError):
                self._manifests[folder] = Manifest.load(folder)
        return self._manifests[folder]

    def _was_released(self, name: str) -> bool:
        """Whether a person removed the file's entry, which says that the file is up to date."""
        if self._manifest.listed is not None:
            return name in self._manifest.listed
        saved = ported_path(self._root, name).stat().st_mtime_ns
        return (self._root / NAME).exists() and saved >= (self._root / name).stat().st_mtime_ns

    def _may_be_generated(
        self, name: str, content: bytes, original: bytes, rewritten: bytes | None
    ) -> bool:
        """Judge by the text, for a file of which nothing is known. A doubt counts as yes."""
        added = _lines(rewritten or original) - _lines(original)
        shares_rewrite = not added.isdisjoint(_lines(content))
        if (self._root / NAME).exists():
            return shares_rewrite
        if _ADDED_FILES.search(content):
            return True
        was_reviewed = any(is_generated(folder / COMPAT) for folder in (self._root / name).parents)
        names_ascend = not name.endswith(".py") and _ASCEND.search(content) is not None
        return was_reviewed and (shares_rewrite or names_ascend)


def _lines(text: bytes) -> set[bytes]:
    return {line.strip() for line in text.splitlines()} - {b""}
