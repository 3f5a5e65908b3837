"""A copy-on-write view of the whole file system, by overlayfs in a mount namespace."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from .linux import (
    MS_BIND,
    MS_MOVE,
    MS_RDONLY,
    MS_REC,
    MS_REMOUNT,
    enter_mount_namespace,
    mount,
)

# For root, for a user namespace, and for kernels before 5.11.
_OVERLAY_OPTIONS = (
    "index=off,volatile,redirect_dir=on,metacopy=on",
    "index=off,volatile,userxattr",
    "index=off,redirect_dir=on",
)
LOWER_SUFFIX = ".lower"
"""Beside each folder of writes, a link of this suffix names the folder that it lies over."""
_KERNEL_FOLDERS = (Path("/dev"), Path("/proc"), Path("/sys"))
_SHARED_MEMORY = Path("/dev/shm")
_LARGEST_COPY = 2**24


def enter_overlay(folder: Path, project: Path, shared: Sequence[Path]) -> int:
    """From here on, this process's writes land in `folder`, but for those under `shared`.

    It gives a descriptor of `folder`, which can then be reached no other way.
    """
    enter_mount_namespace()
    mounts = _mount_points()
    overlay = _Overlay(folder, mounts, _foreign_entries(project))
    layers = os.open(folder, os.O_RDONLY)
    overlay.cover(Path("/"))
    if _SHARED_MEMORY.is_dir():  # Older C libraries take nothing but a tmpfs here.
        memory = _SHARED_MEMORY.resolve()
        mount("tmpfs", overlay.target(memory), 0, "tmpfs")
        overlay.cover_entries(memory)
    for path in shared:
        mount(path, overlay.target(path), MS_BIND | MS_REC)
    os.chdir(overlay.root)
    mount(".", "/", MS_MOVE)
    os.chroot(".")
    os.chdir("/")
    if not os.statvfs(project).f_flag & os.ST_RDONLY:
        return layers
    raise OSError("overlayfs does not take the project's file system")


def _mount_points() -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    escape = re.compile(rb"\\([0-7]{3})")
    names = {escape.sub(lambda m: bytes([int(m[1], 8)]), line.split(b" ")[4]) for line in lines}
    return sorted(Path(os.fsdecode(name)) for name in names)


def _foreign_entries(project: Path) -> list[Path]:
    """What a user namespace cannot copy up, for its owner or group, yet the command may write."""
    if os.geteuid() == 0:
        return []
    found = {*project.parents, *Path(os.path.realpath(os.environ.get("HOME", "/"))).parents}
    for parent, folders, files in os.walk(project):
        folders[:] = [] if "pyvenv.cfg" in files else folders
        for path in (Path(parent, name) for name in ("", *folders, *files[:1000])):
            with contextlib.suppress(OSError):
                status = path.stat()
                is_foreign = (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())
                is_small = stat.S_ISREG(status.st_mode) and status.st_size < 2**16
                if path.is_symlink() and path.is_dir():
                    found.update([path.resolve(), *path.resolve().parents])
                elif is_foreign and not path.is_symlink() and (is_small or path.is_dir()):
                    found.update([path, *path.parents] if os.access(path, os.W_OK) else [])
    return sorted(found)


class _Overlay:
    """Builds a new root, mount by mount."""

    def __init__(self, folder: Path, mounts: Sequence[Path], foreign: Sequence[Path]) -> None:
        self._folder, self._mounts, self._foreign = folder, mounts, foreign
        self._numbers = itertools.count()
        try:
            self._options = self._working_options()
        except OSError:  # TMPDIR is itself an overlay, or on NFS: the writes go to memory.
            mount("tmpfs", folder, 0, "tmpfs")
            self._options = self._working_options()
        self.root = self._new_folder()
        self.root.with_suffix(LOWER_SUFFIX).symlink_to("/")
        mount(self.root, self.root, MS_BIND)

    def target(self, path: Path) -> Path:
        return self.root / path.relative_to("/")

    def cover(self, path: Path) -> None:
        """Show the folder `path` in the new root."""
        if path in _KERNEL_FOLDERS:
            mount(path, self.target(path), MS_BIND | MS_REC)
            return
        below = [point for point in self._mounts if path in point.parents]
        try:
            upper = self._mount_overlay(path, self.target(path), self._options)
        except OSError:
            # A user namespace may not look beneath a mount point, so it must go round each.
            if below or path in self._folder.parents:
                self.cover_entries(path)
            else:
                self._bind_read_only(path)
            return
        upper.with_suffix(LOWER_SUFFIX).symlink_to(path)
        for point in below:
            if not any(other in point.parents for other in below):
                self._cover_entry(point)

    def cover_entries(self, folder: Path) -> None:
        for path in folder.iterdir():
            if path != self._folder:
                self._cover_entry(path)

    def _cover_entry(self, path: Path) -> None:
        target = self.target(path)
        with contextlib.suppress(OSError):  # What cannot be shown is absent, and so is safe.
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                target.mkdir(exist_ok=True)
                self.cover(path)
            elif stat.S_ISLNK(status.st_mode):
                shutil.copy2(path, target, follow_symlinks=False)
            elif stat.S_ISREG(status.st_mode):
                if status.st_size <= _LARGEST_COPY and os.access(path, os.R_OK | os.W_OK):
                    shutil.copy2(path, target)
                else:
                    if not target.exists():
                        target.touch()
                    self._bind_read_only(path)

    def _bind_read_only(self, path: Path) -> None:
        # It reaches the new root only once it is read-only.
        staging = self._new_folder() / "mount"
        staging.mkdir() if path.is_dir() else staging.touch()
        mount(path, staging, MS_BIND)
        locked = os.statvfs(staging).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        mount("none", staging, MS_BIND | MS_REMOUNT | MS_RDONLY | locked)
        mount(staging, self.target(path), MS_BIND)

    def _mount_overlay(self, lower: Path, target: Path, options: str) -> Path:
        upper, work = self._new_folder(), self._new_folder()
        shutil.copymode(lower, upper)
        for path in self._foreign:
            if lower in path.parents:
                with contextlib.suppress(OSError):
                    copy = upper / path.relative_to(lower)
                    copy.mkdir() if path.is_dir() else shutil.copy2(path, copy)
        # Descriptors spare us the quoting of paths in mount options.
        with contextlib.ExitStack() as stack:
            for name, path in (("lowerdir", lower), ("upperdir", upper), ("workdir", work)):
                descriptor = os.open(path, os.O_PATH)
                stack.callback(os.close, descriptor)
                options += f",{name}=/proc/self/fd/{descriptor}"
            mount("overlay", target, 0, "overlay", options)
        return upper

    def _working_options(self) -> str:
        """The first options with which a folder can be replaced. Some mount, and then cannot."""
        errors = []
        for options in _OVERLAY_OPTIONS:
            lower, merged = self._new_folder(), self._new_folder()
            (lower / "sample").mkdir()
            try:
                self._mount_overlay(lower, merged, options)
                (merged / "sample").rmdir()
                (merged / "sample").mkdir()
                return options
            except OSError as error:
                errors.append(error)
        raise errors[0]

    def _new_folder(self) -> Path:
        path = self._folder / str(next(self._numbers))
        path.mkdir()
        return path
