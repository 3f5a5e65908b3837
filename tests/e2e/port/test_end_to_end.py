"""Whole reviews, with real runs on the emulator."""

import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def example(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = ("model.py", "train.py", "requirements.txt")
    (tmp_path / "tiny_gpt").mkdir()
    for name in files:
        shutil.copy(repository / "examples/tiny_gpt" / name, tmp_path / "tiny_gpt")
    return tmp_path / "tiny_gpt"


def test_the_example_is_verified_and_its_scripts_pass_on_the_emulator(example, review, snapshot):
    before = snapshot(example)
    result = review(example, "--run", "python train.py")
    assert (result.code, result.json["status"]) == (0, "full"), result.out
    assert set(result.states.values()) == {"verified"}
    assert result.json["verification"]["reference"] != "port-on-cpu"

    command = [sys.executable, "-m", "npuport", "run", "--emulate", "bash", "verify_npu.sh"]
    run = subprocess.run(command, cwd=example, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "after 5 6 7 comes 8" in run.stdout
    assert "says nothing about an NPU's" in run.stdout
    after = snapshot(example)
    assert before.items() <= after.items()
    assert "counter.pt" not in after


def test_an_edited_ported_file_is_what_the_run_verifies(example, review):
    review(example)
    ported_file = example / "model.py.npu"
    ported_file.write_text(ported_file.read_text().replace("is_causal=True", "is_causal=False"))
    result = review(example, "--run", "python train.py", "--steps", "1")
    assert (result.code, result.json["status"]) == (1, "failed")
    assert "attention" in result.json["verification"]["parting"]["difference"]["name"]
    assert "verified" not in result.states.values()
    assert "is_causal=False" in ported_file.read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [("echo no data >&2; exit 3", "no data"), ("sleep 600", "did not end in time")],
)
def test_a_command_that_fails_or_hangs_is_explained(project, review, command, message):
    result = review(project, "--run", command, "--timeout", "2")
    assert (result.code, result.json["status"]) == (1, "failed")
    assert message in result.out
    assert message in result.report


def test_a_failed_verification_stands_until_the_port_changes(make_project, review, cli):
    root = make_project({"a.py": "import torch\n\nprint(torch.ones(2).cuda())\n"})
    result = review(root, "--run", "python a.py; exit 3")
    assert result.json["status"] == "failed"
    review(root)
    assert "failed its verification" in cli("apply", root).err
    assert cli("apply", root, "--force").code == 0
    assert cli("apply", root, "--undo").code == 0
    assert cli("apply", root).code == 2
    (root / "a.py.npu").write_text((root / "a.py.npu").read_text() + "# fixed\n")
    review(root)
    assert cli("apply", root).code == 0
