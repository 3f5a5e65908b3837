"""The two answers of a review, and what keeps it from `full`. The runs are a given here."""

import json
from dataclasses import replace

import pytest

from npuport.port.manifest import Manifest
from npuport.verify import Cause, Failure, Output, Raised, Stage, Verification, harness

PASSED = Verification("cpu", "emulator", 12, 34, 2e-7)
SOURCE = """\
import torch

x = torch.ones(2).cuda()


def later(scale=2):
    y = x.cuda()
    y = y + 1
    return y * scale


print(
    x.sum(),
)
"""
NOT_RUN = ("    y = ", "    return y", "    x = torch")


@pytest.fixture
def reviewed(make_project, review, monkeypatch):
    """A review in which `python train.py` runs all but later(), and `python all.py` everything."""

    def run(*commands, edit=None, files=(), outcome=lambda command: PASSED):
        root = make_project({"train.py": SOURCE, **dict(files)})
        if edit:
            review(root)
            ported = root / "train.py.npu"
            assert edit[0] in ported.read_text()
            ported.write_text(ported.read_text().replace(*edit))

        def stand_in(root, port, command, watched, **options):
            lines = enumerate(port["train.py"].decode().splitlines(), 1)
            ran = {n for n, s in lines if "all" in command or not s.startswith(NOT_RUN)}
            reached = {"train.py": frozenset(ran)} | {name: frozenset({1}) for name in watched}
            return replace(outcome(command), reached=reached)

        monkeypatch.setattr(harness, "verify", stand_in)
        return review(root, *(f"--run={command}" for command in commands or ["python train.py"]))

    return run


def test_the_first_line_says_how_much_was_reached(reviewed):
    result = reviewed()
    words = "The command agrees with the original; 1 of 2 changes reached."
    assert result.out.strip().splitlines()[0] == f"Fully ported  {words}"
    assert words in result.report
    assert result.json["changes"] == {"reached": 1, "total": 2}


def test_commands_add_up_and_are_stored(reviewed, tmp_path):
    commands = ["python all.py", "python train.py"]
    result = reviewed(*commands, edit=("y * scale", "scale * y"))
    assert (result.json["status"], result.json["changes"]["reached"]) == ("full", 2)
    assert result.json["verification"]["compared"] == 68
    assert Manifest.load(tmp_path / "project").commands == result.json["commands"] == commands
    assert json.loads((tmp_path / "project/npu_port.json").read_text())["command"] == commands[0]


def test_one_failing_command_fails_the_review_and_is_named(reviewed):
    def outcome(command):
        failure = Failure(Cause.PORT_FAILED, Stage.PORT, 1, command=command)
        return replace(PASSED, failures=(failure,)) if "all" in command else PASSED

    result = reviewed("python train.py", "python all.py", outcome=outcome)
    assert (result.code, result.json["status"]) == (1, "failed")
    assert "python all.py" in result.out
    assert "**Command**: `python all.py`" in result.report


@pytest.mark.parametrize(
    "edit",
    [("y * scale", "y * scael"), ("scale=2", "scale=3"), ("    y = y + 1\n", "")],
    ids=["changed", "default", "removed"],
)
def test_a_hand_edit_that_never_ran_keeps_the_port_from_full(reviewed, edit):
    result = reviewed(edit=edit)
    assert (result.code, result.json["status"]) == (1, "partial")
    [place] = result.json["unreached_edits"]
    for text in (result.out, result.report):
        assert f"train.py.npu:{place['line']} was edited by hand" in text
    assert "npuport apply" not in result.out


