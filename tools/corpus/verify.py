"""Reviews and verifies public repositories, each in a copy of a checkout that you supply.

    python tools/corpus/verify.py FOLDER [NAME...]

FOLDER holds the checkouts under their repositories' names. projects.toml lists the commands.
It fails if a status is worse than the one listed there.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
STATUSES = ("failed", "not-emulated", "partial", "full")


def review(root: Path, *options: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "npuport", "review", root.name, "--json", "result.json"]
    done = subprocess.run([*command, *options], cwd=root.parent, capture_output=True, text=True)
    if not (root.parent / "result.json").exists():
        sys.exit(f"{root.name}: {done.stderr}")
    result: dict[str, Any] = json.loads((root.parent / "result.json").read_text())
    return result


def verify(project: dict[str, Any], checkout: Path, work: Path) -> dict[str, Any]:
    ignored = shutil.ignore_patterns(".git")
    root = Path(shutil.copytree(checkout, work / checkout.name, symlinks=True, ignore=ignored))
    if driver := project.get("driver"):
        shutil.copy(HERE / "drivers" / driver, root)
    if edit := project.get("edit"):
        review(root)
        ported_file = root / f"{edit['file']}.npu"
        lines = ported_file.read_text().splitlines(keepends=True)
        [index] = [n for n, line in enumerate(lines) if edit["line"] in line]
        lines[index] = edit["becomes"]
        ported_file.write_text("".join(lines))
    return review(root, "--run", project["command"], "--emulate")


def status_of(result: dict[str, Any]) -> str:
    """A review's status, where `partial` and `full` need a run that agreed with the original."""
    found = result["verification"]
    if result["status"] == "failed" or found["reference"] == "port-on-cpu":
        return "failed"
    return str(result["status"]) if found["passed"] else "not-emulated"


def main() -> int:
    projects = tomllib.loads((HERE / "projects.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"of: {', '.join(projects)}")
    parser.add_argument("--keep", type=Path, help="work here, and keep the ports and the reports")
    args = parser.parse_args()
    if unknown := set(args.names) - set(projects):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    failed = False
    with tempfile.TemporaryDirectory() as temporary:
        for name in args.names or projects:
            checkout = args.folder / projects[name]["repository"].partition("/")[2]
            result = verify(projects[name], checkout, (args.keep or Path(temporary)) / name)
            found = result["verification"]
            status, listed = status_of(result), projects[name]["status"]
            if STATUSES.index(status) < STATUSES.index(listed):
                failed = True
                status += f", WORSE than {listed}"
            figures = ", ".join(
                f"{key} {found[key]}" for key in ("launches", "compared", "max_diff")
            )
            print(f"{name}: {status}, {figures}")
    return failed


if __name__ == "__main__":
    sys.exit(main())
