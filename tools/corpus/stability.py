"""Ports copies of checkouts, applies the ports, and checks that a second review has nothing to do.

python tools/corpus/stability.py CHECKOUT...
"""

import ast
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path


def npuport(root: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "npuport", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(f"{root.name}: {done.stderr}")


def parses(path: Path) -> bool:
    try:
        ast.parse(path.read_bytes())
    except SyntaxError:
        return False
    return True


def faults(root: Path) -> list[str]:
    review = ("review", ".", "--chip", "950", "--no-report")
    npuport(root, *review)
    found = [
        f"{ported_file.relative_to(root)} does not parse"
        for ported_file in root.rglob("*.py.npu")
        if not parses(ported_file) and parses(ported_file.with_suffix(""))
    ]
    npuport(root, "apply", ".")
    npuport(root, *review)
    return found + [
        f"{ported_file.relative_to(root)} is ported again" for ported_file in root.rglob("*.npu")
    ]


def main(checkouts: list[Path]) -> int:
    warnings.simplefilter("ignore")  # Of the checkouts' own escapes in strings.
    failed = False
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as work:
            root, ignored = Path(work, checkout.name), shutil.ignore_patterns(".git")
            found = faults(Path(shutil.copytree(checkout, root, symlinks=True, ignore=ignored)))
        print(f"{checkout.name}: {'; '.join(found) or 'stable'}", flush=True)
        failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main([Path(name).resolve() for name in sys.argv[1:]]) if sys.argv[1:] else __doc__)
