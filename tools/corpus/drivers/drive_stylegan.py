"""bias_act and upfirdn2d, forward and backward, against the repository's plain-torch versions."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch_utils.ops import bias_act, upfirdn2d

# A plugin that does not build is only a warning there, and the plain version would stand in.
warnings.filterwarnings("error", "Failed to build")


def compare(function: Callable[..., Any], other: torch.Tensor, **options: Any) -> None:
    x = torch.randn(2, 3, 20, 18, requires_grad=True)
    on_device = x.detach().cuda().requires_grad_()
    want = function(x, other, impl="ref", **options)
    got = function(on_device, other.cuda(), **options)
    weights = torch.randn_like(want)
    wanted = [want, *torch.autograd.grad(want, x, weights)]
    found = [got, *torch.autograd.grad(got, on_device, weights.cuda())]
    torch.testing.assert_close([t.cpu() for t in found], wanted, rtol=1e-4, atol=1e-5)


for activation in bias_act.activation_funcs:
    compare(bias_act.bias_act, torch.randn(3), act=activation)
for taps, up, down in [
    ([1, 3, 3, 1], 2, 1),
    ([1, 3, 3, 1], 1, 2),
    ([1, 2, 1], 3, 2),
    ([1] * 8, 1, 1),
]:
    compare(upfirdn2d.upfirdn2d, upfirdn2d.setup_filter(taps), up=up, down=down, padding=2)
assert bias_act._plugin and upfirdn2d._plugin
