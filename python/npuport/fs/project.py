"""Finds a project's files, and turns those that the scan reads into UTF-8 and back."""

import codecs
import io
import os
import re
import stat
import tokenize
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from npuport._native import scan as native
from npuport.errors import UsageError
from npuport.fs import git
from npuport.language import tr, translatable

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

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
_OUR_FILE = re.compile(r".*\.npu|npu_compat\.py|npu_ops\.py|CodeReview_Results_.*\.md", re.DOTALL)

_SCRIPT_SUFFIXES = (".job", ".sub", ".run", ".sb", ".batch", ".qsub", ".script")
_ASCII_LOCALE = translatable("its name needs a UTF-8 locale; set PYTHONUTF8=1")
_NO_SUBMODULE = translatable(
    "a submodule that is not checked out; run `git submodule update --init --recursive`"
)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}

_Ignores = tuple[tuple[str, "GitIgnoreSpec"], ...]  # a folder's prefix, and its patterns


@dataclass(frozen=True, order=True)
class Unreadable:
    file: str
    reason: str
    scanned: bool = False
    """Whether the rules read all of it that could hold a blocker."""


@dataclass(frozen=True)
class Source:
    text: bytes  # UTF-8 with no byte order mark; bytes that were not text pass unchanged
    encoding: str
    byte_order_mark: bytes = b""
    line_end: bytes = b"\n"  # what stands for each line feed of `text`

    @property
    def is_decoded(self) -> bool:
        """Whether all of it was text in its encoding."""
        return self.text.decode(errors="replace").encode() == self.text

    def encode(self, text: bytes) -> bytes:
        """`text` as this file was saved."""
        if self.encoding == "utf-8" and self.line_end == b"\n":
            return self.byte_order_mark + text
        decoded = text.replace(b"\n", self.line_end).decode(errors="surrogateescape")
        return self.byte_order_mark + decoded.encode(self.encoding, "surrogateescape")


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
        raise UsageError(tr("{root} is not a folder", root=root))
    project = Project()
    failed: dict[str, str] = {}
    for path in sorted(_Walk(root, exclude, project.unreadable)):
        if path in skip:
            continue
        try:
            if language := language_at(root, path):
                data = overlay[path] if path in overlay else _read(root, path, language)
                project.sources[path] = decode(data, language)
            else:
                project.other_files.append(path)
        except (OSError, SyntaxError, LookupError, ValueError) as error:
            project.other_files.append(path)
            failed[path] = _reason(error)
    project.unreadable += (
        Unreadable(path, reason, scanned=_links_to(root, path, project.sources))
        for path, reason in failed.items()
    )
    return project


def read_source(root: Path, path: str) -> Source:
    """A text file whose name tells no language. ValueError, with the reason, if it is none."""
    try:
        return decode(_read(root, path, ""))
    except OSError as error:
        raise ValueError(_reason(error)) from error


def list_files(root: Path, exclude: Iterable[str]) -> set[str]:
    """The files under `root` that a review does not leave out."""
    return set(_Walk(root, exclude, []))


def text_of(path: str, data: bytes) -> str:
    """A file's text as the scan reads it, for showing. ValueError if it has none."""
    try:
        return decode(data, native.language_of(path, data)).text.decode(errors="replace")
    except (SyntaxError, LookupError) as error:
        raise ValueError(str(error)) from error


