"""CUDA programs, ported for the 950, built by the host's compiler and run."""

import json
import sys
from pathlib import Path

import pytest
from tests.e2e.cuda.building import EMULATOR, NPUPORT, ported, run

CHECKS = "long_grid deep_grid strided struct by_address sum transpose vote narrow helper".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    root = ported(tmp_path_factory, "features.cu")
    output = run(root, *EMULATOR, "bash", "build_npu.sh", "features.cu", "-o", "emulated")
    assert "not that they compile for Ascend" in output
    return root


def test_it_computes_on_the_emulator(program):
    assert run(program, *EMULATOR, "./emulated").split("\n")[:-1] == [f"{c} ok" for c in CHECKS]
    assert json.loads((program / "run.json").read_text())["launches"]["number"] == 4


def test_it_computes_on_a_cpu(program):
    run(program, "bash", "build_npu.sh", "features.cu", "-o", "plain")
    assert run(program, "./plain").split("\n")[:-1] == [f"{c} ok" for c in CHECKS]


def test_an_older_chip_rejects_its_kernels(program):
    output = run(program, *NPUPORT, "run", "--emulate", "./emulated", succeeds=False)
    assert "a2 has no SIMT mode" in output


@pytest.mark.parametrize(
    ("how", "rule", "text", "line"),
    [
        (
            "past_the_end",
            "kernel-out-of-bounds",
            "thread (1, 0, 0) writes 4 bytes",
            "LAUNCH(past_the_end",
        ),
        ("host_memory", "kernel-out-of-bounds", "outside the device's", "host_memory"),
        ("past_shared", "kernel-out-of-bounds", "uses the index 4", "// past few"),
        (
            "past_dynamic",
            "kernel-out-of-bounds",
            "byte 4 of dynamic shared memory of 4",
            "past_dynamic",
        ),
        ("early_return", "divergent-barrier", "only 16 of 32 threads", "// half the block"),
        ("two_barriers", "divergent-barrier", "and others at", "asc_syncthreads"),
        ("large_block", "refused-shape", "at most 1024 threads", "large_block"),
        ("through_helper", "refused-shape", "cannot be split", '"through_helper"'),
    ],
)
def test_a_fault_is_a_finding_at_its_line(program, how, rule, text, line):
    run(program, *EMULATOR, "./emulated", how, succeeds=False)
    [found] = json.loads((program / "run.json").read_text())["findings"]
    assert (found["rule"], Path(found["file"]).name) == (rule, "features.cu")
    assert text in found["message"]
    assert line in (program / "features.cu.npu").read_text().splitlines()[found["line"] - 1]


def test_an_inline_extension_takes_accessors_and_keeps_to_its_tensors(tmp_path_factory):
    root = ported(tmp_path_factory, "inline.py")
    output = run(root, *EMULATOR, sys.executable, "run_npu.py", "inline.py")
    assert "[[0.0, 8.0], [2.0, 10.0]]" in output
    assert "[[2.0, 10.0], [4.0, 12.0]]" in output
    assert "not implemented for 'Double'" in output
    assert "writes 4 bytes at byte 20 of a tensor of 20 bytes" in output
