"""The files that a command is asked to write, any of which may be a pipe or /dev/stdout."""

import os
from collections.abc import Mapping
from pathlib import Path

from npuport.errors import UsageError
from npuport.review.changes import Changes


def is_stream(path: Path) -> bool:
    """Whether `path` must be written to and not replaced."""
    return path.is_fifo() or path.is_char_device() or path == Path("/dev/stdout")


def check_outputs(paths: Mapping[str, Path | None]) -> None:
    """Refuse now what would otherwise fail only after a long run. The keys are the options."""
    taken: dict[Path, str] = {}
    for option, path in paths.items():
        if path is None or is_stream(path):
            continue
        if path.is_dir():
            raise UsageError(f"{option} needs a file, and {path} is a folder")
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise UsageError(f"{other} and {option} both name {path}")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UsageError(f"cannot write {path}: {folder} is not a writable folder")


def write_outputs(outputs: list[tuple[Path, bytes]]) -> None:
    """Write all the files or none, and then the streams."""
    changes = Changes()
    for path, content in outputs:
        if not is_stream(path):
            changes.write(path.resolve(), content)
    changes.commit()
    for path, content in outputs:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
