"""Runs npuport's start-up scripts, then the sitecustomize that this one hides. See startup.py."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys
from pathlib import Path


def _run(spec: importlib.machinery.ModuleSpec | None) -> None:
    if spec is not None and spec.loader is not None:
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _main() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    for script in json.loads(os.environ.get("NPUPORT_STARTUP", "[]")):
        _run(importlib.util.spec_from_file_location(f"_npuport_{Path(script).stem}", script))
    _run(importlib.machinery.PathFinder.find_spec("sitecustomize"))


_main()
