"""A copy of the project among links to its real neighbours, for where there are no namespaces."""

from __future__ import annotations

import collections
import contextlib
import errno
import itertools
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from .linux import is_within

_MOST_ENTRIES = 50_000
_MOST_BYTES = 2**25
_ALWAYS_COPIED_BYTES = 2**12
_LARGEST_EARLY_COPY = 2**20


class Mirror:
    """The file system again, under `root`.

    An entry starts as a placeholder: a link to the real entry of the same path. Before it is
    written, a folder's placeholder becomes a folder of placeholders, and a file's a copy.
    """

    def __init__(self, root: Path, shared: Sequence[Path]) -> None:
        self.root = root
        self._shared = shared

    def inside(self, path: Path) -> Path:
        return self.root / path.relative_to("/")

    def is_placeholder(self, path: Path) -> bool:
        return path.is_symlink() and str(path) == f"{self.root}{os.readlink(path)}"  # noqa: PTH115

    def build(self, project: Path, folders: Sequence[Path]) -> None:
        """Copy the project's small files and what it links to. `folders` take new entries too."""
        self._expand(self.root, Path("/"))
        for folder in (project, *folders):
            self._open_way(folder)
        pending = collections.deque([project, *_git_folders(project)])
        entries_left, bytes_left = _MOST_ENTRIES, _MOST_BYTES
        seen = set()
        while pending:
            folder = pending.popleft()
            entries = _listing(folder, None if folder == project else entries_left)
            if folder in seen or entries is None or is_within(folder, self.root.parent):
                continue
            seen.add(folder)
            entries_left = max(entries_left - len(entries), 0)
            if not is_within(self.resolve(f"{self.inside(folder)}/."), self.root):
                continue
            for entry in entries:
                path = Path(entry.path)
                with contextlib.suppress(OSError):  # What cannot be read stays a link.
                    if entry.is_dir() and not _is_environment(path):
                        pending.append(path.resolve())
                    elif entry.is_file(follow_symlinks=False):
                        size = entry.stat().st_size
                        # A script finds its neighbours through its resolved path.
                        if size <= _ALWAYS_COPIED_BYTES or path.suffix in (".py", ".sh"):
                            self.resolve(str(self.inside(path)))
                        elif size <= min(bytes_left, _LARGEST_EARLY_COPY):
                            self.resolve(str(self.inside(path)))
                            bytes_left -= size
        for pointer in _git_pointers(project):
            copy = self.resolve(str(self.inside(pointer)))
            if is_within(copy, self.root):
                copy.write_bytes(os.fsencode(f"gitdir: {self.inside(_git_folder(pointer))}\n"))

    def resolve(self, path: str, *, follow: bool = True, content: bool = True) -> Path:
        """Where a write to `path` lands, once the placeholders on its way are replaced.

        Without `content`, a file is about to be emptied and so is not copied.
        """
        here, parts, links = Path("/"), collections.deque(path.split("/")), 0
        while parts:
            part = parts.popleft()
            here = here.parent if part == ".." else here / part
            if not (parts or follow) or not here.is_symlink():
                continue
            link = os.readlink(here)  # noqa: PTH115 (Path.readlink needs Python 3.9)
            real = Path(link)
            if self.is_placeholder(here) and self._replace(here, real, content):
                continue
            links += 1
            if links > 40:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            here = Path("/") if real.is_absolute() else here.parent
            parts.extendleft(reversed(link.split("/")))
        return here

    def _replace(self, placeholder: Path, real: Path, content: bool) -> bool:
        is_kernel = real.parts[1:2] in (("proc",), ("sys",))
        if is_kernel or any(is_within(real, folder) for folder in (self.root, *self._shared)):
            return False
        draft = self.root.with_name("draft")
        if real.is_dir():
            self._expand(draft, real)
        elif real.is_file():
            shutil.copy2(real, draft) if content else draft.touch()
            draft.chmod(real.stat().st_mode | stat.S_IWUSR)
        else:
            return False
        placeholder.unlink()
        draft.rename(placeholder)
        return True

    def _expand(self, folder: Path, real: Path) -> None:
        folder.mkdir()
        for entry in _listing(real, None) or ():
            target = entry.path
            if entry.is_symlink():
                link = os.readlink(target)  # noqa: PTH115
                target = f"{self.root}{link}" if link.startswith("/") else link
            # Byte code is checked by time and size only, so a port could pass for its original.
            if entry.name != "__pycache__":
                (folder / entry.name).symlink_to(target)

    def _open_way(self, path: Path) -> None:
        """Make `path` a real folder, though one above it may be entered and not listed."""
        for folder in (*reversed(path.parents), path):
            parent = self.resolve(f"{self.inside(folder.parent)}/.")
            if is_within(parent, self.root) and not os.path.lexists(parent / folder.name):
                (parent / folder.name).symlink_to(folder)
        self.resolve(f"{self.inside(path)}/.")


def _listing(folder: Path, limit: int | None) -> list[os.DirEntry[str]] | None:
    """A folder's entries; None if it cannot be read or has more than `limit`."""
    try:
        with os.scandir(folder) as scan:
            entries = list(itertools.islice(scan, None if limit is None else limit + 1))
    except OSError:
        return None
    return entries if limit is None or len(entries) <= limit else None


def _is_environment(folder: Path) -> bool:
    signs = ("pyvenv.cfg", "conda-meta")
    return folder.name == "__pycache__" or any(os.path.lexists(folder / sign) for sign in signs)


def _git_pointers(project: Path) -> list[Path]:
    """The `.git` file by which a worktree or a submodule names its repository, if there is one."""
    marks = (folder / ".git" for folder in (project, *project.parents))
    nearest = next(filter(os.path.exists, marks), None)
    return [nearest] if nearest and nearest.is_file() else []


def _git_folder(pointer: Path) -> Path:
    named = os.fsdecode(pointer.read_bytes()).partition("gitdir:")[2].strip()
    return (pointer.parent / named).resolve()


def _git_folders(project: Path) -> list[Path]:
    """The repository that the project is in. git resolves links, so placeholders will not do."""
    folders = [_git_folder(pointer) for pointer in _git_pointers(project)]
    folders += [folder.parents[1] for folder in folders if (folder / "commondir").exists()]
    return folders + [path for above in project.parents if (path := above / ".git").is_dir()][:1]
