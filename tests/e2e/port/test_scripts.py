"""The generated scripts and an applied port, where npuport is not installed."""

import runpy
import sys

import pytest


def test_verify_npu_passes_on_the_cpu_and_says_what_it_skipped(project, review, bare):
    review(project)
    run = bare("bash", project / "verify_npu.sh", "cpu")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Nothing to compare" in run.stdout
    assert "Nothing to time" in run.stdout


def test_verify_npu_fails_with_no_npu(project, review, bare):
    review(project)
    run = bare("bash", project / "verify_npu.sh")
    assert run.returncode == 1
    assert "FAILED: Environment" in run.stdout


def test_the_generated_tests_catch_a_broken_and_a_stale_ported_file(project, review, bare):
    review(project)
    (project / "train.py.npu").write_text("def f(:\n")
    (project / "train.py").write_text("changed = True\n")
    run = bare("python", project / "tests/test_npu_port.py")
    assert "FAILED (failures=1, errors=1, skipped=1)" in run.stderr


def test_benchmark_times_a_command_and_can_fail(project, review, bare):
    review(project)
    benchmark = ["python", project / "scripts/benchmark.py", "--repeat", "1", "--device", "cpu"]
    run = bare(*benchmark, "--compare", "cpu", "--command", "touch made && sleep 0.1")
    assert "times as long as cpu" in run.stdout
    assert not (project / "made").exists()
    assert "failed on cpu (3)" in bare(*benchmark, "--command", "exit 3").stderr
    run = bare(*benchmark, "--compare", "npu")
    assert (run.returncode, "No npu device" in run.stderr) == (1, True)


def test_verify_precision(project, review, monkeypatch, capsys):
    import torch

    review(project)
    monkeypatch.syspath_prepend(project)
    script = runpy.run_path(str(project / "scripts/verify_precision.py"))
    compare = script["verify_npu_precision"]
    assert compare([1.0, 2.0], torch.tensor([1.0, 2.5], dtype=torch.bfloat16)) == {
        "passed": False,
        "max_diff": 0.5,
        "mean_diff": 0.25,
        "rtol": 1e-3,
        "atol": 1e-3,
    }
    assert compare([float("inf"), 1], [float("inf"), 1])["max_diff"] == 0
    assert not compare([float("nan")], [float("nan")])["passed"]
    with pytest.raises(ValueError, match="shapes differ"):
        compare([1, 1], [1])

    torch.save({"a": torch.ones(2), "b": [torch.ones(1)]}, "want.pt")
    torch.save({"a": torch.ones(2), "b": [torch.zeros(1)]}, "got.pt")
    for result, status in (("want.pt", 0), ("got.pt", 1)):
        monkeypatch.setattr(sys, "argv", ["verify_precision.py", "want.pt", result])
        assert script["main"]() == status
    assert "FAILED result.b.0" in capsys.readouterr().out


SETUP = """\
from setuptools import Extension, setup
setup(name="native", ext_modules=[Extension("native", ["native.c"])])
"""


def test_build_npu(project, make_project, review, bare):
    review(project)
    run = bare("bash", project / "build_npu.sh")
    assert (run.returncode, "Nothing to build" in run.stdout) == (0, True)

    make_project({"odd $(name).cu": "__global__ void f() {}\n"})
    run = bare("bash", project / "build_npu.sh")
    assert (run.returncode, "odd $(name).cu" in run.stderr) == (1, True)

    make_project({"setup.py": SETUP, "native.c": "not C"})
    assert "did not build" in bare("bash", project / "build_npu.sh").stderr
    make_project({"native.c": "int answer(void) { return 42; }"})
    assert bare("bash", project / "build_npu.sh").returncode == 0
    assert len(list(project.glob("native.*.so"))) == 1


def test_an_applied_port_runs_from_any_folder(project, make_project, review, cli, bare):
    make_project({"tools/deep/train.py": (project / "train.py").read_text()})
    review(project)
    cli("apply", project)
    for script in ("train.py", "tools/deep/train.py"):
        assert bare("python", project / script, cwd="/").stdout == "cpu\n"


MODULE = "import torch\n\ndef where():\n    return torch.ones(1).cuda().device.type\n"
PYPROJECT = '[project]\nname = "shipped"\nversion = "1"\n'


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PYPROJECT, "shipped/__init__.py": MODULE},
        {
            "setup.py": "import setuptools\nsetuptools.setup(name='shipped')\n",
            "src/shipped/__init__.py": "from shipped.inner.net import where\n",
            "src/shipped/inner/__init__.py": "",
            "src/shipped/inner/net.py": MODULE,
        },
    ],
    ids=["flat", "src"],
)
def test_a_ported_package_installs_and_imports(make_project, review, cli, bare, tmp_path, files):
    root = make_project(files)
    review(root)
    cli("apply", root)
    pip = ["python", "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    run = bare(*pip, "--target", tmp_path / "site", ".", cwd=root)
    assert run.returncode == 0, run.stderr
    code = "import shipped; print(shipped.where())"
    run = bare("python", "-c", code, cwd="/", PYTHONPATH=str(tmp_path / "site"))
    assert run.stdout == "cpu\n", run.stderr
