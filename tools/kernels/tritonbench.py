"""Ports the files of TritonBench-G, and runs each on the emulator. They compare no values.

    npuport run --keep-going python -m tools.kernels.tritonbench CHECKOUT [--only PATTERN]

A file is `cut-off` if it has raised nothing when its CPU time is up.
"""

import argparse
import importlib
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.checkouts import revision
from tools.kernels import outcomes


def _outcome(file: Path, seconds: float) -> tuple[str, str]:
    said = file.with_suffix(".error")
    if (child := os.fork()) == 0:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            runpy.run_path(str(file))
        except BaseException as error:
            said.write_text(f"{type(error).__name__}: {error}".replace(f"{file.parent}/", ""))
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGPROF:
        return "cut-off", f"at {seconds:g} s"
    if status:
        return "failed", f"ended with {status}"
    return ("failed", said.read_text()) if said.exists() else ("ran", "")


def main(checkout: Path, seconds: float, only: str) -> None:
    files = sorted((checkout / "data" / "TritonBench_G_v1").glob("*.py"))
    _, earlier = outcomes.read("tritonbench")
    rows = {file.stem: earlier.get(file.stem, ("untried", "")) for file in files}
    files = [file for file in files if re.search(only, file.stem)]
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copy(file, folder)
        for step in (["review", folder, "--no-report"], ["apply", folder, "--force"]):
            subprocess.run([sys.executable, "-m", "npuport", *step], stdout=subprocess.DEVNULL)
        sys.path.append(folder)
        for name in ("torch", "torch_npu", "triton"):  # once, for all the children
            importlib.import_module(name)
        for file in files:
            rows[file.stem] = _outcome(Path(folder, file.name), seconds)
            outcomes.write("tritonbench", revision(checkout), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, for each file")
    parser.add_argument("--only", default="", help="run these, and keep the others' outcomes")
    main(**vars(parser.parse_args()))