def _read(root: Path, name: str, language: str) -> bytes:
    path = f"{root}/{name}"  # Making a Path takes as long as reading a small file.
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        raise ValueError(
            tr("a symbolic link to {target}, which is not followed", target=Path(path).readlink())
        )
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(tr("not a regular file"))
    limit = MAX_NOTEBOOK_BYTES if language == "Notebook" else MAX_FILE_BYTES
    if status.st_size > limit:
        raise ValueError(tr("larger than the limit of {limit} MiB", limit=limit // 2**20))
    with io.FileIO(path) as file:
        return file.readall()


def decode(data: bytes, language: str = "") -> Source:
    """It is UTF-8, unless a byte order mark or Python's coding line says otherwise."""
    mark = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
    encoding = _BYTE_ORDER_MARKS.get(mark, "utf-8")
    if language == "Python" and encoding != "utf-8":
        raise ValueError(
            tr(
                "saved as {encoding}, which Python cannot run; save it as UTF-8",
                encoding=encoding.upper(),
            )
        )
    if language == "Python" and not mark:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    text = data[len(mark) :]
    if encoding != "utf-8":
        text = text.decode(encoding, "surrogateescape").encode(errors="surrogateescape")
    if b"\0" in text:
        raise ValueError(tr("a binary file, or UTF-16 with no byte order mark"))
    if b"\n" not in text and b"\r" in text:
        return Source(text.replace(b"\r", b"\n"), encoding, mark, b"\r")
    return Source(text, encoding, mark)


def language_at(root: Path, path: str) -> str:
    """The language in which the scan reads a file, by its name or its #! line; empty if none."""
    if language := native.language_of(path):
        return language
    # A data file has another suffix, and stays closed.
    name = path.rpartition("/")[2]
    if ("." in name and not name.endswith(_SCRIPT_SUFFIXES)) or not (root / path).is_file():
        return ""
    with (root / path).open("rb") as file:
        return native.language_of(path, file.read(128))


def _links_to(root: Path, path: str, sources: Collection[str]) -> bool:
    target = Path(os.path.realpath(root / path))
    return (root / path).is_symlink() and os.path.relpath(target, root.resolve()) in sources


class _Repository:
    """The project's root, or a git repository nested in it."""

    def __init__(self, root: Path, folder: str, unreadable: list[Unreadable]) -> None:
        self._root, self._folder, self._unreadable = root, folder, unreadable

    def tracks(self, path: str) -> bool:
        return path.removeprefix(self._folder) in self._tracked

    @cached_property
    def _tracked(self) -> set[str]:
        try:
            return git.tracked_under((self._root / self._folder).resolve())
        except OSError as error:
            reason = tr(
                "git cannot say whether it tracks ignored files: {reason}", reason=_reason(error)
            )
            self._unreadable.append(Unreadable(self._folder + ".gitignore", reason))
            return set()


class _Walk:
    """The paths of a project's files. What it cannot enter goes to `unreadable`."""

    def __init__(self, root: Path, exclude: Iterable[str], unreadable: list[Unreadable]) -> None:
        self._root, self._unreadable = root, unreadable
        try:
            self._excluded = _ignores("", list(exclude))
        except ValueError as error:
            raise UsageError(tr("cannot exclude files: {error}", error=error)) from error

    def __iter__(self) -> Iterator[str]:
        # With each folder: its patterns, its repository, and whether it is ignored itself.
        pending: list[tuple[str, _Ignores, _Repository, bool]] = [
            ("", (), _Repository(self._root, "", self._unreadable), False)
        ]
        while pending:
            folder, ignores, repository, in_ignored = pending.pop()
            entries = self._entries(folder)
            if folder and ".git" in entries:
                repository = _Repository(self._root, folder, self._unreadable)
                ignores, in_ignored = (), False
            if ".gitignore" in entries:
                ignores = (*self._own_ignores(folder), *ignores)
            if ".gitmodules" in entries:
                self._name_missing_submodules(folder)

            for name, entry in entries.items():
                is_folder = entry.is_dir(follow_symlinks=False)
                path = folder + name + "/" * is_folder
                if name in _FOREIGN_FOLDERS or name.startswith(_TEMPORARY):
                    continue
                if _is_ignored(path, self._excluded):
                    continue
                is_ignored = in_ignored or _is_ignored(path, (*self._excluded, *ignores))
                if is_ignored and not repository.tracks(path):
                    continue
                if (shown := os.fsencode(path).decode(errors="replace")) != path:
                    is_valid = os.fsencode(path) == shown.encode()
                    reason = tr(_ASCII_LOCALE) if is_valid else tr("its name is not UTF-8")
                    self._unreadable.append(Unreadable(shown, reason))
                elif is_folder:
                    pending.append((path, ignores, repository, is_ignored))
                elif not _OUR_FILE.fullmatch(name):
                    if entry.is_symlink():
                        self._name_linked_code(path)
                    yield path

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            entries = {entry.name: entry for entry in os.scandir(self._root / folder)}
        except OSError as error:
            self._unreadable.append(Unreadable(folder or ".", _reason(error)))
            return {}
        return {} if folder and not _ENVIRONMENT_MARKS.isdisjoint(entries) else entries

    def _own_ignores(self, folder: str) -> _Ignores:
        try:
            text = (self._root / folder / ".gitignore").read_text("utf-8-sig", "replace")
            return _ignores(folder, text.splitlines())
        except (OSError, ValueError) as error:
            # Without its patterns, more is scanned and not less.
            self._unreadable.append(Unreadable(folder + ".gitignore", _reason(error), scanned=True))
            return ()

    def _name_missing_submodules(self, folder: str) -> None:
        try:
            missing = [f"{folder}{path}/" for path in git.missing_submodules(self._root / folder)]
        except (OSError, ValueError) as error:
            self._unreadable.append(Unreadable(folder + ".gitmodules", _reason(error)))
            return
        self._unreadable += (
            Unreadable(path, tr(_NO_SUBMODULE))
            for path in missing
            if not _is_ignored(path, self._excluded)
        )

    def _name_linked_code(self, path: str) -> None:
        """A link to a folder of data, or to one of the project's own, hides nothing."""
        target = Path(os.path.realpath(self._root / path))
        if target.is_relative_to(self._root.resolve()) or not os.path.isdir(target):  # noqa: PTH112
            return
        if any(target.glob("*.py")):
            reason = tr("a symbolic link to a folder outside the project, which is not followed")
            self._unreadable.append(Unreadable(f"{path}/", reason))


def _ignores(folder: str, patterns: list[str]) -> _Ignores:
    if not patterns:
        return ()
    from pathspec import GitIgnoreSpec  # It takes as long to import as Python takes to start.

    return ((folder, GitIgnoreSpec.from_lines(patterns)),)


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    """As in git, the nearest file with a pattern for `path` decides."""
    for folder, patterns in ignores:
        verdict = patterns.check_file(path.removeprefix(folder)).include
        if verdict is not None:
            return verdict
    return False


def _reason(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)
