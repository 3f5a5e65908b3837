"""Scratch copies of a project, as the original and as the port."""

import difflib
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from npuport.errors import UsageError
from npuport.verify.probe.plan import LineMap


def copy_project(source: Path, copy: Path, scratch: Path, replaced: Mapping[str, bytes]) -> None:
    """Copy `source`, with the files of `replaced` laid over it. Nothing in it leads back."""
    entries = list(_entries(source, scratch))
    needed = sum(entry.stat().st_size for entry in entries if entry.is_file(follow_symlinks=False))
    free = shutil.disk_usage(scratch).free
    if needed > free:
        raise UsageError(
            f"a scratch copy of {source} needs {needed / 1e9:.1f} GB, and {scratch.parent} has "
            f"{free / 1e9:.1f} GB free. Set TMPDIR to a larger disk, or keep the data outside the "
            "project and link to it."
        )
    copy.mkdir(parents=True)
    for entry in entries:
        path = Path(entry.path)
        target = copy / path.relative_to(source)
        if entry.is_symlink():
            leads_to = Path(os.path.realpath(path))
            inside = leads_to.is_relative_to(source)
            target.symlink_to(copy / leads_to.relative_to(source) if inside else leads_to)
        elif _is_environment(entry):
            target.symlink_to(path)
        elif entry.is_dir():
            target.mkdir()
        elif entry.is_file() and os.access(path, os.R_OK):
            shutil.copy2(path, target)
            target.chmod(entry.stat().st_mode | stat.S_IWUSR)
    for name, content in replaced.items():
        _replace(copy, name, content)


def _entries(folder: Path, scratch: Path) -> Iterator[os.DirEntry[str]]:
    """Everything under `folder`, parents first, without following links."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        # Byte code is checked by time and size only, so a twin could pass for its original.
        if entry.name != "__pycache__" and Path(entry.path) != scratch:
            yield entry
            if entry.is_dir(follow_symlinks=False) and not _is_environment(entry):
                yield from _entries(Path(entry.path), scratch)


def _is_environment(entry: os.DirEntry[str]) -> bool:
    return any(os.access(Path(entry.path, sign), os.F_OK) for sign in ("pyvenv.cfg", "conda-meta"))


def _replace(copy: Path, name: str, content: bytes) -> None:
    target = copy / name
    if not Path(os.path.realpath(target.parent)).is_relative_to(copy):
        raise UsageError(f"cannot verify the port of {name}: it lies outside the project")
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = target.stat().st_mode if target.exists() else None
    target.unlink(missing_ok=True)
    target.write_bytes(content)
    if mode is not None:
        target.chmod(mode | stat.S_IWUSR)


def remove(folder: Path) -> None:
    """Remove a folder, even where the command has made parts of it read-only."""
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
    if folder.exists():
        shutil.rmtree(folder)


def line_maps(original: bytes, twin: bytes) -> tuple[LineMap, LineMap]:
    """Number the lines of an original and of its twin so that counterparts share a number.

    That is the original's number. Where a stretch was rewritten to another length, all of its
    lines take the number of its first.
    """
    before: LineMap = []
    after: LineMap = []
    matcher = difflib.SequenceMatcher(None, original.splitlines(), twin.splitlines())
    for _, old, old_end, new, new_end in matcher.get_opcodes():
        stride = int(old_end - old == new_end - new)
        before.append((old + 1, old_end, old + 1, stride))
        after.append((new + 1, new_end, old + 1 if old_end > old else 0, stride))
    return before, after
