"""Gives a command's processes Triton's interpreter, and Huawei's compiler if it is wanted.

Both are private copies. triton and triton-ascend cannot share an environment, and either one
changes what torch does.
"""

import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from npuport.chips import Chip, rows
from npuport.emulator import wheel
from npuport.emulator.startup import with_startup
from npuport.errors import UsageError
from npuport.fs.cache import cache_folder
from npuport.language import tr

# The interpreter is repaired through its private names, so its release is fixed.
VERSIONS = {"triton": "3.7.1", "triton-ascend": "3.2.0", "ascendnpu-ir": "1.2.0"}
COMPILER = " with ".join(f"{name} {VERSIONS[name]}" for name in ("triton-ascend", "ascendnpu-ir"))

_OFFER = Path(__file__).with_name("interpreter") / "offer.py"
_FETCH = "from npuport.emulator import kernels; kernels._fetch_for_a_program()"
# The newest Python that triton-ascend has a wheel for.
_COMPILER_PYTHON = (3, 11)


def _pinned(*names: str) -> list[str]:
    return [f"{name}=={VERSIONS[name]}" for name in names]


def interpreter_folder() -> Path:
    """Where the private Triton is kept, whether or not it is there yet."""
    return (
        cache_folder().resolve()
        / f"triton-{VERSIONS['triton']}-{sysconfig.get_config_var('SOABI')}"
    )


def fetch_interpreter() -> None:
    if os.environ.get("NPUPORT_TRITON") != "0":
        wheel.fetch_into(interpreter_folder(), [*_pinned("triton"), "ml_dtypes==0.7.0"])


def fetch_compiler() -> dict[str, str]:
    """What the interpreter needs to start the compiler."""
    name = "python{}.{}".format(*_COMPILER_PYTHON)
    python = sys.executable if sys.version_info[:2] == _COMPILER_PYTHON else shutil.which(name)
    if python is None:
        raise UsageError(
            tr(
                "--compile-kernels needs {name} on PATH: {compiler} runs on no later one",
                name=name,
                compiler=COMPILER,
            )
        )
    folder = cache_folder().resolve() / COMPILER.replace(" with ", "+").replace(" ", "-")
    # triton-ascend imports the last three, and does not declare them.
    packages = [*_pinned("triton-ascend", "ascendnpu-ir"), "pybind11", "numpy", "setuptools"]
    wheel.fetch_into(folder, packages, python)
    return {"python": python, "folder": str(folder), "name": COMPILER}


def _limits(chip: Chip) -> dict[str, Any] | None:
    for row in rows("triton", chip):
        numbers = {name: int(row[name] or 0) for name in ("unified_buffer", "most_programs")}
        return {"name": chip.name, "soc": chip.soc, "float8": chip.float8, **numbers}
    return None


def with_interpreter(
    environment: Mapping[str, str], chip: Chip | None, compiler: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A copy of `environment` in which Triton runs on `chip`, or with none, on the host."""
    limits = _limits(chip) if chip else None
    if environment.get("NPUPORT_TRITON") == "0" or (chip and not limits):
        return {**environment, "NPUPORT_INTERPRETER": ""}
    # Without the variable by which a verification would take it for a process of the project's.
    fetch = ["env", "-u", "NPUPORT_STARTUP", sys.executable, "-P", "-c", _FETCH]
    settings = {
        "chip": limits,
        "compiler": compiler,
        "fetch": fetch,
        "folder": str(interpreter_folder()),
        "python": sys.implementation.cache_tag,
        "versions": VERSIONS,
    }
    return with_startup(environment, _OFFER) | {"NPUPORT_INTERPRETER": json.dumps(settings)}


def _fetch_for_a_program() -> None:
    try:
        fetch_interpreter()
    except UsageError as problem:
        sys.exit(f"npuport: {problem}")
