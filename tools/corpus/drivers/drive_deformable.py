"""The attention, forward and backward, against the repository's plain-torch version."""

import sys

import torch

sys.path.insert(0, "models/ops")
from functions.ms_deform_attn_func import MSDeformAttnFunction, ms_deform_attn_core_pytorch

shapes, starts = torch.tensor([[6, 4], [3, 2]]), torch.tensor([0, 24])
# Each of these widths has a backward kernel of its own.
for channels in (2, 30, 64, 71, 1025, 2048):
    sizes = [(1, 30, 2, channels), (1, 2, 2, 2, 2, 2), (1, 2, 2, 2, 2)]
    plain = [torch.rand(size, requires_grad=True) for size in sizes]
    own = [tensor.detach().cuda().requires_grad_() for tensor in plain]
    want = ms_deform_attn_core_pytorch(plain[0], shapes, *plain[1:])
    got = MSDeformAttnFunction.apply(own[0], shapes.cuda(), starts.cuda(), *own[1:], 1)
    weights = torch.randn_like(want)
    wanted = [want, *torch.autograd.grad(want, plain, weights)]
    found = [got, *torch.autograd.grad(got, own, weights.cuda())]
    torch.testing.assert_close([t.cpu() for t in found], wanted, rtol=1e-4, atol=1e-3)
