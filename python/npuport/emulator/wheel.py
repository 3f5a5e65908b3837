"""Finds torch_npu, and fetches a private copy where the environment has none.

It cannot be an ordinary dependency: installed without CANN, it breaks a plain `import torch`.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from npuport.chips import rows
from npuport.emulator import machine
from npuport.errors import UsageError
from npuport.fs.cache import cache_folder
from npuport.language import tr


def private_version() -> str:
    """The torch_npu that goes with this environment's torch."""
    release = machine.torch_release()
    builds = {
        row["release"]: row["fetched"]
        for row in rows("scan/torch_releases")
        if row["fetched"] and machine.release(row["release"]) == release
    }
    if not builds:
        raise UsageError(tr("npuport knows no torch_npu for torch {release}", release=release))
    exact = Version(machine.installed("torch") or release).base_version
    return builds.get(exact) or [*builds.values()][-1]


def private_folder() -> Path:
    """Where the private copy is kept, whether or not it is there yet."""
    return (
        cache_folder().resolve()
        / f"torch_npu-{private_version()}-{sysconfig.get_config_var('SOABI')}"
    )


def own_version() -> str | None:
    """The version of the environment's own torch_npu, which must go with its torch."""
    if os.environ.get("NPUPORT_TORCH_NPU"):
        return None  # Inside another run, whose private copy looks installed.
    version = machine.installed("torch_npu")
    if version is not None and machine.release(version) != machine.torch_release():
        raise UsageError(
            tr(
                "torch_npu {version} does not go with torch {installed}. Install "
                "torch-npu=={release}.*, or uninstall it",
                version=version,
                installed=machine.installed("torch"),
                release=machine.torch_release(),
            )
        )
    return version


def _download(folder: Path, packages: Sequence[str], python: str) -> None:
    requirement = " ".join(packages)
    print(
        tr(
            "npuport: fetching {requirement} into {folder} (once)",
            requirement=requirement,
            folder=folder,
        ),
        file=sys.stderr,
    )
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--target={partial}"]
    other = [] if python == sys.executable else ["--python", python]
    try:
        pip = subprocess.run(
            [sys.executable, "-m", "pip", *other, "install", *options, *packages],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if pip.returncode != 0:
            from npuport.redact import redact  # Needed only here, and every run imports this file.

            raise UsageError(
                tr(
                    "pip could not fetch {requirement}:\n{stderr}\nWith no network, put the wheel "
                    "in a folder and name that in PIP_FIND_LINKS.",
                    requirement=requirement,
                    stderr=redact(pip.stderr.strip()),
                )
            )
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def fetch_into(folder: Path, packages: Sequence[str], python: str = sys.executable) -> None:
    """Make `folder` with these packages for `python`, unless it is there."""
    if not folder.exists():
        from filelock import FileLock  # Slow to import, and needed once.

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                _download(folder, packages, python)


def fetch() -> Path | None:
    """The folder of the private copy, fetched if need be. None if the environment has its own."""
    if own_version() is not None:
        return None
    fetch_into(private_folder(), [f"torch-npu=={private_version()}"])
    return private_folder()
