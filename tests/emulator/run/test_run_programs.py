"""What takes a whole process under the emulator to show."""

import subprocess
import sys

import pytest

REJECTED_TWICE = """
    import torch
    x = torch.ones([2] * 9).npu()
    y = x + x
    z = x * y
    print(z.cpu().sum().item())
"""


def places(result):
    return [(finding["rule"], finding["line"]) for finding in result.findings]


def test_a_rejection_stops_the_program_at_its_line(run_on_npu):
    result = run_on_npu(REJECTED_TWICE)
    assert result.returncode == 1
    assert places(result) == [("refused-rank", 3)]
    assert "161002" in result.stderr
    assert "  main.py:3: " in result.stderr


def test_keep_going_lists_every_rejection_and_still_computes(run_on_npu):
    in_capture = """
    with torch.npu.graph(torch.npu.NPUGraph()):
        print((z.flatten()[0] + 1).item())
    """
    result = run_on_npu(REJECTED_TWICE.rstrip() + in_capture, "--keep-going")
    assert (result.returncode, result.stdout) == (1, "1024.0\n3.0\n")
    assert places(result) == [("refused-rank", 3), ("refused-rank", 4), ("sync-in-capture", 7)]


def test_advice_and_gaps_do_not_fail_a_run(run_on_npu):
    result = run_on_npu(
        """
        import contextlib, torch
        torch.ones(2).npu().double()
        with contextlib.suppress(RuntimeError):
            torch.npu.utilization(0)
        """,
        "--keep-going",
    )
    assert result.returncode == 0
    found, gaps = result.stderr.split("npuport: not emulated:")
    assert "main.py:2" in found
    assert "main.py:4" in gaps


def test_records_are_summed_over_processes_and_survive_a_kill(run_on_npu):
    result = run_on_npu(
        """
        import os, signal, subprocess, sys
        if len(sys.argv) == 1:
            child = subprocess.Popen([sys.executable, __file__, "child"])
            os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "2"
        import torch_npu, torch
        x = torch.ones(8 << 20).npu()
        x[:2].abs().double()
        graph = torch.npu.NPUGraph()
        with torch.npu.graph(graph):
            x[:2].exp()
        for _ in range(3):
            graph.replay()
        if len(sys.argv) == 1:
            child.wait()
        os.kill(os.getpid(), signal.SIGKILL)
        """,
        *("--devices", "3"),
    )
    assert result.returncode == -9
    assert [result.launches[name] for name in ("aclnnAbs", "aclnnExp")] == [2, 2]
    assert result.launches["aclmdlRIExecuteAsync"] == 6
    assert places(result) == [("silent-float32", 7)]
    first, second, third = result.peak_memory
    assert 32 << 20 < first == third < 48 << 20
    assert second == 0


@pytest.mark.parametrize("expandable", [False, True])
def test_a_device_runs_out_of_memory_and_recovers(run_on_npu, monkeypatch, expandable):
    monkeypatch.setenv("PYTORCH_NPU_ALLOC_CONF", f"expandable_segments:{expandable}")
    result = run_on_npu(
        """
        import torch
        held = torch.zeros(100 << 20, dtype=torch.uint8, device="npu")
        try:
            held.clone()
        except torch.OutOfMemoryError:
            print("full")
        del held
        print(torch.ones(120 << 20, dtype=torch.uint8, device="npu")[-1].item())
        """,
        *("--memory", "160M"),
    )
    assert result.stdout == "full\n1\n", result.stderr
    assert 120 << 20 <= result.peak_memory[0] <= 160 << 20


def test_a_command_may_overwrite_pythonpath_and_run_inside_another_run():
    run = [sys.executable, "-m", "npuport", "run", "--emulate"]
    # The first query comes before any tensor, and the chip starts with its own compile mode.
    code = (
        "from torch import npu; print(npu.get_device_properties(0).name, npu.device_count(), "
        "npu.is_jit_compile_false())"
    )
    inner = [*run, "--chip", "910a", "--devices", "2", "env", "PYTHONPATH=.", sys.executable]
    result = subprocess.run([*run, *inner, "-c", code], capture_output=True, text=True)
    assert result.stdout == "Ascend910A 2 False\n", result.stderr


def test_a_run_prints_only_the_warnings_that_a_user_can_act_on(run_on_npu):
    result = run_on_npu("""
        import ctypes, torch, npuport.chips
        weight = torch.ones(2, device="npu", requires_grad=True)
        optimiser, scaler = torch.optim.SGD([weight], 1), torch.amp.GradScaler("npu")
        scaler.scale(weight.sum()).backward()
        scaler.step(optimiser)
        torch.ones(3, 2).t().npu()
        torch.linalg.eigvalsh(torch.eye(2).npu())
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(npuport.chips.find_chip("a2")))
    """)
    [warning] = result.stderr.partition("npuport: found in the run")[0].splitlines()
    assert "will fall back to run on the CPU" in warning
