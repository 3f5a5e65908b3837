"""CUDA kernels on a chip with no SIMT mode. Each route equals the kernel, run on the host."""

import ctypes
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from npuport.chips import find_chip
from npuport.port.headers import FOLDER, header_files
from npuport.scan import scan

SOURCE = Path(__file__).with_name("kernels.cu")
TRANSLATED = ("gather", "scatter", "windows", "sums", "rounds", "in_step")
IN_SLOTS = ("noise", "shuffles", "slotted")
SLOT = "# def kernel(grid, block, x, y, scale):"
IN_TORCH = f"{SLOT[2:]}\n    y[: block[0]] = x[: block[0]].view(-1, 2).flip(1).flatten() * scale"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    root = tmp_path_factory.mktemp("routes")
    (root / SOURCE.name).write_text(SOURCE.read_text())
    found = scan(root, find_chip("a2"))
    for name, content in header_files().items():
        (root / FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (root / FOLDER / name).write_bytes(content)
    ported = found.ported_files[SOURCE.name].content.decode()
    (root / "ported.cpp").write_text(ported.replace(SLOT, IN_TORCH))
    return root, found


@pytest.fixture(scope="module")
def builds(port):
    """The port for the NPU, and for the CPU, where the SIMT executor runs each kernel's body."""
    root = port[0]
    acl = Path(importlib.util.find_spec("torch_npu").origin).parent / "include/third_party/acl/inc"
    torch.zeros(1).npu()
    ctypes.CDLL("libascendcl.so", ctypes.RTLD_GLOBAL)
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
    command += [f"-I{acl}", f"-I{acl.parents[2]}", "ported.cpp"]
    compilers = {
        mode: subprocess.Popen([*command, f"-DNPU_PORT_{mode}", "-o", f"{mode}.so"], cwd=root)
        for mode in ("ROUTED", "CPU")
    }
    assert [compiler.wait() for compiler in compilers.values()] == [0, 0]
    return {"npu": ctypes.CDLL(root / "ROUTED.so"), "cpu": ctypes.CDLL(root / "CPU.so")}


def test_the_report_names_each_route(port):
    routes = {
        (blocker.gpu_api.split()[1], blocker.npu_replacement, blocker.state)
        for blocker in port[1].blockers
        if blocker.finding.rule == "cuda-kernel" and blocker.gpu_api.startswith("__global__")
    }
    assert routes == {
        *((name, "Triton", "adapted") for name in TRANSLATED),
        *((name, "NPU_SLOT", "adapted") for name in IN_SLOTS),
        *((name, "torch", "open") for name in IN_SLOTS),
    }


def run(builds, device, name, x):
    tensors = [each.to(device) for each in (x, torch.zeros(200), torch.zeros(200).int())]
    getattr(builds[device], f"run_{name}")(*(ctypes.c_void_p(t.data_ptr()) for t in tensors), 200)
    return [each.cpu() for each in tensors[1:]]


def assert_equal_to_the_host(builds, name):
    x = torch.randn(200)
    wanted = run(builds, "cpu", name, x)
    assert wanted[0].any()
    torch.testing.assert_close(run(builds, "npu", name, x), wanted, rtol=1e-5, atol=1e-5)


@pytest.fixture
def as_on_a_card(builds, monkeypatch, tmp_path):
    assert_equal_to_the_host(builds, "scatter")  # which loads the launcher
    [launcher] = [module for key, module in sys.modules.items() if key.startswith("npu_launcher_")]
    monkeypatch.setattr(launcher, "_EMULATOR", tmp_path / "absent")


@pytest.mark.filterwarnings("ignore:the kernel .* runs on the host")
@pytest.mark.parametrize("name", ["gather", "scatter", "windows", "sums", "rounds", *IN_SLOTS])
def test_it_equals_the_kernel_on_the_host(builds, findings, name):
    assert_equal_to_the_host(builds, name)
    faults = [found.rule for found in findings() if found.severity != "advice"]
    assert faults == ["kernel-on-host"] * (name in ("noise", "shuffles"))


@pytest.mark.parametrize("name", ["gather", "windows", "sums", "rounds"])
def test_so_does_the_form_that_a_card_gets(builds, as_on_a_card, name):
    assert_equal_to_the_host(builds, name)


def test_on_the_host_all_threads_read_a_result_before_it_is_overwritten(builds):
    x = torch.randn(200)
    [found, _] = run(builds, "cpu", "rounds", x)
    assert torch.equal(found[:24], x[:8].topk(3).values.repeat_interleave(8))


def test_on_a_card_threads_go_in_step_through_shared_memory(builds, as_on_a_card):
    x = torch.randn(200)
    [found, _] = run(builds, "npu", "in_step", x)
    torch.testing.assert_close(found[:8], x[:8].cumsum(0))


def test_curands_numbers_have_its_distributions(builds):
    uniform, normal = run(builds, "cpu", "noise", torch.zeros(200))[0].chunk(2)
    quantiles = torch.linspace(0.005, 0.995, 100)
    for draws in (uniform, torch.special.ndtr(normal)):  # Kolmogorov's test, at 1%
        assert (draws.sort().values - quantiles).abs().max() < 0.16
