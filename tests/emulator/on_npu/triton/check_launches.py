"""Launches on the emulated NPU: its limits, its memory, its graphs and autotuning."""

import inspect

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cann.extension import extract_slice, get_element
from triton.language.extra.cann.libdevice import tanh


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(i for i, line in enumerate(lines) if text in line)


@pytest.fixture
def faults(findings):
    return lambda: [f for f in findings() if f.rule != "triton-compilation"]


@triton.jit
def add_one(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n)
    tl.store(out + at, value + 1, mask=at < n)


def test_the_emulator_sees_what_a_kernel_writes(faults):
    x, out = torch.zeros(64).npu(), torch.empty(64, device="npu")
    add_one[(1,)](x, out, 32, 64)
    assert out[:32].sum().item() == 32
    assert not faults()
    out.sum()
    assert [f.rule for f in faults()] == ["unwritten-memory"]


def test_an_access_out_of_bounds_is_found_at_its_line_and_touches_nothing(faults):
    x, out, neighbour = (torch.zeros(n).npu() for n in (100, 128, 128))
    add_one[(1,)](x, out, 256, 256)
    read, write = faults()
    assert (read.rule, read.file) == ("kernel-out-of-bounds", __file__)
    assert (read.line, write.line) == (line_of(add_one, "load"), line_of(add_one, "store"))
    assert read.message == "add_one: program (0, 0, 0) reads element 100 of `x`, which has 100."
    assert "writes element 128 of `out`" in write.message
    assert out.sum().item() == 128
    assert neighbour.sum().item() == 0


@triton.jit
def through_table(table, out):
    row = tl.program_id(0)
    tl.store(out + row, tl.load(tl.load(table + row).to(tl.pointer_type(tl.float32))))


def test_a_table_of_pointers_is_checked_against_the_allocations(faults):
    x, out = torch.tensor([7.0]).npu(), torch.ones(2).npu()
    through_table[(2,)](torch.tensor([x.data_ptr(), 8]).npu(), out)
    assert out.tolist() == [7, 0]
    assert ["program (1, 0, 0) reads memory that is not" in f.message for f in faults()] == [True]


@pytest.mark.parametrize("grid", [(65_536,), (256, 256), (0,)])
def test_a_grid_that_the_chip_rejects(faults, grid):
    x = torch.zeros(4).npu()
    with pytest.raises(RuntimeError, match="takes 1 to 65535"):
        add_one[grid](x, x, 4, 4)
    assert [(f.rule, f.file) for f in faults()] == [("triton-grid", __file__)]


def test_a_tile_larger_than_the_unified_buffer(faults):
    x = torch.zeros(4).npu()
    add_one[(1,)](x, x, 4, 2**15)
    with pytest.raises(RuntimeError, match="BLOCK=65536 needs 262144 bytes of the Unified Buffer"):
        add_one[(1,)](x, x, 4, 2**16)
    assert [f.rule for f in faults()] == ["triton-overflow"]


@triton.jit
def for_nvidia(x, CASE: tl.constexpr):
    square = tl.load(x) + tl.zeros((16, 16), tl.float32)
    if CASE == "float64":
        square.to(tl.float64)
    elif CASE == "float8":
        square.to(tl.float8e5)
    elif CASE == "TF32":
        tl.dot(square, square, allow_tf32=True)
    elif CASE == "libdevice":
        libdevice.tanh(square)
    else:
        tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [square], tl.float32, True, 1)


@pytest.mark.parametrize("case", ["float64", "float8", "TF32", "libdevice", "PTX"])
def test_what_does_not_compile_for_the_chip(faults, case):
    with pytest.raises(RuntimeError, match=case):
        for_nvidia[(1,)](torch.zeros(1).npu(), case)
    [found] = faults()
    assert found.rule == "triton-unsupported"
    assert line_of(for_nvidia, "if CASE") < found.line <= line_of(for_nvidia, "inline_asm")


def test_a_tensor_on_the_host_is_rejected():
    with pytest.raises(ValueError, match="cannot reach `out`: it is on cpu"):
        add_one[(1,)](torch.zeros(4).npu(), torch.zeros(4), 4, 4)


def test_a_graph_replays_a_launch_and_capturing_does_not_run_it():
    x, graph = torch.zeros(8).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        add_one[(2,)](x, x, 8, 4)
        doubled = x * 2
    assert x.sum().item() == 0
    add_one[(1,)](x, x, 8, 8)
    graph.replay()
    graph.replay()
    assert doubled.tolist() == [6] * 8


def test_an_autotuner_takes_the_first_configuration_that_fits_and_runs_it_once(faults):
    configs = [triton.Config({"BLOCK": size}, num_warps=8) for size in (2**16, 1, 2**14, 2**13)]
    tuned = triton.autotune(configs, key=["n"])(triton.heuristics({})(add_one))
    x = torch.zeros(70_000).npu()
    for _ in range(2):
        tuned[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, x, len(x))
    assert tuned.best_config.kwargs == {"BLOCK": 2**14}
    assert x.cpu().eq(2).all()
    assert not faults()


def test_a_launch_returns_one_object_for_what_triton_compiles_once():
    x = torch.zeros(40).npu()
    first = add_one[(1,)](x, x, 3, 4)
    assert add_one[(2,)](x[4:], x, 7, 4) is first
    assert add_one.warmup(torch.float32, torch.float32, 5, 4, grid=(1,)) is first
    others = [(x, x, 1, 4), (x, x, 16, 4), (x, x, 3, 8), (x[1:], x, 3, 4), (x.half(), x, 3, 4)]
    assert len({first, *(add_one[(1,)](*arguments) for arguments in others)}) == 6


@pytest.mark.parametrize("constants", [(), (4,)])
def test_that_object_launches_by_itself(monkeypatch, constants):
    x = torch.zeros(9).npu()
    compiled = add_one.warmup(x, x, 9, BLOCK=4, grid=(1,))
    monkeypatch.setattr(add_one, "run", None)
    compiled[(2, 1, 1)](x, x, 9, *constants)
    assert x.tolist() == [1] * 8 + [0]


@triton.jit
def with_additions(x):
    tl.store(x, tanh(get_element(tl.load(x + tl.arange(0, 2)), (1,))))


def test_a_kernel_that_names_ascends_additions_can_be_a_key():
    assert len({with_additions, add_one, with_additions}) == 2


@triton.jit
def last_slice(x):
    tl.store(x + tl.arange(0, 4), extract_slice(tl.load(x + tl.arange(0, 6)), (4,), (4,), (1,)))


def test_a_slice_is_undefined_past_its_block():
    x = torch.arange(6.0).npu()
    last_slice[(1,)](x)
    assert x.cpu().nan_to_num(-9).tolist() == [4, 5, -9, -9, 4, 5]


def test_a_kernel_whose_source_was_edited():
    kernel, x = triton.JITFunction(add_one.fn), torch.zeros(4).npu()
    kernel._unsafe_update_src(kernel.src.replace("value + 1", "value + 5"))
    kernel[(1,)](x, x, 4, 4)
    assert x.tolist() == [5] * 4


def test_libraries_find_one_back_end_for_the_npu():
    import importlib.metadata

    assert [b.driver.is_active() for b in triton.backends.backends.values()] == [True]
    driver = triton.runtime.driver.active
    assert driver.get_current_target().arch == torch.npu.get_device_name()
    cores = torch.npu.get_device_properties(0).vector_core_num
    assert driver.utils.get_device_properties(0)["num_vectorcore"] == cores
    assert importlib.metadata.version("triton-ascend")
