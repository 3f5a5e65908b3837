"""pip resolves the requirements-npu.txt of each corpus repository."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from npuport.scan import scan

PROJECTS = tomllib.loads((Path(__file__).parents[2] / "tools/corpus/projects.toml").read_text())
FOLDERS = sorted({project["repository"].partition("/")[2] for project in PROJECTS.values()})


@pytest.mark.parametrize("folder", FOLDERS)
def test_pip_resolves_the_ports_requirements(folder, checkout, tmp_path):
    root = checkout(folder)
    found = scan(root)
    imported = {each.name for each in found.inventory.dependencies if each.importers}
    text = found.environment.requirements_file(imported)
    (tmp_path / "requirements-npu.txt").write_text(text)
    options = ["--dry-run", "--ignore-installed", "-r", tmp_path / "requirements-npu.txt"]
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "install", *options],
        cwd=root,
        env=os.environ | {"VLLM_TARGET_DEVICE": "empty"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert pip.returncode == 0, pip.stdout[-4000:]
