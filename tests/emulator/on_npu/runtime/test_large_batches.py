"""A large batch is computed a few samples at a time, with the result of the whole."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


@pytest.mark.parametrize("training", [True, False])
def test_a_batch_norms_gradients_are_put_together_from_slices_of_channels(training):
    x, grad = torch.randn(2, 2, 5, 384, 384)
    weight, bias, mean, variance = torch.rand(4, 5) + 0.5
    results = []
    for device in ("cpu", "npu"):
        inputs = [tensor.to(device).requires_grad_() for tensor in (x, weight, bias)]
        statistics = [tensor.to(device, copy=True) for tensor in (mean, variance)]
        out = F.batch_norm(inputs[0], *statistics, *inputs[1:], training=training)
        results.append(torch.autograd.grad(out, inputs, grad.to(device)))
    assert_close(*results, check_device=False, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "layer",
    [
        lambda x, weight, bias: F.conv2d(x, weight, bias, padding=1),
        lambda x, weight, bias: F.conv_transpose2d(x, weight, bias, stride=1),
        lambda x, weight, bias: F.max_pool2d(x, 3, 2) + weight.sum() + bias.sum(),
    ],
)
def test_slices_of_unequal_size_add_up(layer):
    # Small integers, whose sums are exact in any order.
    given = [
        torch.randint(-1, 2, shape).float() for shape in ((5, 2, 384, 384), (2, 2, 3, 3), (2,))
    ]
    results = []
    for device in ("cpu", "npu"):
        inputs = [tensor.to(device).requires_grad_() for tensor in given]
        out = layer(*inputs)
        results.append([out, *torch.autograd.grad(out, inputs, out.detach().sign())])
    assert_close(*results, check_device=False, rtol=0, atol=0)
