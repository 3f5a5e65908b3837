"""Choosing ready patches, and recognising code. A toy torch stands in where one is imported."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from npuport.cli import main
from npuport.patch import PatchError, ready
from npuport.patch.ready.forms import functions_in
from npuport.port.fixes import FIXES

TOY_NPU = "class npu:\n    is_available = staticmethod(lambda: {})\n"


def test_all_but_some():
    names = ready.select("all,-gelu", "-flash-attn")
    assert set(ready.patches()) - set(names) == {"cuda", "float64", "gelu", "flash_attn"}
    assert ready.select("rotary, cuda") == ["cuda", "rotary"]


def test_the_environment_turns_patches_off(monkeypatch):
    monkeypatch.setenv("NPUPORT_NO_PATCHES", "rotary")
    assert ready.select("rotary,gelu") == ["gelu"]
    monkeypatch.setenv("NPUPORT_NO_PATCHES", "all")
    assert ready.select("all,cuda") == []


@pytest.mark.parametrize("names", ["rmsnorm", "all,-nothing", "", "-gelu"])
def test_a_bad_list_is_rejected_before_the_command_runs(names, capsys, tmp_path):
    with pytest.raises(PatchError):
        ready.select(names)
    assert main(["run", f"--patch={names}", "touch", str(tmp_path / "ran")]) == 2
    assert "all" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


def test_each_patch_is_shown_with_its_reason(capsys):
    assert main(["patch", "ready"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    for patch in ready.patches().values():
        assert len(patch.reason) > 30
        assert patch.reason in shown
    assert {"attention", "gelu", "lightning", "no-jit"} <= FIXES.keys() & ready.patches().keys()


def test_a_digest_follows_the_code_and_what_it_calls(modules):
    source = "def half(x):\n    return x {} 2\n\ndef turn(x{}, y=1):\n    {}return half(x)\n"
    variants = [("/", "", ""), ("/", ": int", '"Doc."; '), ("//", "", "")]
    modules({f"variant{n}": source.format(*parts) for n, parts in enumerate(variants)})
    plain, annotated, other = (
        next(functions_in(importlib.import_module(f"variant{n}"), r"module\.turn"))
        for n in range(3)
    )
    assert plain.digest == annotated.digest != other.digest
    assert (plain.parameters, plain.defaults) == (["x", "y"], {"y": 1})


def run(folder, program, *, has_npu, **files):
    for name, source in {"torch": "", "torch_npu": TOY_NPU.format(has_npu), **files}.items():
        (folder / f"{name}.py").write_text(source)
    command = [sys.executable, "-c", program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_without_an_npu_the_one_import_changes_nothing(tmp_path):
    done = run(tmp_path, "import npuport.patch.auto, flash_attn", has_npu=False)
    assert "ModuleNotFoundError: No module named 'flash_attn'" in done.stderr
    done = run(tmp_path, "import npuport.patch.auto, torch", has_npu=False)
    assert done.stderr.startswith("[NPU Patch] Skipped (no NPU: torch_npu finds no device): ")


def test_an_installed_library_stays(tmp_path):
    program = "from npuport.patch import ready; ready.enable('apex'); import torch, apex"
    done = run(tmp_path, program, has_npu=True, apex="print('theirs')")
    assert (done.stdout, done.stderr) == ("theirs\n", "[NPU Patch] Skipped (installed): apex\n")


def test_a_disabled_patch_stays_off(tmp_path):
    program = """from npuport.patch import ready
ready.enable("apex", "rotary"); ready.disable("apex"); ready.enable("apex"); import torch, apex"""
    done = run(tmp_path, program, has_npu=True)
    assert done.stderr.startswith("[NPU Patch] On: rotary\n")
    assert "No module named 'apex'" in done.stderr


def test_a_python_without_npuport_says_so_when_it_needs_the_patches():
    script = Path(ready.__file__).with_name("startup.py")
    program = f"import runpy; runpy.run_path({str(script)!r}); print('started'); import torch"
    done = subprocess.run([sys.executable, "-IS", "-c", program], capture_output=True, text=True)
    assert done.stdout == "started\n"
    assert "--patch needs npuport in" in done.stderr
