"""Under jit_compile torch_npu mishandles some calls itself. The run says which, and only those."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

pytestmark = [pytest.mark.chip("310p"), pytest.mark.usefixtures("default_compile_mode")]


def rand(device, *shape):
    return torch.rand(shape).to(device)


def longs(device, *values):
    return torch.tensor(values, dtype=torch.long).to(device)


def into(out, function, *args):
    function(*args, out=out)
    return out


def pooled_gradient(device, divisor):
    x = rand(device, 1, 1, 4, 4).requires_grad_()
    F.avg_pool2d(x, 2, divisor_override=divisor).sum().backward()
    return x.grad


def training_statistics(device):
    return torch.native_batch_norm(rand(device, 4, 3), None, None, None, None, True, 0.1, 1e-5)


def resized(device, scale, *shape, **options):
    return F.interpolate(rand(device, 1, 1, *shape), scale_factor=scale, **options)


def agrees(call):
    results = []
    for device in ("cpu", "npu"):
        torch.manual_seed(0)
        results.append(call(device))
    try:
        assert_close(*results, check_device=False)
    except AssertionError:
        return False
    return True


def told(findings):
    return {found.rule for found in findings()} & {"other-result", "refused-argument"}


@pytest.mark.parametrize(
    "call",
    [
        lambda d: rand(d, 3).any(),
        lambda d: longs(d, 2, 3).int().sqrt(),
        lambda d: into(longs(d, -1, -1), torch.argmin, rand(d, 2, 3), 1),
        lambda d: into((rand(d, 2), longs(d, -1, -1)), torch.topk, rand(d, 5), 2),
        lambda d: rand(d, 5).kthvalue(2),
        lambda d: rand(d, 2, 3).index_fill(-1, longs(d, 1), 5),
        lambda d: F.adaptive_max_pool2d(rand(d, 1, 4, 4), 2),
        lambda d: F.adaptive_max_pool2d(rand(d, 1, 1, 4, 4), 2, return_indices=True),
        lambda d: pooled_gradient(d, 3),
        lambda d: resized(d, 1.7, 4),
        lambda d: resized(d, 1.7, 4, 4),
        lambda d: resized(d, 1.7, 4, 4, mode="bilinear"),
        training_statistics,
        lambda d: torch.native_layer_norm(rand(d, 2, 3), [3], None, None, 1e-5),
    ],
)
def test_another_result_is_found(findings, call):
    assert not agrees(call)
    assert told(findings) == {"other-result"}


@pytest.mark.parametrize(
    "call",
    [
        lambda d: (rand(d, 3) > 0.5).any(),
        lambda d: rand(d, 3).sqrt(),
        lambda d: rand(d, 2, 3).argmin(1),
        lambda d: rand(d, 5).topk(2),
        lambda d: rand(d, 2, 0).sum(1),
        lambda d: rand(d, 2, 3).index_fill(1, longs(d, 1), 5),
        lambda d: rand(d, 2, 3).clamp(min=rand(d, 3)),
        lambda d: torch.minimum(rand(d, 3), rand(d, 2, 3)),
        lambda d: F.adaptive_max_pool2d(rand(d, 1, 1, 4, 4), 2),
        lambda d: pooled_gradient(d, None),
        lambda d: resized(d, 1.5, 4, 4),
        lambda d: resized(d, 1.7, 4, 4, mode="bilinear", align_corners=True),
        lambda d: F.batch_norm(rand(d, 4, 3), None, None, training=True),
        lambda d: F.layer_norm(rand(d, 2, 3), [3]),
        lambda d: rand(d, 2, 3).take(longs(d, -1, 0)),
        lambda d: F.nll_loss(rand(d, 3), longs(d, 1)[0]),
        lambda d: F.pad(rand(d, 0, 3, 3), (1, 2), "reflect"),
        lambda d: F.conv_transpose3d(
            rand(d, 1, 1, 2, 2, 2).round(), rand(d, 1, 2, 3, 3, 3).round(), rand(d, 2), 2, 1, 1
        ),
    ],
)
def test_a_call_that_agrees_is_no_finding(findings, call):
    assert agrees(call)
    assert not told(findings)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: rand(d, 3).clamp(min=rand(d, 2, 3)),
        lambda d: into(rand(d, 2, 3), torch.minimum, rand(d, 3), rand(d, 2, 3)),
    ],
)
def test_a_call_that_only_torch_takes_is_found_rejected(findings, call):
    call("cpu")
    with pytest.raises(RuntimeError):
        call("npu")
    assert told(findings) == {"refused-argument"}


def test_a_sum_of_nothing_that_leaves_its_output_undefined_is_found(findings):
    into(rand("npu", 2), torch.sum, rand("npu", 2, 0), 1)
    assert told(findings) == {"other-result"}


def test_with_jit_compile_off_the_call_agrees_and_is_no_finding(findings):
    torch.npu.set_compile_mode(jit_compile=False)
    assert agrees(lambda d: longs(d, 2, 3).int().sqrt())
    assert not told(findings)


def test_an_exact_gelu_into_a_strided_output_is_found(findings):
    F.gelu(rand("npu", 2, 3), out=rand("npu", 3, 2).t())
    assert "gelu-form" in {found.rule for found in findings()}
