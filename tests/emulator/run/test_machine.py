"""Choosing between a card and the emulator, fetching torch_npu, and `npuport doctor`."""

import subprocess
import sys
import zipfile

import pytest

from npuport.cli import main
from npuport.emulator import Options, Session, machine, wheel
from npuport.errors import UsageError


@pytest.fixture
def card(tmp_path, monkeypatch):
    (tmp_path / "davinci0").touch()
    monkeypatch.setattr(machine, "_DEVICE_FILES", tmp_path)


@pytest.fixture
def cann(tmp_path, monkeypatch):
    (tmp_path / "lib64").mkdir()
    (tmp_path / "lib64" / "libascendcl.so").touch()
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty folder as pip's only source, and an empty cache."""
    if wheel.own_version():
        pytest.skip("this environment has its own torch_npu")
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("NPUPORT_CACHE", str(tmp_path / "cache"))
    return folder


def pretend_installed(monkeypatch, **versions):
    monkeypatch.delenv("NPUPORT_TORCH_NPU", raising=False)
    monkeypatch.setattr(machine, "installed", versions.get)


def test_a_card_with_cann_is_used_unless_emulation_is_asked_for(card, cann):
    with Session() as session:
        assert session.device == "npu"
        assert "LD_LIBRARY_PATH" not in session.environment({})
    with Session(Options(emulate=True)) as session:
        assert session.environment({})["ASCEND_HOME_PATH"] == str(machine.toolkit())


def test_a_card_without_cann_gets_the_emulator(card, monkeypatch):
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    with Session() as session:
        assert session.device == "emulator"


@pytest.mark.parametrize(
    ("version", "advice"),
    [
        ("2.99.1+cu130", r"has torch 2\.99, .* Make an environment with \"torch==2\.13"),
        ("2.11.0", r"has torch 2\.11\. Install npuport from its source"),
        (None, r"not installed .* pip install \"torch==2\.13"),
    ],
)
def test_another_release_of_torch_is_told_what_to_do(monkeypatch, version, advice):
    pretend_installed(monkeypatch, torch=version)
    with pytest.raises(UsageError, match=advice):
        Session(Options(emulate=True))


def test_a_card_serves_a_torch_that_the_emulator_was_not_built_for(card, cann, monkeypatch):
    pretend_installed(monkeypatch, torch="2.6.0", torch_npu="2.6.0.post5")
    with Session() as session:
        assert session.environment({})["NPUPORT_DEVICE"] == "npu"


def test_the_libraries_are_those_of_the_environments_torch(tmp_path, monkeypatch):
    for name in ("torch2_9", "torch2_10", "torch2_13"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(machine, "_NATIVE", tmp_path)
    pretend_installed(monkeypatch, torch="2.10.0+cu128")
    assert machine.toolkit() == tmp_path / "torch2_10" / "toolkit"
    assert machine.served_releases() == ["2.9", "2.10", "2.13"]


@pytest.mark.parametrize(
    ("torch", "torch_npu"),
    [("2.7.1+cpu", "2.7.1."), ("2.9.0", "2.9.0."), ("2.9.1", "2.9.1"), ("2.14.1", "2.14.0")],
)
def test_each_torch_gets_a_torch_npu_that_exists(monkeypatch, torch, torch_npu):
    pretend_installed(monkeypatch, torch=torch)
    assert wheel.private_version().startswith(torch_npu)


def test_a_child_with_another_release_of_torch_is_rejected(tmp_path):
    (tmp_path / "torch.py").write_text("__version__ = '2.99.1'")
    (tmp_path / "torch_npu").mkdir()
    (tmp_path / "torch_npu" / "__init__.py").write_text("import torch_npu._C")
    with Session(Options(emulate=True)) as session:
        command = [sys.executable, "-c", "import torch_npu"]
        child = subprocess.run(
            command, env=session.environment(), cwd=tmp_path, capture_output=True
        )
    assert b"has torch 2.99.1" in child.stderr


def test_two_runs_at_once_fetch_torch_npu_once(index):
    name = f"torch_npu-{wheel.private_version()}"
    with zipfile.ZipFile(index / f"{name}-py3-none-any.whl", "w") as archive:
        archive.writestr("torch_npu.py", "print('fetched')")
        metadata = f"Metadata-Version: 2.1\nName: torch-npu\nVersion: {wheel.private_version()}\n"
        archive.writestr(f"{name}.dist-info/METADATA", metadata)
        archive.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{name}.dist-info/RECORD", "")
    command = [sys.executable, "-m", "npuport", "run", sys.executable, "-c", "import torch_npu"]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for _ in range(2)
    ]
    output = b"".join(run.communicate()[0] for run in runs)
    assert (output.count(b"fetched\n"), output.count(b"npuport: fetching")) == (2, 1)


def test_a_failed_fetch_says_what_to_do_and_leaves_no_copy(index):
    with pytest.raises(UsageError, match="PIP_FIND_LINKS"):
        wheel.fetch()
    assert [path for path in wheel.private_folder().parent.iterdir() if path.is_dir()] == []


def test_doctor_tries_an_operator(capsys):
    assert main(["doctor", "--fetch", "--emulate"]) == 0
    assert "added two tensors on the emulator (8 x Ascend910B3)" in capsys.readouterr().out


def test_doctor_fetches_nothing_unasked(index, capsys):
    assert main(["doctor"]) == 0
    assert "none yet" in capsys.readouterr().out
    assert not wheel.private_folder().parent.exists()


def test_doctor_names_a_torch_npu_of_another_release(monkeypatch, capsys):
    pretend_installed(monkeypatch, torch=machine.installed("torch"), torch_npu="2.1.0.post8")
    assert main(["doctor"]) == 1
    assert "PROBLEM: torch_npu 2.1.0.post8 does not go with torch" in capsys.readouterr().out
