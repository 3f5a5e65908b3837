"""Chooses how to protect the user's files on this machine, and starts a command that way."""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from .caches import download_caches
from .guard import guard_by_landlock, guard_by_tracing
from .linux import is_within, trial
from .mirror import Mirror
from .overlay import enter_overlay
from .supervisor import execute
from .temporary import remove_tree


class NoSandboxError(Exception):
    """Nothing on this machine can keep a command from changing the user's files."""


@dataclass(frozen=True)
class Sandbox:
    """A place to run commands on a project. What they write is discarded."""

    project: Path
    folder: Path
    """Holds what the latest command wrote."""
    method: str
    """overlay, ptrace or landlock. With the last two the command runs in a copy."""

    @classmethod
    def choose(cls, project: Path, folder: Path) -> Sandbox:
        """The first method that works here."""
        attempts: dict[str, Callable[[], object]] = {
            "overlay": lambda: enter_overlay(folder / "layers", project, ()),
            "ptrace": lambda: guard_by_tracing(Mirror(folder / "copy", ()), ()),
            "landlock": lambda: guard_by_landlock(project, ()),
        }
        errors = []
        for method, attempt in attempts.items():
            sandbox = cls(project, folder, method)
            sandbox.clear()
            error = trial(attempt)
            if not error:
                return sandbox
            errors.append(f"{method} ({error})")
        raise NoSandboxError(
            "the command was not run, since nothing here can keep it from changing your files. "
            f"This machine allows none of: {', '.join(errors)}"
        )

    def inside(self, path: Path) -> Path:
        """Where the command sees `path`."""
        return path if self.method == "overlay" else self.folder / "copy" / path.relative_to("/")

    def leads_outside(self, name: str) -> bool:
        """Whether a link takes this file of the project out of it."""
        return not is_within((self.project / name).parent.resolve(), self.project)

    def clear(self) -> None:
        """Discard what the latest command wrote."""
        remove_tree(self.folder)
        for name in ("layers", "tmp"):
            (self.folder / name).mkdir(parents=True)

    def start(
        self,
        command: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
        replaced: Mapping[str, bytes],
        shared: Sequence[Path] = (),
        when_ready: Callable[[int | None], None] = lambda layers: None,
    ) -> NoReturn:
        """Become the command, with the project's files in `replaced` changed for it alone.

        Its writes to download caches, the emulator's records and `shared` are kept.
        `when_ready` is called in it, with a descriptor of overlayfs's layers if it has any.
        """
        records = environment.get("NPUPORT_RECORDS", "")
        kept = [*download_caches(environment, self.project), *shared]
        kept += [Path(records).resolve()] if os.access(records, os.W_OK) else []
        variables = dict(environment)
        layers = None
        if self.method == "overlay":
            layers = enter_overlay(self.folder / "layers", self.project, kept)
            (self.folder / "tmp").mkdir(parents=True, exist_ok=True)
        else:
            command = [self._translate(word) for word in command]
            variables = {name: self._translate(text) for name, text in environment.items()}
            variables.update(self._enter_copy(cwd, environment, replaced, kept))
        variables.update(PWD=str(self.inside(cwd)), TMPDIR=str(self.folder / "tmp"))
        for name, content in replaced.items():
            _substitute(self.inside(self.project) / name, content)
        os.chdir(self.inside(cwd))
        when_ready(layers)
        execute(command, variables)

    def _enter_copy(
        self,
        cwd: Path,
        environment: Mapping[str, str],
        replaced: Mapping[str, bytes],
        kept: Sequence[Path],
    ) -> dict[str, str]:
        """Gives the variables that lead into the copy, so that ~/project and ~/.cache work."""
        homes = {
            name: Path(environment[name]).resolve()
            for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "HF_HOME", "TORCH_HOME")
            if environment.get(name, "").startswith("/") and os.access(environment[name], os.X_OK)
        }
        folders = [cwd, *homes.values(), *((self.project / name).parent for name in replaced)]
        folders += [homes["HOME"] / ".cache"] if "HOME" in homes else []
        mirror = Mirror(self.folder / "copy", kept)
        mirror.build(self.project, sorted({path.resolve() for path in folders if path.is_dir()}))
        if self.method == "ptrace":
            guard_by_tracing(mirror, [self.folder / "tmp", *kept])
        else:
            guard_by_landlock(self.project, [mirror.root, self.folder / "tmp", *kept])
        return {name: str(self.inside(path)) for name, path in homes.items()}

    def _translate(self, text: str) -> str:
        """`text`, with the project's path as the command sees it."""
        whole_path = rf"(?<![\w./-]){re.escape(str(self.project))}(?![\w.-])"
        return re.sub(whole_path, lambda _: str(self.inside(self.project)), text)


def _substitute(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat() if path.exists() else None
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    if before is not None:
        path.chmod(before.st_mode | stat.S_IWUSR)
        # Python takes byte code for current if the source has its size and its second.
        later = max(time.time(), before.st_mtime + 1)
        os.utime(path, (later, later))
