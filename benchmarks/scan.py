"""`review --scan-only` on a large checkout, beside `ast.parse` over the same Python files.

python benchmarks/scan.py CHECKOUT
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PARSE = """
import ast, pathlib, sys, warnings
warnings.simplefilter("ignore")
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(path.read_bytes())
"""


def measure(folder: Path, *arguments: str | Path) -> tuple[float, float]:
    """Seconds of CPU on all cores, and the peak of memory in MB."""
    child = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(checkout: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        one = shutil.copytree(
            checkout, work / "ten" / "0", symlinks=True, ignore=shutil.ignore_patterns(".git")
        )
        for number in range(1, 10):
            shutil.copytree(one, one.with_name(str(number)), symlinks=True, copy_function=os.link)
        review = ("-m", "npuport", "review", "--scan-only")
        parsing, _ = min(measure(work, "-c", PARSE, one) for _ in range(3))
        scanning, memory = min(measure(work, *review, one) for _ in range(3))
        tenfold, _ = measure(work, *review, one.parent)
        (work / "small").mkdir()
        (work / "small/main.py").write_text("import torch\nx = torch.ones(1).cuda()\n")
        starting, _ = min(measure(work, "-c", "pass") for _ in range(5))
        small, _ = min(measure(work, *review, "small") for _ in range(5))
    print(f"The review takes {scanning / parsing:.2f} times ast.parse's time, and {memory:.0f} MB")
    print(f"Ten copies take {tenfold / scanning:.1f} times as long")
    print(f"A one-file project takes {small / starting:.0f} times as long as Python's start")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
