"""Before the 950, torch_npu computes the tanh form of GELU, whichever is asked for."""

from __future__ import annotations

import warnings
from typing import Any

import torch

from .switch import _fix

_GELU_KERNELS: list[Any] = []  # A kernel lasts as long as the library that registered it.


@_fix("gelu")
def _fix_gelu() -> None:
    """In the dispatcher, so that it reaches every caller: a library, TorchScript, or C++."""

    def forward(x: Any, *, approximate: str = "none") -> Any:
        return torch.ops.npu.npu_gelu(x, approximate=approximate) if x.numel() else x.clone()

    def backward(grad: Any, x: Any, *, approximate: str = "none") -> Any:
        if not x.numel():
            return x.clone()
        return torch.ops.npu.npu_gelu_backward(grad, x, approximate=approximate)

    library: Any = torch.library.Library("aten", "IMPL")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns that torch_npu's kernel is replaced.
            library.impl("gelu", forward, "PrivateUse1")
            library.impl("gelu_", lambda x, **form: x.copy_(forward(x, **form)), "PrivateUse1")
            library.impl("gelu_backward", backward, "PrivateUse1")
    except RuntimeError as error:
        if "already a kernel registered" not in str(error):  # By another copy of this file.
            raise
    _GELU_KERNELS.append(library)
