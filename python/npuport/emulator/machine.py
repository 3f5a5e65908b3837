"""What this machine has: torch, torch_npu, CANN, cards and the emulator. Imports no torch."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path

from packaging.version import Version

from npuport._native import chips
from npuport.chips import Chip, find_chip, rows
from npuport.errors import UsageError
from npuport.language import tr

# Beside a compiled module: an editable install keeps those apart from the sources.
_NATIVE = Path(chips.__file__).parent
_DEVICE_FILES = Path("/dev")


@cache
def installed(distribution: str) -> str | None:
    """The version of a distribution in this environment, if it is there."""
    from importlib import metadata  # It brings email and socket, which a scan need not wait for.

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def release(version: str) -> str:
    """'2.13' for '2.13.0+cpu'. C++ built for one release of torch serves all its patches."""
    parsed = Version(version)
    return f"{parsed.major}.{parsed.minor}"


def cards() -> list[Path]:
    """The Ascend driver's device files, one for each NPU."""
    return sorted(_DEVICE_FILES.glob("davinci[0-9]*"))


def cann() -> Path | None:
    """The real CANN toolkit whose set_env.sh has been sourced, if any."""
    home = os.environ.get("ASCEND_HOME_PATH")
    if not home or home == os.environ.get("NPUPORT_TOOLKIT"):
        return None
    return Path(home) if (Path(home) / "lib64" / "libascendcl.so").exists() else None


def has_usable_card() -> bool:
    return bool(cards()) and cann() is not None


def npus() -> tuple[Chip | None, int]:
    """The chip that this process can use, and how many. If there is one, this imports torch."""
    is_emulated = os.environ.get("NPUPORT_DEVICE") == "emulator"
    if not (is_emulated or has_usable_card()):
        return None, 0
    npu = import_module("torch_npu").npu
    if not (count := npu.device_count()):
        return None, 0
    # Asking for the name starts the device, after which a fork cannot use it.
    return find_chip(os.environ["NPUPORT_CHIP"] if is_emulated else npu.get_device_name()), count


def torch_release() -> str:
    """The release of this environment's torch."""
    version = installed("torch")
    if version is None:
        raise UsageError(
            tr(
                "torch is not installed in this environment; install it with: pip install "
                '"torch=={release}.*"',
                release=_best_release(),
            )
        )
    return release(version)


def served_releases() -> list[str]:
    """The releases of torch that this installation was built for, oldest first."""
    names = (folder.name.removeprefix("torch") for folder in _NATIVE.glob("torch*_*"))
    return sorted((name.replace("_", ".") for name in names), key=Version)


def _best_release() -> str:
    rows_of_default = (row for row in rows("scan/torch_releases") if row["tested"] == "yes")
    default, served = release(next(rows_of_default)["release"]), served_releases()
    return default if default in served or not served else served[-1]


def libraries() -> Path:
    """The folder of all that was built for this environment's release of torch."""
    present, served = torch_release(), served_releases()
    if present in served:
        return _NATIVE / f"torch{present.replace('.', '_')}"
    table = rows("scan/torch_releases")
    possible = {release(row["release"]) for row in table if row["emulated"] == "yes"}
    if not served:
        raise UsageError(tr("npuport was installed without its emulator; install it again"))
    if present in possible:
        raise UsageError(
            tr(
                "this npuport was built for torch {served}, and the environment has torch "
                "{present}. Install npuport from its source here, which builds it for that release",
                served=", ".join(served),
                present=present,
            )
        )
    raise UsageError(
        tr(
            "this npuport was built for torch {served}, and the environment has torch {present}, "
            'which the emulator cannot serve. Make an environment with "torch=={release}.*" and '
            "npuport, and run it there",
            served=", ".join(served),
            present=present,
            release=_best_release(),
        )
    )


def toolkit() -> Path:
    """The emulator, laid out as CANN's toolkit is."""
    return libraries() / "toolkit"


def engine() -> Path:
    return libraries() / "engine"
