"""Ports public CUDA extensions for the 950, builds them and checks them on the emulator.

    python tools/corpus/extensions.py FOLDER [NAME...]

FOLDER holds the checkouts under their repositories' names. Their originals need a GPU, so each
driver compares the kernels with plain torch itself.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DRIVERS = {
    "extension-cpp": "drive_extension_cpp.py",
    "Deformable-DETR": "drive_deformable.py",
    "stylegan2-ada-pytorch": "drive_stylegan.py",
}
NPUPORT = (sys.executable, "-m", "npuport")


def check(checkout: Path, work: Path) -> bool:
    root = shutil.copytree(checkout, work / checkout.name, ignore=shutil.ignore_patterns(".git"))
    driver = DRIVERS[checkout.name]
    shutil.copy(Path(__file__).with_name("drivers") / driver, root)
    variables = os.environ | {"PYTHON": sys.executable, "TORCH_EXTENSIONS_DIR": str(work / "built")}
    subprocess.run([*NPUPORT, "review", ".", "--chip", "950", "--no-report"], cwd=root, check=False)
    emulator = (*NPUPORT, "run", "--emulate", "--chip", "950")
    return all(
        subprocess.run([*emulator, *step], cwd=root, env=variables, check=False).returncode == 0
        for step in (["bash", "build_npu.sh"], [sys.executable, "run_npu.py", driver])
    )


def main(folder: str, *names: str) -> int:
    with tempfile.TemporaryDirectory() as work:
        results = {name: check(Path(folder, name), Path(work)) for name in names or DRIVERS}
    for name, passed in results.items():
        print(f"{name}: {'equals' if passed else 'DOES NOT equal'} plain torch")
    return not all(results.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
