"""xformers' attention, its masks, and the few other operators that models import beside it.

The masks are those of xformers 0.0.32.
"""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F

from .attention import _attend, _attend_packed, _Attention
from .library import _by_name, _has_fused_operators, _offer
from .xformers_masks import (
    _XFORMERS_MASKS,
    AttentionBias,
    BlockDiagonalMask,
    LowerTriangularMask,
    _BlockMask,
)

__all__ = ["xformers"]


def _attend_in_blocks(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: _BlockMask, how: _Attention
) -> torch.Tensor:
    bounds = mask.q_seqinfo.seqstart_py, mask.k_seqinfo.seqstart_py
    if isinstance(mask, BlockDiagonalMask) and (
        mask._corner != "top left" or bounds[0] == bounds[1]
    ):
        return _attend_packed(q[0], k[0], v[0], *bounds, mask._band(how, 0, 0))[None]
    parts = []
    for rows, keys in mask._blocks(q.shape[1], k.shape[1]):
        a, b, c = q[:, rows], k[:, keys], v[:, keys]
        parts.append(_attend(a, b, c, mask._band(how, a.shape[1], b.shape[1])))
    return torch.cat(parts, dim=1)


def memory_efficient_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_bias: torch.Tensor | AttentionBias | None = None,
    p: float = 0.0,
    scale: float | None = None,
    *,
    op: Any = None,
    output_dtype: torch.dtype | None = None,
) -> torch.Tensor:
    # Inputs have no axis for heads, one, or two (groups, and heads in a group).
    q, k, v = (x.reshape(*x.shape[:2], -1, x.shape[-1]) for x in (query, key, value))
    how = _Attention(scale, p)
    bias = attn_bias if isinstance(attn_bias, torch.Tensor) else None
    if not (attn_bias is bias or isinstance(attn_bias, AttentionBias)):
        raise NotImplementedError(f"{type(attn_bias).__name__} needs the CUDA library")
    if isinstance(attn_bias, _BlockMask):
        out = _attend_in_blocks(q, k, v, attn_bias, how)
    else:
        if isinstance(attn_bias, AttentionBias):
            how = attn_bias._band(how, q.shape[1], k.shape[1])
            bias = getattr(attn_bias, "_bias", None)
        if bias is not None and bias.dim() == query.dim():
            bias = bias.reshape(len(bias), -1, *bias.shape[-2:])
        out = _attend(q, k, v, how, bias)
    return out.reshape(*query.shape[:-1], -1).to(output_dtype or query.dtype)


class SwiGLU(torch.nn.Module):
    def __init__(
        self,
        in_features: int,
        hidden_features: int | None,
        out_features: int | None = None,
        bias: bool = True,
        *,
        _pack_weights: bool = True,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features or in_features
        self.hidden_features = width = hidden_features or in_features
        self.w12 = torch.nn.Linear(in_features, 2 * width, bias=bias) if _pack_weights else None
        if not _pack_weights:
            self.w1, self.w2 = (torch.nn.Linear(in_features, width, bias=bias) for _ in range(2))
        self.w3 = torch.nn.Linear(width, self.out_features, bias=bias)

    def forward(self, x: torch.Tensor) -> Any:
        if self.w12 is not None and _has_fused_operators(x.device):
            return self.w3(torch.ops.npu.npu_swiglu(self.w12(x)))
        gate, up = (self.w1(x), self.w2(x)) if self.w12 is None else self.w12(x).chunk(2, dim=-1)
        return self.w3(F.silu(gate) * up)


_XFORMERS_ATTENTION = {
    **_by_name(AttentionBias, LowerTriangularMask, memory_efficient_attention),
    "memory_efficient_attention_forward": memory_efficient_attention,
    # These choose a CUDA kernel, and every choice computes the same.
    "MemoryEfficientAttentionCutlassOp": None,
    "MemoryEfficientAttentionFlashAttentionOp": None,
}
xformers = _offer(
    {
        "xformers": {"__version__": "0.0.32"},
        "xformers.ops": {**_XFORMERS_ATTENTION, **_by_name(SwiGLU, torch.unbind)},
        "xformers.ops.fmha": {**_XFORMERS_ATTENTION, **_by_name(BlockDiagonalMask)},
        "xformers.ops.fmha.attn_bias": _XFORMERS_MASKS,
    }
)
