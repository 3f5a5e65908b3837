import torch


def test_the_largest_difference_gets_the_gradient_though_the_distance_is_rounded_down():
    x = torch.tensor([[1.0, 0.5]]).half().npu()
    other = torch.tensor([[-0.0001, 0.0]]).half().npu()
    distance = torch.ones(1, 1).half().npu()
    got = torch.ops.aten._cdist_backward(distance, x, other, torch.inf, distance)
    assert got.tolist() == [[1, 0]]
