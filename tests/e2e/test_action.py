"""The review step of action.yml, run as a runner runs it."""

import json
import os
import subprocess

import pytest
import yaml


@pytest.fixture
def review(repository, tmp_path):
    action = yaml.safe_load((repository / "action.yml").read_text())
    step = action["runs"]["steps"][-1]

    def run(**inputs):
        given = {name: spec["default"] for name, spec in action["inputs"].items()} | inputs
        values = {f"${{{{ inputs.{name} }}}}": str(value) for name, value in given.items()}
        variables = {name: values[expression] for name, expression in step["env"].items()}
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            env=os.environ | variables | {"RUNNER_TEMP": str(tmp_path)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    return run


def test_a_scan_fails_on_a_blocker_and_leaves_sarif(review, tmp_path):
    project = tmp_path / "my $(project)"
    project.mkdir()
    (project / "main.py").write_text("import cupy\n")
    assert review(path=project, chip="950").returncode == 1
    (run,) = json.loads((tmp_path / "npuport.sarif").read_text())["runs"]
    assert "error" in [result["level"] for result in run["results"]]
    assert [path.name for path in project.iterdir()] == ["main.py"]


def test_a_command_is_verified_as_it_was_typed(review, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "main.py").write_text(
        "import sys, torch\nassert sys.argv[1:] == ['a b']\n"
        "print(torch.ones(2).cuda().sum().item())\n"
    )
    done = review(path=project, run="python main.py 'a b'")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "npuport.html").stat().st_size > 0
