"""A ported file is still a CUDA program. nvcc builds it, and where there is a GPU it is run."""

import importlib.util
import re
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tests.e2e.cuda.building import EMULATOR, NPUPORT, PROGRAMS, ported, run
from torch.utils import cpp_extension

from npuport.chips import rows
from npuport.port.headers import header_files
from npuport.verify.runs import gpu_count

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
RUNTIME = [
    *(f"atomics: {n}" for n in (496, -496, 31, -31, 31, 896, 7, 9, 10)),
    *("warps: 1031", "halves: 14", "order: 6", "order: 10", "shared: 1", "done: 1", "null: 1"),
]


@pytest.fixture
def headers(tmp_path):
    folder = tmp_path / "project" / "npu_include"
    for name, content in header_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_ported_file_that_is_copied_before_it_is_built_finds_its_headers(headers, monkeypatch):
    (headers.parent / "ops").mkdir()
    (headers.parent / "ops" / "a.cu").touch()
    monkeypatch.setattr(cpp_extension, "load", lambda name, sources, **options: options)
    builder = runpy.run_path(headers / "build.py", {"DEVICE": "cuda"})
    [folder] = builder["load_extension"]("a", ["/cache/a.cu"])["extra_include_paths"]
    assert Path(folder, "../npu_include/npu_torch.h").is_file()


@pytest.mark.parametrize(("gpus", "chosen"), [("9.0", ""), ("", ""), ("9.0", "cpu")])
def test_a_host_with_no_gpu_builds_for_the_gpus_that_are_named(headers, monkeypatch, gpus, chosen):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", gpus)
    monkeypatch.setenv("NPU_COMPAT_DEVICE", chosen)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    for kind in ("CUDAExtension", "CppExtension"):
        monkeypatch.setattr(cpp_extension, kind, lambda *args, kind=kind, **options: kind)
    made = runpy.run_path(headers / "build.py", {"DEVICE": "cpu"})["CUDAExtension"]("a", ["a.cpp"])
    assert made == ("CUDAExtension" if gpus and not chosen else "CppExtension")


def test_on_a_card_an_extension_links_what_its_kernels_need(headers, tmp_path, monkeypatch):
    compiler = tmp_path / "bin" / "bisheng"
    compiler.parent.mkdir()
    compiler.symlink_to(shutil.which("true"))
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(compiler.parent))
    monkeypatch.chdir(headers.parent)
    monkeypatch.setattr(cpp_extension, "CppExtension", lambda *args, **options: options)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: SimpleNamespace(origin="npu/a.py"))
    make = runpy.run_path(headers / "build.py", {"DEVICE": "npu"})["CUDAExtension"]
    assert "-lascendc_runtime" in make("a", ["a.cu"])["extra_link_args"]
    assert "-lascendc_runtime" not in make("a", ["a.cpp"])["extra_link_args"]
    assert "-DNPU_PORT_TORCH" in make("a", ["a.cpp"])["extra_compile_args"]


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
def test_each_constant_keeps_its_value(headers):
    constant = re.compile(r"cuda(Success|Error[A-Z]|DevAttr|FuncAttribute|Memcpy\w+To|\w+Mode\w)")
    checks = [
        f'static_assert({row["npu"]} == {row["name"]}, "{row["name"]}");\n'
        for row in rows("scan/cuda_names")
        if row["npu"] and constant.match(row["name"])
    ]
    assert len(checks) > 20
    source = headers / "constants.cpp"
    source.write_text('#include "npu_runtime.h"\n' + "".join(checks))
    subprocess.run(["nvcc", "-std=c++17", "-c", source], cwd=headers, check=True)