@pytest.mark.parametrize(
    "edit",
    [
        ("y * scale", "(y*scale)  # scaled"),
        ("scale=2):", 'scale=2):\n    """Scales."""\n'),
        ("x = torch", "if torch.npu:\n    x = 1\nelse:\n    x = torch"),
        ("x.sum(),", "x.flip(0).sum(),"),
    ],
)
def test_an_edit_that_ran_or_changes_no_code_stays_full(reviewed, edit):
    assert reviewed(edit=edit).json["status"] == "full"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("serve", "#!/usr/bin/env python\nimport torch\ntorch.ones(1).cuda()\n"),
        (
            "launch",
            "#!/bin/sh\npython train.py --device cuda --n=1\nexport CUDA_VISIBLE_DEVICES=1\n",
        ),
        ("job.pbs", "export CUDA_VISIBLE_DEVICES=1\n"),
        ("check.hh", "#include <cuda_runtime.h>\nvoid f() { cudaSetDevice(1); }\n"),
    ],
)
def test_a_hand_edit_must_run_in_a_program_of_any_name(reviewed, review, tmp_path, name, text):
    reviewed(files={name: text})
    ported = tmp_path / "project" / f"{name}.npu"
    ported.write_text((ported.read_text() if ported.exists() else text) + "x=2\n")
    result = review(ported.parent, "--run=python train.py")
    assert [edit["file"] for edit in result.json["unreached_edits"]] == [name]


def test_a_hand_edit_to_the_runtime_must_run_too(reviewed, review, tmp_path):
    reviewed()
    compat = tmp_path / "project" / "npu_compat.py"
    compat.write_text(compat.read_text() + "# A comment is free.\n")
    assert review(compat.parent, "--run=python train.py").json["status"] == "full"
    compat.write_text(compat.read_text() + "DEVICE = 'cpu'\n")
    result = review(compat.parent, "--run=python train.py")
    assert result.json["status"] == "partial"
    assert f"npu_compat.py:{len(compat.read_text().splitlines())} was edited" in result.out


def test_a_skipped_source_file_fails_a_review_without_a_command(make_project, review):
    root = make_project({"old.py": "import torch\ndef f(:\n"})
    assert review(root).code == 1
    assert review(root, "--exclude=old.py").code == 0


@pytest.mark.parametrize(
    ("files", "unscanned"),
    [
        ({"old.py": "import torch\ndef f(:\nx = torch.ones(2).cuda()\n"}, ["old.py"]),
        ({"two.py": 'import torch\nprint "x"\ntorch.ones(2).cuda()\n'}, ["two.py"]),
        ({"two": '#!/usr/bin/python\nimport torch\nprint "x"\ntorch.ones(2).cuda()\n'}, ["two"]),
        ({"run.sh": b"\x01\x02\x03\x04\0"}, ["run.sh"]),
        ({"data.json": "[" + "0," * 2**21 + "0]"}, []),
    ],
)
def test_a_source_file_that_was_skipped_keeps_the_port_from_full(reviewed, files, unscanned):
    result = reviewed(files=files)
    assert result.json["unscanned"] == unscanned
    assert result.json["status"] == ("partial" if unscanned else "full")


def test_each_open_blocker_says_whether_the_command_reaches_it(reviewed):
    files = {"a.py": "import tensorrt\n", "b.py": "def f():\n    import tensorrt\n"}
    result = reviewed(files=files)
    reached = {b["file"]: b["reached"] for b in result.json["blockers"] if b["state"] == "open"}
    assert reached == {"a.py": True, "b.py": False}
    assert "(not reached)" in " ".join(result.out.split())


def test_caught_errors_and_both_outputs_are_shown_without_secrets(reviewed):
    failed = replace(
        PASSED,
        failures=(Failure(Cause.DIVERGED, Stage.PORT),),
        raised=(Raised("train.py", 3, "call aclnnOdd failed"),),
        outputs=tuple(
            Output("c", stage, 0, f"from {stage} API_KEY=madeUp0123456789madeUp")
            for stage in (Stage.REFERENCE, Stage.PORT)
        ),
    )
    result = reviewed(outcome=lambda command: failed)
    assert "train.py:3  call aclnnOdd failed" in result.out
    for text in (result.report, json.dumps(result.json)):
        assert all(part in text for part in ("aclnnOdd", "from reference", "from port"))
        assert "madeUp" not in text
