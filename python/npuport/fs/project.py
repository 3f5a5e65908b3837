"""Finds a project's files, and turns those that the scan reads into UTF-8 and back."""

import io
import json
import os
import stat
import tokenize
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from npuport._native import scan as native
from npuport.errors import UsageError

MAX_FILE_BYTES = 4 * 2**20
MAX_NOTEBOOK_BYTES = 32 * 2**20  # Most of a notebook is its pictures.

KEPT_FOLDER = ".npuport"
"""Where `apply` keeps the originals that it has replaced."""

_FOREIGN_FOLDERS = {
    KEPT_FOLDER,
    ".npu_overlay",
    ".git",
    ".hg",
    ".svn",
    ".ipynb_checkpoints",
    "__pycache__",
    "node_modules",
    "npu_include",
}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_TEMPORARY = ".npuport-"
_PORT_RUNTIME = {"npu_compat.py", "npu_ops.py"}

_Ignores = tuple[tuple[str, GitIgnoreSpec], ...]  # a folder's prefix, and its patterns


@dataclass(frozen=True, order=True)
class Unreadable:
    file: str
    reason: str
    scanned: bool = False
    """Whether the rules read it all the same."""


@dataclass(frozen=True)
class Source:
    text: bytes  # UTF-8 with no byte order mark; bytes that were not text pass unchanged
    encoding: str

    @property
    def is_decoded(self) -> bool:
        """Whether all of it was text in its encoding."""
        return self.text.decode(errors="replace").encode() == self.text

    def encode(self, text: bytes) -> bytes:
        """`text` as this file was saved."""
        return text.decode(errors="surrogateescape").encode(self.encoding, "surrogateescape")


@dataclass
class Project:
    sources: dict[str, Source] = field(default_factory=dict)
    other_files: list[str] = field(default_factory=list)  # counted, but not read
    unreadable: list[Unreadable] = field(default_factory=list)


def read_project(
    root: Path, *, exclude: Iterable[str], skip: Collection[str], overlay: Mapping[str, bytes]
) -> Project:
    """Reads what the scan understands under `root`. A bad file is noted, and stops nothing."""
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder")
    project = Project()
    for path in sorted(_walk(root, exclude, project.unreadable)):
        if path in skip:
            continue
        try:
            if language := native.language_of(path):
                data = overlay[path] if path in overlay else _read(root / path, language)
                project.sources[path] = _decode(data, language)
            else:
                project.other_files.append(path)
        except (OSError, SyntaxError, LookupError, ValueError) as error:
            project.other_files.append(path)
            project.unreadable.append(Unreadable(path, _reason(error)))
    return project


def read_source(root: Path, path: str) -> Source:
    """A text file whose name tells no language. ValueError, with the reason, if it is none."""
    try:
        return _decode(_read(root / path, ""), "")
    except OSError as error:
        raise ValueError(_reason(error)) from error


def list_files(root: Path, exclude: Iterable[str]) -> set[str]:
    """The files under `root` that a review does not leave out."""
    return set(_walk(root, exclude, []))


def text_of(path: str, data: bytes) -> str:
    """A file's text as the scan reads it, for showing. ValueError if it has none."""
    try:
        return _decode(data, native.language_of(path) or "").text.decode(errors="replace")
    except (SyntaxError, LookupError) as error:
        raise ValueError(str(error)) from error


def _read(path: Path, language: str) -> bytes:
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        raise ValueError(f"a symbolic link to {path.readlink()}, which is not followed")
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("not a regular file")
    limit = MAX_NOTEBOOK_BYTES if language == "Notebook" else MAX_FILE_BYTES
    if status.st_size > limit:
        raise ValueError(f"larger than the limit of {limit // 2**20} MiB")
    return path.read_bytes()


def _decode(data: bytes, language: str) -> Source:
    if language == "Python":
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    else:
        encoding = json.detect_encoding(data)
    text = data.decode(encoding, "surrogateescape")
    if "\0" in text:
        raise ValueError("a binary file")
    return Source(text.encode(errors="surrogateescape"), encoding)


def _walk(root: Path, exclude: Iterable[str], unreadable: list[Unreadable]) -> Iterator[str]:
    try:
        excluded = GitIgnoreSpec.from_lines(exclude)
    except ValueError as error:
        raise UsageError(f"cannot exclude files: {error}") from error
    pending: list[tuple[str, _Ignores]] = [("", ())]
    while pending:
        folder, ignores = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(root / folder)}
        except OSError as error:
            unreadable.append(Unreadable(folder or ".", _reason(error)))
            continue
        if folder and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            continue
        if ".gitignore" in entries:
            try:
                ignores = ((folder, _read_ignores(root / folder / ".gitignore")), *ignores)
            except (OSError, ValueError) as error:
                unreadable.append(Unreadable(folder + ".gitignore", _reason(error)))

        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            path = folder + name + "/" * is_folder
            if name in _FOREIGN_FOLDERS or name.startswith(_TEMPORARY):
                continue
            if _is_ignored(path, (("", excluded), *ignores)):
                continue
            if (shown := os.fsencode(path).decode(errors="replace")) != path:
                unreadable.append(Unreadable(shown, "its name is not UTF-8"))
            elif is_folder:
                pending.append((path, ignores))
            elif not name.endswith(".npu") and name not in _PORT_RUNTIME:
                yield path


def _read_ignores(path: Path) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(path.read_text("utf-8-sig", "replace").splitlines())


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    """As in git, the nearest file with a pattern for `path` decides."""
    for folder, patterns in ignores:
        verdict = patterns.check_file(path.removeprefix(folder)).include
        if verdict is not None:
            return verdict
    return False


def _reason(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)
