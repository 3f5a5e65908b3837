"""pip resolves the requirements-npu.txt of each corpus repository, from metadata alone."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from npuport.scan import scan

PROJECTS = tomllib.loads((Path(__file__).parents[2] / "tools/corpus/projects.toml").read_text())
FOLDERS = sorted({project["repository"].partition("/")[2] for project in PROJECTS.values()})


def resolve(*words, cwd):
    """The metadata of what pip would install. It reads only the end of each wheel."""
    options = ["--dry-run", "--ignore-installed", "--use-feature=fast-deps", "-q", "--report=-"]
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, *words],
        cwd=cwd,
        env=os.environ | {"VLLM_TARGET_DEVICE": "empty"},
        capture_output=True,
        text=True,
    )
    assert pip.returncode == 0, pip.stderr[-4000:]
    return [package["metadata"] for package in json.loads(pip.stdout)["install"]]


def stand_in_for_cpu_build(pin, folder):
    """The user installs that first, from PyTorch's own index; torch_npu asks for `+cpu` on x86.

    This wheel has only the metadata of the public one, less the dependencies on CUDA.
    """
    if any(folder.glob(f"torch-{pin.partition('==')[2]}+cpu-*")):
        return
    [torch] = resolve("--no-deps", pin, cwd=folder)
    version = torch["version"].partition("+")[0] + "+cpu"
    needs = [need for need in torch["requires_dist"] if not re.match("nvidia|cuda|triton", need)]
    lines = ["Metadata-Version: 2.1", "Name: torch", f"Version: {version}"]
    lines += [f"Requires-Dist: {need}" for need in needs]
    with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"torch-{version}.dist-info/METADATA", "\n".join(lines))
        wheel.writestr(f"torch-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\n")


@pytest.fixture(scope="module")
def cpu_builds(tmp_path_factory):
    return tmp_path_factory.mktemp("wheels")


@pytest.mark.parametrize("folder", FOLDERS)
def test_pip_resolves_the_ports_requirements(folder, checkout, cpu_builds, tmp_path):
    root = checkout(folder)
    found = scan(root)
    text = found.requirements_file
    if named := [conflict for conflict in found.conflicts if conflict.startswith("Use a Python")]:
        pytest.skip(f"the review names the conflict with this Python: {named[0]}")
    (tmp_path / "requirements-npu.txt").write_text(text)
    stand_in_for_cpu_build(re.search(r"^torch==\S+", text, re.MULTILINE)[0], cpu_builds)
    resolved = resolve(
        "--find-links", cpu_builds, "-r", tmp_path / "requirements-npu.txt", cwd=root
    )
    names = {package["name"].lower().replace("_", "-") for package in resolved}
    assert {"torch", "torch-npu"} <= names
    # nvidia-ml-py is plain Python, which ultralytics takes on every host.
    assert not [name for name in names if re.match("nvidia-(?!ml-py)|cuda-|triton$", name)]
