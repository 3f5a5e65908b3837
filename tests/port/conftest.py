import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from npuport.cli import main

TRAIN = """\
import torch

model = torch.nn.Linear(2, 2).cuda()
x = torch.ones(2, device="cuda")
print(model(x).device.type)
"""


@pytest.fixture
def make_project(tmp_path, monkeypatch):
    """Writes {path: text} into ./project, in a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def make(files):
        root = tmp_path / "project"
        root.mkdir(exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return make


@pytest.fixture
def project(make_project):
    return make_project({"train.py": TRAIN})


@pytest.fixture
def cli(capsys):
    """Runs npuport in this process."""

    def run(*words):
        code = main([str(word) for word in words])
        printed = capsys.readouterr()
        return SimpleNamespace(code=code, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def review(cli, tmp_path):
    """Runs `npuport review`; the result also has the JSON and the newest report."""

    def run(root, *flags):
        result = cli("review", root, "--json", tmp_path / "result.json", *flags)
        assert result.code in (0, 1), result.err
        result.json = json.loads((tmp_path / "result.json").read_text())
        result.states = {(b["file"], b["line"]): b["state"] for b in result.json["blockers"]}
        result.report = max(Path.cwd().glob("CodeReview_Results_*.md")).read_text()
        return result

    return run


@pytest.fixture
def snapshot():
    """Every file and folder under a root, with each file's content."""
    return lambda root: {
        path.relative_to(root).as_posix(): path.is_file() and path.read_bytes()
        for path in root.rglob("*")
    }


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """The Python of an environment that has all of this one's packages but npuport."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        adds_a_path = path.suffix == ".pth" and "distutils" not in path.name
        if "npuport" not in path.name and not adds_a_path:
            (packages / path.name).symlink_to(path)
    return folder / "bin" / "python"


@pytest.fixture
def bare(bare_python):
    """Runs a command where npuport is not installed. `python` is that environment's."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = f"{bare_python.parent}{os.pathsep}{environment['PATH']}"

    def run(*words, cwd=None, **variables):
        return subprocess.run(
            [str(word) for word in words],
            cwd=cwd,
            env={**environment, **variables},
            capture_output=True,
            text=True,
            check=False,
        )

    assert run("python", "-c", "import npuport").returncode == 1
    assert sys.executable != str(bare_python)
    return run


@pytest.fixture
def commit():
    """Commits all of a folder, in a new repository if it is in none."""

    def run(root):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "work"]):
            subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)

    return run
