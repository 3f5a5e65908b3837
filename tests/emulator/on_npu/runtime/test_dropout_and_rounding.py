"""Results that the emulator computes its own way, and not by one call of ATen."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu


@pytest.mark.parametrize("p", [0.001, 0.1, 0.5, 0.9])
def test_dropout_keeps_its_share_of_independent_elements(p):
    x = torch.ones(400_000).npu().requires_grad_()
    y = F.dropout(x, p)
    y.sum().backward()
    dropped = (y.cpu() == 0).float()
    error = 4 * (p * (1 - p) / len(x)) ** 0.5
    assert dropped.mean() == pytest.approx(p, abs=error)
    for lag in (1, 8, 64):
        assert (dropped * dropped.roll(lag)).mean() == pytest.approx(p * p, abs=2 * error)
    assert y.max().item() == pytest.approx(1 / (1 - p))
    assert torch.equal(x.grad, y)


@pytest.mark.parametrize("kernel", [1, (1, 2), 3])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_max_pooling_finds_its_maxima_again_in_backward(kernel, layout):
    x = torch.randn(2, 3, 9, 8).to(memory_format=layout).requires_grad_()
    own = x.detach().npu().requires_grad_()
    for tensor in (x, own):
        F.max_pool2d(tensor, kernel, 2).square().sum().backward()
    torch.testing.assert_close(own.grad.cpu(), x.grad)


def test_a_scaled_sum_of_lists_rounds_as_the_chip_does():
    a, b = torch.randn(2, 999)
    half = torch._foreach_sub([a.half().npu()], [b.half().npu()], alpha=5.0)[0]
    assert torch.equal(half.cpu(), a.half() - b.half() * 5)
    a, b = a.bfloat16(), b.bfloat16()
    brain = torch._foreach_add([a.npu()], [b.npu()], alpha=5.0)[0]
    assert torch.equal(brain.cpu(), (a.float() + 5 * b.float()).bfloat16())


def test_dropout_in_place_drops_the_same_elements_for_a_seed():
    results = []
    for in_place in (False, True):
        torch.manual_seed(2)
        results.append(F.dropout(torch.ones(13, 11).npu(), 0.3, inplace=in_place))
    assert torch.equal(*results)


def test_iou_widens_the_boxes_and_not_their_intersection():
    box = torch.tensor([[1.0, 2, 3, 4]]).half().npu()
    assert torch_npu.npu_iou(box, box, 1).item() == pytest.approx(4 / 2.01**2, abs=1e-3)


def test_renorm_with_a_power_of_zero_counts_the_elements_that_are_not_zero():
    x = torch.tensor([[3.0, 0, 0, 0], [1, 2, 3, 4]])
    torch.testing.assert_close(x.npu().renorm(0, 0, 2).cpu(), x * torch.tensor([[1], [0.5]]))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("exponent", [-0.5, -2, 3])
def test_a_power_is_rounded_once_wherever_its_element_lies(dtype, exponent):
    x = (torch.rand(15) + 0.1).to(dtype)
    wanted = x.float().pow(exponent).to(dtype)
    assert torch.equal(x.npu().pow(exponent).cpu(), wanted)
    assert torch.equal(x.npu().pow_(exponent).cpu(), wanted)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_an_inverse_root_is_rounded_once(dtype):
    x = (torch.rand(15) + 0.1).to(dtype)
    wanted = x.float().rsqrt().to(dtype)
    assert torch.equal(x.npu().rsqrt().cpu(), wanted)
    assert torch.equal(x.npu().rsqrt_().cpu(), wanted)
