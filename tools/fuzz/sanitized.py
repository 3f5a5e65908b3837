"""Puts a build with NPUPORT_SANITIZE in the place of npuport's installed native modules."""

import os
import subprocess
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


class _Finder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("npuport._native."):
            return None
        if spec := PathFinder.find_spec(name, [str(self._folder)]):
            return spec
        raise ImportError(f"{self._folder} lacks {name}; add its part to NPUPORT_PARTS")


def use(build: Path) -> None:
    """Call it before npuport is imported. It starts this program again, with the sanitizers."""
    prefix = build.resolve() / "installed"
    if "libasan" not in os.environ.get("LD_PRELOAD", ""):
        install = ["cmake", "--install", str(build), "--prefix", str(prefix)]
        subprocess.run(install, stdout=subprocess.DEVNULL, check=True)
        # Python is not linked to libstdc++, and ASan must find its `throw` at the start.
        libraries = [
            subprocess.check_output(["c++", f"-print-file-name={name}"], text=True).strip()
            for name in ("libasan.so", "libstdc++.so")
        ]
        variables = {
            "LD_PRELOAD": " ".join(libraries),
            "ASAN_OPTIONS": "detect_leaks=0:handle_abort=1",  # Python frees little at its exit.
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
        os.execve(sys.executable, sys.orig_argv, os.environ | variables)
    sys.meta_path.insert(0, _Finder(prefix / "npuport" / "_native"))
