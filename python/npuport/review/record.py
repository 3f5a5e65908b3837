"""`npu_port.json`: what npuport wrote into a project, and from what.

It is how a hand edit, a person's own file and an outdated twin are recognised. The generated
scripts read it too. docs/port.md describes the format.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from npuport.errors import UsageError

NAME = "npu_port.json"
FORMAT = 1
TWIN_SUFFIX = ".npu"
OVERLAYS = ".npu_overlay"
"""The folder where run_npu.py keeps its overlay trees while they run."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Origin:
    """Where a twin came from."""

    original: str
    """The digest of the original when the twin was made."""
    written: str | None
    """The digest of what npuport wrote; None if a person wrote the twin."""


@dataclass(frozen=True)
class Lesson:
    """A run's finding that the rewrite acted on. Kept, so that a review with no run does too."""

    original: str
    """The digest of the file that the finding is in."""
    finding: dict[str, Any]


@dataclass
class Record:
    """Paths are relative to the project, with forward slashes."""

    twins: dict[str, Origin] = field(default_factory=dict)
    """By the original's path."""
    generated: dict[str, str] = field(default_factory=dict)
    """The digest of each other file, as npuport wrote it."""
    applied: list[str] = field(default_factory=list)
    """The originals that their twins have replaced."""
    adapters: dict[str, list[str]] = field(default_factory=dict)
    """The names that applied files take from the npu_ops.py of each folder."""
    pending_adapters: dict[str, list[str]] = field(default_factory=dict)
    """Likewise for the twins."""
    lessons: list[Lesson] = field(default_factory=list)
    command: str | None = None
    """The latest `--run` command."""
    steps: int | None = None
    """The `--steps` that went with it."""

    @classmethod
    def load(cls, root: Path) -> "Record":
        """The project's record; an empty one if it has none."""
        path = root / NAME
        if not path.exists():
            return cls()
        try:
            fields = json.loads(path.read_bytes())
            version = fields.pop("format")
            if version > FORMAT:
                raise UsageError(f"{path} has format {version}, which needs a newer npuport")
            twins = {name: Origin(**origin) for name, origin in fields.pop("twins").items()}
            lessons = [Lesson(**lesson) for lesson in fields.pop("lessons")]
            record = cls(twins=twins, lessons=lessons, **fields)
            folders = merged(record.adapters, record.pending_adapters)
            for name in (*record.twins, *record.generated.keys(), *record.applied, *folders):
                if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                    raise ValueError(f"{name} is outside the project")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path} is not a record of a port ({error}). Restore it, or move it away: "
                "the twins and scripts that are there will then be kept as hand-written."
            ) from None
        return record

    def to_bytes(self) -> bytes:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=2, sort_keys=True)
        return f"{text}\n".encode()


def merged(*uses: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Several tables of adapters by folder, as one."""
    folders = {folder for use in uses for folder in use}
    return {
        folder: sorted({name for use in uses for name in use.get(folder, ())})
        for folder in sorted(folders)
    }


def twin_path(root: Path, original: str) -> Path:
    return root / (original + TWIN_SUFFIX)


def find_twins(root: Path) -> list[str]:
    """The originals that have a twin on disk, whoever wrote it.

    Only a name with a suffix counts: Dockerfile.npu is a common name for a file in its own right.
    """
    found = []
    for folder, subfolders, files in os.walk(root):
        # A folder with a record of its own is another project.
        subfolders[:] = [
            name
            for name in subfolders
            if name not in (".git", OVERLAYS) and not os.path.lexists(Path(folder, name, NAME))
        ]
        names = set(files)
        found += [
            Path(folder, name).relative_to(root).as_posix()
            for name in files
            if name + TWIN_SUFFIX in names and Path(name).suffix and Path(folder, name).is_file()
        ]
    return sorted(found)
