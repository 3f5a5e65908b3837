"""The Python files that a port carries, and a way to run fixtures/compat_checks.py on them."""

import ast
import json
import os
import subprocess
from pathlib import Path

from npuport.port import RUNTIME
from npuport.port.adapters import compose_npu_ops, find_adapters
from npuport.port.bundle import bundle_script

CHECKS_SCRIPT = Path(__file__).parent / "fixtures" / "compat_checks.py"
CHECKS = [
    node.name
    for node in ast.parse(CHECKS_SCRIPT.read_text()).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")
]


def carried_files():
    """Each file's content. Scripts lie in one folder here, wherever a port puts them."""
    scripts = sorted(RUNTIME.glob("scripts/[!_]*.py"))
    return {
        "npu_compat.py": bundle_script(RUNTIME / "npu_compat.py"),
        "npu_ops.py": compose_npu_ops(find_adapters()),
        **{f"npu_include/{path.name}": path.read_bytes() for path in RUNTIME.glob("include/*.py")},
        **{
            f"scripts/{path.name}": bundle_script(path) if b"\nfrom ." in text else text
            for path, text in ((path, path.read_bytes()) for path in scripts)
        },
    }


def write_port(folder):
    for name, content in carried_files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def environment(folder, device):
    chosen = {"NPU_COMPAT_DEVICE": device, "GLOO_SOCKET_IFNAME": "lo"}
    if device == "cpu":
        chosen["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, **chosen, "PYTHONPATH": os.pathsep.join(paths)}


def run_checks(python, folder, device):
    """Run every check in one process. Gives their tracebacks, and the names that they used."""
    subprocess.run(
        [python, CHECKS_SCRIPT, "results.json"],
        cwd=write_port(folder),
        env=environment(folder, device),
        check=True,
    )
    return json.loads((folder / "results.json").read_text())
