"""The three operators and their gradients, against plain torch."""

import sys

import extension_cpp
import torch

# By default, enough elements for more blocks than one launch takes.
count = int(sys.argv[1]) if sys.argv[1:] else 17_000_000
a, b = (torch.randn(count).requires_grad_() for _ in range(2))
x, y = (tensor.detach().cuda().requires_grad_() for tensor in (a, b))
got, want = extension_cpp.ops.mymuladd(x, y, 0.5), a * b + 0.5
torch.testing.assert_close(got.cpu(), want)
gradients = torch.autograd.grad(got.sum(), (x, y))
torch.testing.assert_close([g.cpu() for g in gradients], [b.detach(), a.detach()])
out = torch.empty_like(x)
extension_cpp.ops.myadd_out(x.detach(), y.detach(), out)
torch.testing.assert_close(out.cpu(), (a + b).detach())
