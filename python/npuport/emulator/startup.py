"""Runs a script at the start of every Python process under a command.

The scripts are run by boot/sitecustomize.py, which is found in two ways. PYTHONPATH reaches any
Python, but commands often overwrite it. npuport.pth survives that, but only in the environment
where npuport is installed; it does nothing unless NPUPORT_BOOT is set.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

_BOOT = str(Path(__file__).with_name("boot"))


def prepend(environment: Mapping[str, str], variable: str, folder: str) -> str:
    """The search path in `variable`, with `folder` first and only once."""
    rest = environment[variable].split(os.pathsep) if environment.get(variable) else []
    return os.pathsep.join([folder, *(entry for entry in rest if entry != folder)])


def with_startup(environment: Mapping[str, str], script: Path) -> dict[str, str]:
    """A copy of `environment` in which each Python runs `script` before its program.

    The script becomes the module `_npuport_STEM`. It may find itself in a Python without npuport,
    such as the system's, and must start quietly there from 3.8 on.
    """
    scripts = [*json.loads(environment.get("NPUPORT_STARTUP", "[]")), str(script.resolve())]
    return {
        **environment,
        "NPUPORT_BOOT": _BOOT,
        "NPUPORT_STARTUP": json.dumps(list(dict.fromkeys(scripts))),
        "PYTHONPATH": prepend(environment, "PYTHONPATH", _BOOT),
    }
