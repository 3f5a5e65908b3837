"""Finds the project that a command line names, and clones it if that is a git URL."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from npuport.errors import UsageError

# git's two spellings: SCHEME://HOST/PATH, and USER@HOST:PATH as scp has it.
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def without_credentials(text: str) -> str:
    """`text` with no user name or token in its URLs, fit for a report."""
    return _CREDENTIALS.sub("", text)


def project_folder(source: str) -> Path:
    """The folder named `source`, as an absolute path."""
    path = Path(source)
    if path.is_file():
        raise UsageError(f"{source} is a file; name the project's folder")
    if not source or not path.is_dir():
        raise UsageError(f"no such folder: {source}")
    if not os.access(path, os.R_OK | os.X_OK):
        raise UsageError(f"cannot read {source}: permission denied")
    return path.resolve()


def clone(url: str) -> Path:
    """Clone `url` into ./NAME. The folder appears only once the clone is complete."""
    shown = without_credentials(url)
    name = re.split(r"[/:]", re.sub(r"/*(\.git)?/*$", "", url))[-1]
    if name in ("", ".", ".."):
        raise UsageError(f"{shown} names no repository")
    target = Path.cwd() / name
    if os.path.lexists(target):
        raise UsageError(f"./{name} exists already; review that folder, or move it away")
    if shutil.which("git") is None:
        raise UsageError(f"cloning {shown} needs git, which is not installed")
    with tempfile.TemporaryDirectory(prefix=".npuport-", dir=target.parent) as holder:
        draft = Path(holder, name)
        git = subprocess.run(
            ["git", "clone", "--quiet", "--", url, draft],
            # A mistyped URL looks like a private repository, and git would wait for a password.
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if git.returncode != 0:
            raise UsageError(f"cannot clone {shown}\n{without_credentials(git.stderr.strip())}")
        draft.rename(target)
    return target
