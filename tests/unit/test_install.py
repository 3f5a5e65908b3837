"""What a build asks of pip. tests/scheduled/test_wheels.py really builds and installs."""

import json
import subprocess
import venv

import pytest

ASK = """
import json, sys
sys.path.insert(0, sys.argv[1])
import torch_choice
print(json.dumps([
    torch_choice.get_requires_for_dynamic_metadata({}),
    torch_choice.dynamic_metadata({}, {})["dependencies"],
]))
"""
DEFAULT = ["torch==2.13.*"]


@pytest.mark.parametrize(
    ("present", "releases", "to_build", "to_run"),
    [
        (None, "", DEFAULT, DEFAULT),
        ("2.10.0+cu128", "", [], []),
        ("2.14.1", "", [], []),
        ("2.99.0", "", DEFAULT, []),
        ("2.7.1", "", DEFAULT, []),
        (None, "none", [], []),
        (None, "2.10.0 2.13.0", [], []),
    ],
)
def test_no_build_replaces_a_torch(repository, tmp_path, present, releases, to_build, to_run):
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    if present:
        (packages / f"torch-{present}.dist-info").mkdir()
        metadata = f"Name: torch\nVersion: {present}\n"
        (packages / f"torch-{present}.dist-info/METADATA").write_text(metadata)
    # As pip's isolation does, hide the environment's packages.
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.path.remove({str(packages)!r})")

    answer = subprocess.check_output(
        [tmp_path / "env/bin/python", "-B", "-c", ASK, repository / "cmake"],
        env={"PYTHONPATH": str(tmp_path), "NPUPORT_TORCH_RELEASES": releases},
    )
    assert json.loads(answer) == [to_build, to_run]
