"""`npu_port.json`: what npuport wrote into a project, and from what.

It is how a hand edit, a person's own file and an outdated ported file are recognised. The generated
scripts read it too. docs/port.md describes the format.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from npuport.errors import UsageError
from npuport.language import tr
from npuport.port.run_findings import StoredRunFinding
from npuport.redact import redact

NAME = "npu_port.json"
FORMAT = 1
PORTED_SUFFIX = ".npu"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Origin:
    """Where a ported file came from."""

    original: str
    """The digest of the original when the ported file was made."""
    written: str | None
    """The digest of what npuport wrote; None if a person wrote the ported file."""


@dataclass
class Manifest:
    """Paths are relative to the project, with forward slashes."""

    ported_files: dict[str, Origin] = field(default_factory=dict)
    """By the original's path."""
    generated: dict[str, str] = field(default_factory=dict)
    """The digest of each other file, as npuport wrote it."""
    applied: list[str] = field(default_factory=list)
    """The originals that their ported files have replaced."""
    adapters: dict[str, list[str]] = field(default_factory=dict)
    """The names that applied files take from the npu_ops.py of each folder."""
    pending_adapters: dict[str, list[str]] = field(default_factory=dict)
    """Likewise for the ported files."""
    fixes: list[str] = field(default_factory=list)
    """The run-time fixes that npu_compat.py carries."""
    run_findings: list[StoredRunFinding] = field(default_factory=list)
    """Stored as `lessons`."""
    commands: list[str] = field(default_factory=list)
    """The latest `--run`s. Stored as `command` and `further_commands`, credentials masked."""
    command_masked: bool = False
    """Whether any were, so that they cannot be run as they stand."""
    steps: int | None = None
    """The `--steps` that went with them."""
    tiny: bool = False
    """Whether `--tiny` did."""
    exclude: list[str] = field(default_factory=list)
    """The patterns that the latest review left out."""
    left_out: dict[str, Origin] = field(default_factory=dict)
    """The ported files whose originals the latest review left out."""
    listed: list[str] | None = None
    """The keys of `twins` as npuport wrote them, which shows an entry that a person removed."""
    failed: str | None = None
    """The digest of the port, if it failed its verification."""

    def entry(self, name: str) -> Origin | None:
        return self.ported_files.get(name) or self.left_out.get(name)

    @classmethod
    def load(cls, root: Path) -> "Manifest":
        """The project's manifest; an empty one if it has none."""
        path = root / NAME
        if not path.exists():
            return cls()
        try:
            fields = json.loads(path.read_bytes())
            version = fields.pop("format")
            if version > FORMAT:
                raise UsageError(
                    tr(
                        "{path} has format {version}, which needs a newer npuport",
                        path=path,
                        version=version,
                    )
                )
            ported_files = {name: Origin(**origin) for name, origin in fields.pop("twins").items()}
            left_out = {name: Origin(**was) for name, was in fields.pop("left_out", {}).items()}
            found = [StoredRunFinding.load(**one) for one in fields.pop("lessons")]
            commands = [fields.pop("command", None), *fields.pop("further_commands", ())]
            fields["commands"] = list(filter(None, commands))
            manifest = cls(
                ported_files=ported_files, left_out=left_out, run_findings=found, **fields
            )
            folders = merged(manifest.adapters, manifest.pending_adapters)
            check_inside(
                (*ported_files, *left_out, *manifest.generated.keys(), *manifest.applied, *folders)
            )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(
                tr(
                    "{path} is not a manifest of a port ({error}). Restore it, or move it away "
                    "and review again: no ported file that was edited by hand will be overwritten.",
                    path=path,
                    error=error,
                )
            ) from None
        return manifest

    def to_bytes(self) -> bytes:
        commands = list(map(redact, self.commands))
        stored = {
            **asdict(self),
            "format": FORMAT,
            "command": commands[0] if commands else None,
            "command_masked": self.command_masked or commands != self.commands,
            "listed": sorted(self.ported_files),
        }
        if stored.pop("commands")[1:]:
            stored["further_commands"] = commands[1:]
        stored["twins"] = stored.pop("ported_files")
        stored["lessons"] = stored.pop("run_findings")
        text = json.dumps(stored, indent=2, sort_keys=True)
        return f"{text}\n".encode()


def check_inside(names: Iterable[str]) -> None:
    """ValueError for a stored path that leaves the project."""
    for name in names:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(tr("{name} is outside the project", name=name))


def merged(*uses: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Several tables of adapters by folder, as one."""
    folders = {folder for use in uses for folder in use}
    return {
        folder: sorted({name for use in uses for name in use.get(folder, ())})
        for folder in sorted(folders)
    }


def ported_path(root: Path, original: str) -> Path:
    return root / (original + PORTED_SUFFIX)


def find_ported_files(root: Path, files: Iterable[str]) -> list[str]:
    """Those of `files` that have a ported file on disk, whoever wrote it.

    Only a name with a suffix counts: Dockerfile.npu is a common name for a file in its own right.
    A folder with a manifest of its own is another project.
    """
    return sorted(
        name
        for name in files
        if os.path.isfile(f"{root}/{name}{PORTED_SUFFIX}")  # noqa: PTH113  A Path is slow to make.
        and (path := PurePosixPath(name)).suffix
        and (root / name).is_file()
        and not (root / name).is_symlink()
        and not any(os.path.lexists(root / folder / NAME) for folder in path.parents[:-1])
    )
