"""What Huawei's compiler says of a launch. These need `npuport run --compile-kernels`."""

import json
import re

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra.cann import libdevice

from npuport.chips import find_chip
from npuport.runtime.include.routed import launcher
from npuport.scan import scan

MARKS = """at::Tensor mark();
__global__ void mark(const float* x, int* found) {
  for (int i = 0; i < 8; ++i)
    if (fabsf(x[i] - x[8]) < x[9] / 2) found[i] = 1;
}
"""
LOWEST = tl.constexpr(-float("inf"))


@triton.jit
def powers(row):
    return tl.exp(row - tl.max(row, axis=0))


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = powers(tl.load(x + at, mask=at < width, other=LOWEST))
    tl.store(out + at, libdevice.pow(row, 1.0) / tl.sum(row, axis=0), mask=at < width)


def test_a_kernel_that_compiles_is_listed_with_its_sizes_and_the_release(findings):
    x = torch.randn(100).npu()
    softmax[(1,)](x, x, 100, 128)
    [found] = findings()
    assert "softmax compiles for a2 with BLOCK=128, by triton-ascend 3.2.0" in found.message


def test_an_overflow_names_a_size_that_fits(findings):
    x = torch.randn(100).npu()
    # No single tile is too large, so only the compiler can know.
    with pytest.raises(RuntimeError, match="Unified Buffer, and a2 has 196608"):
        softmax[(1,)](x, x, 100, 2**15)
    [found] = findings()
    softmax[(1,)](x, x, 100, int(found.fields["fits"].removeprefix("BLOCK=")))


def test_an_autotuner_passes_over_what_does_not_compile():
    tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (2**15, 128)], key=[])(softmax)
    x = torch.randn(100).npu()
    tuned[(1,)](x, x, 100)
    assert tuned.best_config.kwargs == {"BLOCK": 128}


@triton.jit
def gather(x, index, out, NEWER: tl.constexpr):
    at = tl.arange(0, 64)
    if NEWER:
        at = tl.where(at >= 0 and at < 64 and at != 99, at, 0)
    tl.store(out + at, tl.load(x + tl.load(index + at)))


def test_a_gather_is_advice_and_newer_syntax_is_rejected(findings):
    x, index = torch.randn(64).npu(), torch.arange(64).npu()
    gather[(1,)](x, index, x, False)
    assert [found.rule for found in findings()] == ["triton-compilation", "triton-single-elements"]
    with pytest.raises(RuntimeError, match=r"says of `at = tl.where.*chained boolean"):
        gather[(1,)](x, index, x, True)


def test_a_translation_compiles_where_its_loads_decide_only_a_mask(tmp_path):
    (tmp_path / "mark.cu").write_text(MARKS)
    ported = scan(tmp_path, find_chip("a2")).ported_files["mark.cu"].content.decode()
    [source] = re.findall(r'R"python\((.*)\)python"', ported, re.S)
    x, found = torch.tensor([*range(8), 4, 3.0]).npu(), torch.zeros(8).int().npu()
    arguments = [["input", "float32", x.data_ptr()], ["pointer", "int32", found.data_ptr()]]
    launch = json.dumps([[1, 1, 1], [1, 1, 1], 0, 0, arguments, [], [], []])
    assert launcher.launch("mark", b"", 0, source, launch) == ""
    assert found.tolist() == [0, 0, 0, 1, 1, 1, 0, 0]
