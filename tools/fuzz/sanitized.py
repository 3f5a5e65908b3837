"""Puts a build by Clang with NPUPORT_SANITIZE in the place of the installed native modules."""

import os
import subprocess
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import atheris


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
    if "asan" not in os.environ.get("LD_PRELOAD", ""):
        install = ["cmake", "--install", str(build), "--prefix", str(prefix)]
        subprocess.run(install, stdout=subprocess.DEVNULL, check=True)
        # Python is not linked to libstdc++, and ASan must find its `throw` at the start.
        libraries = [str(Path(atheris.path(), "asan_with_fuzzer.so")), "libstdc++.so.6"]
        variables = {
            "LD_PRELOAD": " ".join(libraries),
            "ASAN_OPTIONS": "detect_leaks=0:handle_abort=1",  # Python frees little at its exit.
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
        os.execve(sys.executable, sys.orig_argv, os.environ | variables)
    sys.meta_path.insert(0, _Finder(prefix / "npuport" / "_native"))
