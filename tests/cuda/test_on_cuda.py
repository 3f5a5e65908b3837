"""A twin is still a CUDA program. nvcc builds it, and where there is a GPU it is run."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from tests.cuda.building import EMULATOR, NPUPORT, PROGRAMS, ported, run

from npuport.chips import rows
from npuport.review.headers import header_files
from npuport.verify.runs import gpu_count

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
RUNTIME = [
    *(f"atomics: {n}" for n in (496, -496, 31, -31, 31, 896, 7, 9, 10)),
    *("warps: 1031", "halves: 14", "shared: 1", "done: 1"),
]


def test_the_runtime_program_computes_on_the_emulator(tmp_path_factory):
    root = ported(tmp_path_factory, "runtime.cu")
    run(root, *EMULATOR, "bash", "build_npu.sh", "runtime.cu", "-o", "emulated")
    assert run(root, *EMULATOR, "./emulated").splitlines() == RUNTIME


@needs_nvcc
@pytest.mark.parametrize("name", ["features.cu", "runtime.cu"])
def test_an_applied_port_builds_and_prints_what_its_original_does(tmp_path_factory, name):
    root = ported(tmp_path_factory, name)
    run(root, *NPUPORT, "apply", ".")
    run(root, "nvcc", "-std=c++17", name, "-o", "port")
    if gpu_count():
        run(root, "nvcc", "-std=c++17", PROGRAMS / name, "-o", "original")
        assert run(root, "./port") == run(root, "./original")
        assert name != "runtime.cu" or run(root, "./port").splitlines() == RUNTIME


@needs_nvcc
def test_each_constant_keeps_its_value(tmp_path):
    for name, content in header_files().items():
        Path(tmp_path, name).parent.mkdir(exist_ok=True)
        Path(tmp_path, name).write_bytes(content)
    constant = re.compile(r"cuda(Success|Error[A-Z]|DevAttr|FuncAttribute|Memcpy\w+To|\w+Mode\w)")
    checks = [
        f'static_assert({row["npu"]} == {row["name"]}, "{row["name"]}");\n'
        for row in rows("review/cuda_names")
        if row["npu"] and constant.match(row["name"])
    ]
    assert len(checks) > 20
    source = tmp_path / "constants.cpp"
    source.write_text('#include "npu_runtime.h"\n' + "".join(checks))
    subprocess.run(["nvcc", "-std=c++17", "-c", source], cwd=tmp_path, check=True)
