"""The gradient of the maximum norm, where the distance was rounded to 16 bits.

op-plugin's test gives it to the differences that reach the rounded distance.
"""

import pytest
import torch

on_both_kernels = pytest.mark.parametrize(
    "kernel", ["CdistGrad", pytest.param("aclnnCdistBackward", marks=pytest.mark.chip("950"))]
)


def gradient(offset):
    x = torch.tensor([[1.0, 0.5]]).half().npu()
    other = torch.tensor([[offset, 0.0]]).half().npu()
    distance = torch.ones(1, 1).half().npu()
    return torch.ops.aten._cdist_backward(distance, x, other, torch.inf, distance).tolist()


@on_both_kernels
def test_a_distance_that_is_rounded_up_gives_no_gradient_and_a_finding(kernel, findings):
    assert gradient(0.0001) == [[0, 0]]
    assert [(found.rule, found.file) for found in findings()] == [("other-result", __file__)]


@on_both_kernels
def test_the_largest_difference_gets_the_gradient_though_the_distance_is_rounded_down(kernel):
    assert gradient(-0.0001) == [[1, 0]]


@pytest.mark.parametrize(
    ("dtype", "p", "rules"),
    [
        (torch.float16, torch.inf, ["other-result"]),
        (torch.float32, torch.inf, []),
        (torch.float16, 1.0, []),
    ],
)
def test_a_point_is_left_without_a_gradient_only_with_a_finding(findings, dtype, p, rules):
    points = torch.randn(200, 8).to(dtype).npu().requires_grad_()
    distance = torch.cdist(points, torch.randn(1, 8).to(dtype).npu(), p=p)
    distance.backward(torch.ones_like(distance))
    assert [(found.rule, found.file) for found in findings()] == [(r, __file__) for r in rules]
    assert bool((points.grad.cpu() == 0).all(1).any()) == bool(rules)
