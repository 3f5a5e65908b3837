"""Wheels and source installs, in new environments outside the checkout, as a user makes them."""

import os
import shutil
import subprocess

import pytest
from tools.conformance.outcomes import OutcomeList

PAIRS = [("3.12", "2.10.0"), ("3.11", "2.13.0")]
TORCH = "from importlib.metadata import version; print(version('torch'))"
NANO_GPT = (
    "cat README.md > data/shakespeare_char/input.txt && python data/shakespeare_char/prepare.py && "
    "python train.py config/train_shakespeare_char.py --compile=False --dropout=0.0 --n_layer=2 "
    "--n_head=2 --n_embd=32 --block_size=32 --batch_size=4 --max_iters=3 --eval_iters=2"
)


class Environment:
    def __init__(self, folder, python):
        subprocess.run([f"python{python}", "-m", "venv", folder], check=True)
        self.folder = folder
        self.path = os.environ["PATH"]

    def hide_compilers(self):
        tools = self.folder / "tools"
        tools.mkdir()
        for name in ("bash", "cat", "git", "sh"):
            (tools / name).symlink_to(shutil.which(name))
        self.path = str(tools)

    def __call__(self, *words, cwd=None):
        variables = os.environ | {"PATH": f"{self.folder / 'bin'}{os.pathsep}{self.path}"}
        variables.pop("PYTHONPATH", None)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(words, cwd=cwd or self.folder, env=variables, **pipes)
        assert done.returncode == 0, done.stdout[-8000:]
        return done.stdout

    def verifies(self, project, command, tmp_path):
        copy = shutil.copytree(project, tmp_path / project.name)
        return "verified" in self("npuport", "review", copy, "--run", command)


@pytest.fixture(scope="module", params=PAIRS, ids="-torch-".join)
def installed(request, run, repository, tmp_path_factory):
    python, torch = request.param
    run(repository / "scripts/wheels", f"python{python}")
    wheels = (repository / "dist").glob(f"*-cp{python.replace('.', '')}-*.whl")
    environment = Environment(tmp_path_factory.mktemp("environment"), python)
    environment("pip", "install", f"torch=={torch}", "requests", "tiktoken")
    environment.hide_compilers()
    before = environment("python", "-c", TORCH)
    environment("pip", "install", max(wheels, key=os.path.getmtime))
    assert environment("python", "-c", TORCH) == before
    return environment


def test_the_example_is_verified(installed, repository, tmp_path):
    assert installed.verifies(repository / "examples/tiny_gpt", "python train.py", tmp_path)


def test_nano_gpt_is_verified(installed, checkout, tmp_path):
    assert installed.verifies(checkout("nanoGPT"), NANO_GPT, tmp_path)


def test_no_operator_is_wrong(installed, repository, tmp_path):
    listed = tmp_path / "opinfo.tsv"
    installed(
        "npuport", "run", "python", "-m", "tools.conformance", "opinfo", listed, cwd=repository
    )
    outcomes = OutcomeList.read(listed).outcomes.values()
    assert len(outcomes) > 600
    assert [outcome for outcome in outcomes if outcome.kind == "wrong"] == []


def test_an_empty_environment_gets_everything_from_a_git_url(repository, tmp_path):
    environment = Environment(tmp_path / "environment", "3.11")
    environment("pip", "install", f"git+{repository.as_uri()}")
    assert environment.verifies(repository / "examples/tiny_gpt", "python train.py", tmp_path)
