"""Activations whose NPU form differs from torch's."""

from __future__ import annotations

from typing import Any

import torch

from .selection import _ON_NPU


def _gelu(input: torch.Tensor, approximate: str = "none") -> Any:
    """F.gelu, whose `approximate` torch_npu drops on most chips."""
    form = torch.ops.npu.npu_gelu if input.device.type == "npu" else torch.nn.functional.gelu
    return form(input, approximate=approximate)


class _GELU(torch.nn.GELU):
    def forward(self, input: torch.Tensor) -> Any:
        return _gelu(input, self.approximate)


gelu = _gelu if _ON_NPU else torch.nn.functional.gelu
GELU = _GELU if _ON_NPU else torch.nn.GELU
