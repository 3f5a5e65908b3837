"""xformers, with every mask written out in full."""

from typing import Any

import torch
from torch import Tensor

from ._common import attend, kernel
from ._xformers_masks import *  # noqa: F403
from ._xformers_masks import AttentionBias

SUBMODULES = {"ops", "ops.fmha", "ops.fmha.attn_bias"}
__version__ = "0.0.32"

MemoryEfficientAttentionCutlassOp = MemoryEfficientAttentionFlashAttentionOp = None
unbind = torch.unbind


@kernel
def memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Any = None,
    p: float = 0.0,
    scale: float | None = None,
    *,
    op: object = None,
    output_dtype: torch.dtype | None = None,
) -> Tensor:
    rows, keys = query.shape[1], key.shape[1]
    if isinstance(attn_bias, AttentionBias):
        attn_bias = attn_bias.dense(rows, keys)
    bias = torch.zeros(()) if attn_bias is None else attn_bias.float()
    bias = bias.expand(len(query), *query.shape[2:-1], rows, keys)
    outs = []
    for b in range(len(query)):
        q, k, v = (x[b].reshape(x.shape[1], -1, x.shape[-1]) for x in (query, key, value))
        outs.append(attend(q, k, v, scale, bias[b].reshape(-1, rows, keys)))
    return torch.stack(outs).view(*query.shape[:-1], -1).to(output_dtype or query.dtype)


memory_efficient_attention_forward = memory_efficient_attention


class SwiGLU(torch.nn.Module):
    def __init__(
        self,
        in_features: int,
        hidden_features: Any,
        out_features: Any = None,
        bias: bool = True,
        *,
        _pack_weights: bool = True,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features or in_features
        self.hidden_features = hidden_features or in_features
        self.halves = {"w12": 2} if _pack_weights else {"w1": 1, "w2": 1}
        for name, count in self.halves.items():
            self.add_module(name, torch.nn.Linear(in_features, self.hidden_features * count, bias))
        self.w3 = torch.nn.Linear(self.hidden_features, self.out_features, bias)

    def forward(self, x: Tensor) -> Any:
        both = torch.cat([getattr(self, name)(x) for name in self.halves], -1)
        first, second = both.split(self.hidden_features, -1)
        return self.w3(first * first.sigmoid() * second)
