"""xformers, with every mask written out in full."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from ._common import allowing, attend, kernel

SUBMODULES = {"ops", "ops.fmha", "ops.fmha.attn_bias"}
__version__ = "0.0.32"

MemoryEfficientAttentionCutlassOp = MemoryEfficientAttentionFlashAttentionOp = None
unbind = torch.unbind


def _triangle(rows: int, keys: int, from_bottom: bool, window: int | None) -> Tensor:
    diagonal = keys - rows if from_bottom else 0
    allowed = torch.ones(rows, keys, dtype=torch.bool).tril(diagonal)
    return allowing(allowed.triu(diagonal - window + 1) if window else allowed)


class AttentionBias:
    def to(self, device: object) -> Self:
        return self

    def dense(self, rows: int, keys: int) -> Tensor:
        raise NotImplementedError


class LowerTriangularMask(AttentionBias):
    def __init__(self, device: object = None) -> None:
        pass

    def add_bias(self, bias: Tensor) -> "LowerTriangularMaskWithTensorBias":
        return LowerTriangularMaskWithTensorBias(bias)

    def dense(self, rows: int, keys: int) -> Tensor:
        return _triangle(rows, keys, from_bottom=False, window=None)


@dataclass
class LowerTriangularMaskWithTensorBias(LowerTriangularMask):
    bias: Tensor

    def dense(self, rows: int, keys: int) -> Tensor:
        return super().dense(rows, keys) + self.bias


@dataclass
class LowerTriangularFromBottomRightMask(AttentionBias):
    window: int | None = None

    def make_local_attention(self, window_size: int) -> Self:
        return replace(self, window=window_size)

    def dense(self, rows: int, keys: int) -> Tensor:
        return _triangle(rows, keys, from_bottom=True, window=self.window)


@dataclass
class BlockDiagonalMask(AttentionBias):
    queries: Sequence[int]
    keys: Sequence[int]
    causal: bool = False
    from_bottom: bool = False
    window: int | None = None
    _batch_sizes: Sequence[int] | None = None

    @classmethod
    def from_seqlens(cls, q_seqlen: Any, kv_seqlen: Any = None, *, device: object = None) -> Self:
        return cls(q_seqlen, kv_seqlen or q_seqlen)

    @classmethod
    def from_tensor_list(cls, tensors: Sequence[Tensor]) -> tuple[Self, Tensor]:
        sequences = [sequence for batch in tensors for sequence in batch]
        mask = cls.from_seqlens([len(sequence) for sequence in sequences])
        return replace(mask, _batch_sizes=[len(x) for x in tensors]), torch.cat(sequences)[None]

    def split(self, tensor: Tensor) -> list[Tensor]:
        sequences = iter(torch.split(tensor[0], list(self.queries)))
        sizes = self._batch_sizes or [1 for _ in self.queries]
        return [torch.stack([next(sequences) for _ in range(size)]) for size in sizes]

    def make_causal(self) -> Self:
        return replace(self, causal=True)

    def make_causal_from_bottomright(self) -> Self:
        return replace(self, causal=True, from_bottom=True)

    def make_local_attention(self, window_size: int) -> Self:
        return replace(self.make_causal(), window=window_size)

    def make_local_attention_from_bottomright(self, window_size: int) -> Self:
        return replace(self.make_causal_from_bottomright(), window=window_size)

    def dense(self, rows: int, keys: int) -> Tensor:
        mask = torch.full((rows, keys), -torch.inf, dtype=torch.float32)
        top = left = 0
        for height, width in zip(self.queries, self.keys, strict=True):
            block = _triangle(height, width, self.from_bottom, self.window) if self.causal else 0
            mask[top : top + height, left : left + width] = block
            top, left = top + height, left + width
        return mask


@dataclass
class BlockDiagonalCausalMask(BlockDiagonalMask):
    causal: bool = True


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


class SwiGLU(torch.nn.Module):
    def __init__(
        self, in_features: int, hidden_features: Any, out_features: Any = None, bias: bool = True
    ) -> None:
        super().__init__()
        self.hidden_features = hidden_features or in_features
        self.w12 = torch.nn.Linear(in_features, self.hidden_features * 2, bias)
        self.w3 = torch.nn.Linear(self.hidden_features, out_features or in_features, bias)

    def forward(self, x: Tensor) -> Any:
        first, second = self.w12(x).split(self.hidden_features, -1)
        return self.w3(first * first.sigmoid() * second)
