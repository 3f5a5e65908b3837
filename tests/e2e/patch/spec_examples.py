"""Runs the specification's code examples, with only the import changed, and prints the effects.

Usage: spec_examples.py SPEC, in a folder where the modules that the examples name are importable.
"""

import contextlib
import copy
import importlib
import io
import json
import re
import sys
from pathlib import Path

import npuport.patch

# Prose begins with a Chinese character, a bullet or a number.
blocks = re.split(r"^(?:[\u4e00-\u9fff•]|\d\. ).*$", Path(sys.argv[1]).read_text(), flags=re.M)
*examples, plugin = [b for b in blocks if "verl_npu.core import" in b or "def apply_npu_" in b]
report = {}
for name, code in zip(
    ["variables", "members", "alias", "together", "plugin"],
    [*examples, f"{plugin}\napply_npu_plugin()"],
    strict=True,
):
    library = importlib.reload(importlib.import_module("some_library"))
    scope = {**vars(library), "__name__": "verl_npu.plugin", "__package__": "verl_npu"}
    scope["__spec__"] = None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code.replace("verl_npu.core", "npuport.patch"), scope)
        if name == "members":
            npuport.patch.print_patch_summary()
    report[name] = {
        "output": output.getvalue(),
        "variables": {
            key: copy.copy(value) for key, value in vars(library).items() if key.isupper()
        },
        "members": [key for key in vars(library.ModelClass) if not key.startswith("_")],
        "aliases": {
            key: module.__name__
            for key, module in sys.modules.items()
            if key.startswith("verl.") and key != module.__name__
        },
    }
    for patch in scope.values():
        if hasattr(patch, "_patch"):
            patch.undo_patch()
print(json.dumps(report))
