"""Decides which torch a build is for, and what it asks of pip, so that pip replaces none.

| NPUPORT_TORCH_RELEASES | The environment's torch | Built for     | Depends on  |
|------------------------|-------------------------|---------------|-------------|
| unset                  | one that we can serve   | that one      | no torch    |
| unset                  | another                 | the default   | no torch    |
| unset                  | none                    | the default   | the default |
| "2.10.0 2.13.0"        | any                     | each of those | no torch    |
| "none"                 | any                     | no torch      | no torch    |

It is a metadata provider of scikit-build-core. As a script, it prints the folder of that torch.
"""

import csv
import os
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

_TABLE = Path(__file__).parents[1] / "data/scan/torch_releases.tsv"
_ASK = """
from importlib import metadata
for torch in metadata.distributions(name="torch"):
    print(torch.version, torch.locate_file("torch"))
"""


def _series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _rows() -> list[dict[str, str]]:
    lines = _TABLE.read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))


def _default() -> str:
    release = next(row["release"] for row in _rows() if row["tested"] == "yes")
    return f"torch=={_series(release)}.*"


def _present() -> tuple[str, str] | None:
    """The version and folder of the environment's torch. pip hides it through PYTHONPATH."""
    command = [sys.executable, "-E", "-P", "-c", _ASK]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    version, _, folder = found.partition("\n")[0].partition(" ")
    return (version, folder) if found else None


def _served() -> str | None:
    """The folder of the environment's torch, if the emulator can serve it."""
    served = {_series(row["release"]) for row in _rows() if row["emulated"] == "yes"}
    present = _present()
    return present[1] if present and _series(present[0]) in served else None


def get_requires_for_dynamic_metadata(settings: Mapping[str, object]) -> list[str]:
    return [] if os.environ.get("NPUPORT_TORCH_RELEASES") or _served() else [_default()]


def dynamic_metadata(settings: object, project: object) -> dict[str, list[str]]:
    is_needed = not os.environ.get("NPUPORT_TORCH_RELEASES") and _present() is None
    return {"dependencies": [_default()] if is_needed else []}


def dynamic_wheel(settings: object) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":
    spec = find_spec("torch")
    print(_served() or (Path(spec.origin).parent if spec and spec.origin else ""), end="")
