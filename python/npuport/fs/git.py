"""What git knows of a project's files."""

import os
import subprocess
from pathlib import Path

from npuport.language import tr

# A commit hook has these, and they hold for its own folder alone.
_LOCATING = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}


def run(folder: Path, *words: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        # The project's own .git/config could name a program as the monitor.
        ["git", "-c", "core.fsmonitor=", *words],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in _LOCATING},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )


def ask(folder: Path, *words: str) -> bytes:
    """What a git command prints. Nothing without git, or outside a repository."""
    try:
        return run(folder, *words).stdout
    except FileNotFoundError:
        return b""


def tracked_under(folder: Path) -> set[str]:
    """The tracked files below `folder`, and their folders, as `a/`. OSError if git fails."""
    if not any((above / ".git").exists() for above in (folder, *folder.parents)):
        return set()
    git = run(folder, "ls-files", "-z")
    if git.returncode != 0:
        raise OSError(git.stderr.decode(errors="replace").partition("\n")[0])
    tracked = set()
    for name in os.fsdecode(git.stdout).split("\0"):
        tracked.add(name)
        while name and f"{name}/" not in tracked:  # A submodule is listed as a file.
            tracked.add(f"{name}/")
            name = name.rpartition("/")[0]
    return tracked


def missing_submodules(folder: Path) -> list[str]:
    """Those that the .gitmodules in `folder` names, and that are empty folders."""
    import configparser  # Few projects have submodules.

    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        text = (folder / ".gitmodules").read_text("utf-8-sig", "replace")
        parser.read_file(line.strip() for line in text.splitlines())
    except configparser.Error as error:
        raise ValueError(tr("not in git's format")) from error
    paths = ((parser[name].get("path") or "").strip('"') for name in parser.sections())
    return [
        path for path in paths if (folder / path).is_dir() and not any((folder / path).iterdir())
    ]
