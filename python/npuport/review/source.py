"""Finds the project that a command line names, and clones it if that is a git URL."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from npuport.errors import UsageError
from npuport.fs.locks import abandoned, try_lock
from npuport.language import tr

# git's two spellings: SCHEME://HOST/PATH, and USER@HOST:PATH as scp has it.
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")
_CLONING = ".npuport-clone-"
_PR_SET_PDEATHSIG = 1


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def without_credentials(text: str) -> str:
    """`text` with no user name or token in its URLs, fit for a report."""
    return _CREDENTIALS.sub("", text)


def project_folder(source: str) -> Path:
    """The folder named `source`, as an absolute path."""
    path = Path(source)
    if path.is_file():
        raise UsageError(tr("{source} is a file; name the project's folder", source=source))
    if not source or not path.is_dir():
        raise UsageError(tr("no such folder: {source}", source=source))
    if not os.access(path, os.R_OK | os.X_OK):
        raise UsageError(tr("cannot read {source}: permission denied", source=source))
    return path.resolve()


def clone(url: str) -> Path:
    """Clone `url` into ./NAME. The folder appears only once the clone is complete."""
    shown = without_credentials(url)
    name = re.split(r"[/:]", re.sub(r"/*(\.git)?/*$", "", url))[-1]
    if name in ("", ".", ".."):
        raise UsageError(tr("{shown} names no repository", shown=shown))
    target = Path.cwd() / name
    for folder in abandoned(target.parent, f"{_CLONING}*"):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(target):
        raise UsageError(
            tr("./{name} exists already; review that folder, or move it away", name=name)
        )
    if shutil.which("git") is None:
        raise UsageError(tr("cloning {shown} needs git, which is not installed", shown=shown))
    import ctypes  # A review of a folder need not wait for it.

    prctl = ctypes.CDLL(None).prctl
    with _locked_folder(target.parent) as holder:
        draft = holder / name
        git = subprocess.run(
            ["git", "clone", "--quiet", "--", url, draft],
            # A mistyped URL looks like a private repository, and git would wait for a password.
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),  # It ends with us.
        )
        if git.returncode != 0:
            raise UsageError(
                tr(
                    "cannot clone {shown}\n{stderr}",
                    shown=shown,
                    stderr=without_credentials(git.stderr.strip()),
                )
            )
        draft.rename(target)
    return target


@contextmanager
def _locked_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder, whose lock tells other reviews that it is still in use."""
    with tempfile.TemporaryDirectory(prefix=_CLONING, dir=parent) as folder:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            try_lock(descriptor)
            yield Path(folder)
        finally:
            os.close(descriptor)
