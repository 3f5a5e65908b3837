"""The originals that `apply` replaced: git holds them, or the folder `.npuport` does."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from npuport.errors import UsageError
from npuport.fs import git
from npuport.fs.changes import Changes, mode_of
from npuport.fs.project import KEPT_FOLDER
from npuport.language import tr
from npuport.port.manifest import Manifest, check_inside, digest

_FORMAT = 1


@dataclass(frozen=True)
class Replaced:
    """What it takes to undo the replacement of one file."""

    original: str
    """The original's digest."""
    blob: str | None
    """Its id in git; None if a copy was kept."""
    written: str | None
    """The digest of the ported file as npuport wrote it."""
    lessons: list[dict[str, Any]]


class Originals:
    """The replaced originals under `root`. A file that was applied again has several."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / KEPT_FOLDER
        self._index = self._folder / "originals.json"
        self._history = self._load()

    @property
    def replaced(self) -> dict[str, Replaced]:
        """Each file's latest replacement."""
        return {name: entries[-1] for name, entries in self._history.items()}

    def keep(
        self, originals: Mapping[str, bytes], manifest: Manifest, changes: Changes
    ) -> list[str]:
        """Add `originals`, by path. Returns those that git does not hold, which are copied."""
        committed = self._committed()
        copied = []
        changes.write(self._folder / ".gitignore", b"*\n")
        for name, content in originals.items():
            blob = committed.get(name)
            entry = Replaced(
                original=digest(content),
                blob=blob if blob and blob == _blob_id(content, like=blob) else None,
                written=manifest.ported_files[name].written,
                lessons=[
                    one.finding for one in manifest.run_findings if one.finding["file"] == name
                ],
            )
            self._history.setdefault(name, []).append(entry)
            if entry.blob is None:
                changes.write(self._copy(name, entry), content, mode_of(self._root / name))
                copied.append(name)
        self.save(changes)
        return copied

    def read(self, name: str) -> bytes | None:
        """A file's latest original; None if it is no longer where it was kept."""
        entry = self._history[name][-1]
        copy = self._copy(name, entry)
        content: bytes | None
        if entry.blob:
            content = git.ask(self._root, "cat-file", "blob", "--end-of-options", entry.blob)
        else:
            content = copy.read_bytes() if copy.is_file() else None
        return content if content is not None and digest(content) == entry.original else None

    def forget_latest(self) -> list[Path]:
        """Drop each file's latest replacement. Returns the copies that are no longer needed."""
        copies = {self._copy(name, entry) for name, entry in self.replaced.items()}
        self._history = {name: all_[:-1] for name, all_ in self._history.items() if all_[:-1]}
        needed = {self._copy(name, one) for name, rest in self._history.items() for one in rest}
        return sorted(copies - needed)

    def save(self, changes: Changes) -> None:
        files = {name: list(map(asdict, entries)) for name, entries in self._history.items()}
        text = json.dumps({"format": _FORMAT, "files": files}, indent=2, sort_keys=True)
        changes.write(self._index, f"{text}\n".encode())

    def _copy(self, name: str, entry: Replaced) -> Path:
        """Named by content too, so that a later original of the same file does not replace it."""
        key = digest(f"{name}\0{entry.original}".encode())[:16]
        return self._folder / f"{PurePosixPath(name).name[-50:]}.{key}.orig"

    def _load(self) -> dict[str, list[Replaced]]:
        if not self._index.exists():
            return {}
        try:
            fields = json.loads(self._index.read_bytes())
            if fields["format"] > _FORMAT:
                raise UsageError(tr("{index} needs a newer npuport", index=self._index))
            check_inside(fields["files"])
            return {
                name: [Replaced(**entry) for entry in entries]
                for name, entries in fields["files"].items()
                if entries
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UsageError(
                tr(
                    "{index} is not a list of replaced originals ({error}). Move it away; the "
                    "copies beside it can still be put back by hand.",
                    index=self._index,
                    error=error,
                )
            ) from None

    def _committed(self) -> dict[str, str]:
        """The blob of each file in the checked-out commit. Empty outside a repository."""
        rows = os.fsdecode(git.ask(self._root, "ls-tree", "-r", "-z", "HEAD")).split("\0")[:-1]
        return {name: about.split()[2] for about, name in (row.split("\t", 1) for row in rows)}


def _blob_id(content: bytes, like: str) -> str:
    """git's name for exactly these bytes, in a repository whose ids are as long as `like`."""
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()
