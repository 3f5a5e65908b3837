"""Ports the programs of this folder for the 950, and runs commands beside them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
NPUPORT = (sys.executable, "-m", "npuport")
EMULATOR = (*NPUPORT, "run", "--emulate", "--chip", "950", "--json", "run.json")


def run(root, *command, succeeds=True):
    variables = {
        "PYTHON": sys.executable,
        "TORCH_EXTENSIONS_DIR": str(root / "extensions"),
        "OMP_NUM_THREADS": "2",  # A kernel's blocks run side by side.
    }
    done = subprocess.run(
        command, cwd=root, env=os.environ | variables, capture_output=True, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def ported(factory, name):
    root = factory.mktemp("a port")
    shutil.copy(PROGRAMS / name, root)
    run(root, *NPUPORT, "review", ".", "--chip", "950", "--no-report")
    return root
