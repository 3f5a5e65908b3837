import inspect

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode


def places(findings):
    return [(finding.rule, finding.file, finding.line) for finding in findings()]


def line_above(rule):
    return (rule, __file__, inspect.currentframe().f_back.f_lineno - 1)


def test_an_ordinary_training_step_finds_nothing(findings):
    model = torch.nn.Sequential(
        torch.nn.Linear(4, 8, device="npu"),
        torch.nn.LayerNorm(8, device="npu"),
        torch.nn.GELU("tanh"),
    )
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        loss = model(torch.randn(3, 4).npu()).square().mean()
        loss.backward()
        optimizer.step()
    assert loss.item() > 0
    assert findings() == []


def test_each_silent_float32_is_found_at_its_line(findings):
    x = torch.ones(2).npu()
    first = x.double()
    expected = [line_above("silent-float32")]
    second = x.to(torch.float64)
    expected += [line_above("silent-float32")]
    assert first.dtype == second.dtype == torch.float32
    assert places(findings) == expected


def test_float64_that_stays_float64_is_no_finding(findings):
    assert torch.ones(2).npu().cpu().double().dtype == torch.float64
    assert torch.ones(2, dtype=torch.float64).npu().dtype == torch.float64
    assert findings() == []


def test_printing_a_tensor_is_no_finding(findings):
    assert "1.5000" in str(torch.full((2,), 1.5).npu())
    assert findings() == []


def test_a_line_in_a_loop_is_found_once(findings):
    for size in range(1, 5):
        torch.ones(size).npu().double()
    assert len(findings()) == 1


def test_a_fault_inside_a_library_is_blamed_on_the_calling_line(findings):
    model = torch.nn.Linear(2, 2).npu()
    model.double()
    expected = [line_above("silent-float32")]
    assert places(findings) == expected


def test_a_fall_back_to_the_cpu_is_found_with_its_operator(findings):
    x = torch.tensor([0.5, 2.0])
    result = torch.special.bessel_j0(x.npu())
    expected = [line_above("cpu-fallback")]
    assert places(findings) == expected
    assert "bessel_j0" in findings()[0].message
    assert torch.equal(result.cpu(), torch.special.bessel_j0(x))


@pytest.mark.chip("310p")
def test_a_fall_back_written_by_hand_is_found(findings):
    torch.logit(torch.full((2,), 0.3).npu())
    expected = [line_above("cpu-fallback")]
    assert places(findings) == expected


def test_a_mode_that_copies_to_the_cpu_is_no_fall_back(findings):
    class Copying(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            copies.append(result.cpu())
            return result

    copies, x = [], torch.ones(2).npu()
    with Copying():
        x + x
    assert copies[0].tolist() == [2, 2]
    assert findings() == []


def test_a_fault_in_backward_is_blamed_on_its_forward_line(findings):
    x = torch.rand(3).npu().requires_grad_()
    y = torch.lgamma(x * 2)
    _, _, forward_line = line_above("cpu-fallback")
    (y + 1).sum().backward()
    in_backward = [finding for finding in findings() if "digamma" in finding.message]
    assert [(f.file, f.line) for f in in_backward] == [(__file__, forward_line)]


def test_a_fault_in_a_custom_backward_is_blamed_on_its_own_line(findings):
    class Widening(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * 2

        @staticmethod
        def backward(context, gradient):
            wide = gradient.double()
            expected.append(line_above("silent-float32"))
            return wide * 2

    expected = []
    Widening.apply(torch.ones(2).npu().requires_grad_()).sum().backward()
    assert places(findings) == expected != []


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.uint8])
@pytest.mark.parametrize(
    "read", [lambda x: x + 1, lambda x: x.add_(1), lambda x: x.cpu()], ids=["add", "add_", "cpu"]
)
def test_a_read_of_empty_memory_is_found(findings, dtype, read):
    read(torch.empty(5, 3, dtype=dtype, device="npu"))
    assert [finding.rule for finding in findings()] == ["unwritten-memory"]


def test_empty_with_an_output_leaves_the_rest_of_its_storage(findings):
    x = torch.ones(8).npu()
    torch.empty(2, out=x[:2])
    assert x[2:].tolist() == [1] * 6
    assert findings() == []


def test_only_the_uninitialised_part_of_a_tensor_is_a_finding(findings):
    cache = torch.empty_like(torch.ones(4, 16).npu())
    cache[:, :8] = 1
    assert cache[:, :8].sum().item() == 32
    assert cache[:, :8].cpu().sum() == 32
    assert findings() == []
    cache[1:3, 6:10].sum()
    expected = [line_above("unwritten-memory")]
    assert places(findings) == expected


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.zero_(),
        lambda x: x.normal_(),
        lambda x: x.copy_(torch.ones(6)),
        lambda x: torch.add(torch.ones(6).npu(), 1, out=x),
    ],
    ids=["zero_", "normal_", "copy_", "out"],
)
def test_memory_written_in_any_way_is_no_finding(findings, write):
    x = torch.empty(6, device="npu")
    write(x)
    assert (x * x).sum().item() >= 0
    assert findings() == []


def test_a_gap_in_the_emulator_is_an_error_of_its_own_kind(findings):
    with pytest.raises(RuntimeError, match="not emulated"):
        torch.npu.utilization(0)
    assert [finding.rule for finding in findings()] == ["not-emulated"]
