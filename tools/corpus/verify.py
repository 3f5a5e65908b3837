"""Reviews and verifies public repositories, each in a copy of a checkout that you supply.

    python -m tools.corpus.verify FOLDER [NAME...]

FOLDER holds the checkouts under their repositories' names. projects.toml lists the commands.
It fails if a status is worse than the one in outcomes.tsv. One with none there must be verified.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tools.checkouts import revision
from tools.mutate.warm import warm_pythons

from npuport.emulator import Options
from npuport.emulator.startup import prepend

HERE = Path(__file__).parent
OUTCOMES = HERE / "outcomes.tsv"
STATUSES = ("failed", "not-emulated", "blocked", "partial", "full")
VERIFIED = ("partial", "full")
COMMON_IMPORTS = ("torchvision", "pandas", "sklearn.metrics", "matplotlib.pyplot", "tensorboard")
_COLUMNS = ("project", "first", "status", "reached", "changes", "checkout")


def projects() -> dict[str, dict[str, Any]]:
    return tomllib.loads((HERE / "projects.toml").read_text())


def outcomes() -> dict[str, dict[str, str]]:
    rows = csv.DictReader(OUTCOMES.read_text().splitlines(), delimiter="\t")
    return {row["project"]: row for row in rows}


def review(root: Path, *options: str, packages: Path | None = None) -> dict[str, Any]:
    command = [sys.executable, "-m", "npuport", "review", root.name, "--json", "result.json"]
    done = subprocess.run(
        [*command, *options], cwd=root.parent, env=_with(packages), capture_output=True, text=True
    )
    if not (root.parent / "result.json").exists():
        sys.exit(f"{root.name}: {done.stderr}")
    result: dict[str, Any] = json.loads((root.parent / "result.json").read_text())
    return result


def _with(packages: Path | None) -> dict[str, str] | None:
    """Pinned packages come first, in a cold Python: a warm one may have loaded other releases."""
    if not packages:
        return None
    return {
        **os.environ,
        "PYTHONPATH": prepend(os.environ, "PYTHONPATH", str(packages)),
        "PATH": prepend(os.environ, "PATH", str(Path(sys.executable).parent)),
    }


def verify(project: dict[str, Any], checkout: Path, work: Path) -> dict[str, Any]:
    ignored = shutil.ignore_patterns(".git")
    root = Path(shutil.copytree(checkout, work / checkout.name, symlinks=True, ignore=ignored))
    packages = Path(f"{checkout.absolute()}.packages") if "pins" in project else None
    if packages and not packages.is_dir():
        sys.exit(f"{root.name}: pip install --no-deps --target {packages} {project['pins']}")
    if driver := project.get("driver"):
        shutil.copy(HERE / "drivers" / driver, root)
    if code := project.get("prepare"):
        code = (HERE / "inputs.py").read_text() + code  # A project may have its own `tools`.
        subprocess.run(["python", "-c", code], cwd=root, env=_with(packages), check=True)
    options = project.get("options", ())
    return review(root, "--run", project["command"], "--emulate", *options, packages=packages)


def status_of(result: dict[str, Any]) -> str:
    """A review's status, where `partial` and `full` are those of a verified repository."""
    found = result["verification"]
    if result["status"] == "failed" or found["reference"] == "port-on-cpu":
        return "failed"
    if not found["passed"]:
        return "not-emulated"
    if any(one["state"] == "open" and one["reached"] for one in result["blockers"]):
        return "blocked"
    return str(result["status"])


def record(name: str, result: dict[str, Any], checkout: str) -> None:
    """A project's first recorded outcome stays beside its latest."""
    rows, status = outcomes(), status_of(result)
    first, changes = rows.get(name, {}).get("first", status), result["changes"]
    cells = name, first, status, changes["reached"], changes["total"], checkout
    rows[name] = dict(zip(_COLUMNS, map(str, cells), strict=True))
    table = [_COLUMNS, *(rows[name].values() for name in projects() if name in rows)]
    OUTCOMES.write_text("".join("\t".join(row) + "\n" for row in table))


def main() -> int:
    listed = projects()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"of: {', '.join(listed)}")
    parser.add_argument("--keep", type=Path, help="work here, and keep the ports and the reports")
    parser.add_argument("--update", action="store_true", help="write the outcomes to outcomes.tsv")
    parser.add_argument("--warm", action="store_true", help="fork scripts from an imported torch")
    args = parser.parse_args()
    if unknown := set(args.names) - set(listed):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    failed = False
    pythons = warm_pythons([Options.chip], COMMON_IMPORTS) if args.warm else nullcontext()
    with tempfile.TemporaryDirectory() as temporary, pythons:
        for name in args.names or listed:
            checkout = args.folder / listed[name]["repository"].partition("/")[2]
            result = verify(listed[name], checkout, (args.keep or Path(temporary)) / name)
            found = result["verification"]
            status, least = status_of(result), outcomes().get(name, {}).get("status", "partial")
            if STATUSES.index(status) < STATUSES.index(least):
                failed = True
                status += f", WORSE than {least}"
            if args.update:
                record(name, result, revision(checkout))
            figures = ", ".join(
                f"{key} {found[key]}" for key in ("launches", "compared", "max_diff")
            )
            print(f"{name}: {status}, {figures}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
