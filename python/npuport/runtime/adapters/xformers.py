"""xformers' attention, its masks, and the few other operators that models import beside it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
import torch.nn.functional as F

from .attention import _attend, _attend_packed, _Attention
from .library import _by_name, _has_fused_operators, _offer

__all__ = ["xformers"]


class AttentionBias:
    """The base of the masks that are described instead of stored."""

    def to(self, device: Any) -> AttentionBias:
        return self


class LowerTriangularMask(AttentionBias):
    """Causal, with the first query at the first key."""

    _bias: torch.Tensor | None = None

    def __init__(self, device: Any = None) -> None:
        pass

    def add_bias(self, bias: torch.Tensor) -> LowerTriangularMaskWithTensorBias:
        return LowerTriangularMaskWithTensorBias(bias)


class LowerTriangularMaskWithTensorBias(LowerTriangularMask):
    _bias: torch.Tensor

    def __init__(self, bias: torch.Tensor) -> None:
        self._bias = bias

    def to(self, device: Any) -> LowerTriangularMaskWithTensorBias:
        return LowerTriangularMaskWithTensorBias(self._bias.to(device))


class LowerTriangularFromBottomRightMask(AttentionBias):
    """Causal, with the last query at the last key."""

    def __init__(self, _window_size: int | None = None) -> None:
        self._window_size = _window_size

    def make_local_attention(self, window_size: int) -> LowerTriangularFromBottomRightMask:
        return LowerTriangularFromBottomRightMask(window_size)


class BlockDiagonalMask(AttentionBias):
    """Several sequences end to end, each of which sees only itself."""

    def __init__(self, q_lengths: Sequence[int], k_lengths: Sequence[int]) -> None:
        self._q_lengths, self._k_lengths = list(q_lengths), list(k_lengths)
        self._batch_sizes: Sequence[int] | None = None
        self._corner: str | None = None
        self._window_size: int | None = None

    @classmethod
    def from_seqlens(
        cls, q_seqlen: Sequence[int], kv_seqlen: Sequence[int] | None = None, *, device: Any = None
    ) -> BlockDiagonalMask:
        return cls(q_seqlen, q_seqlen if kv_seqlen is None else kv_seqlen)

    @classmethod
    def from_tensor_list(
        cls, tensors: Sequence[torch.Tensor]
    ) -> tuple[BlockDiagonalMask, torch.Tensor]:
        mask = cls.from_seqlens([x.shape[1] for x in tensors for _ in range(len(x))])
        mask._batch_sizes = [len(x) for x in tensors]
        return mask, torch.cat([x.flatten(0, 1) for x in tensors])[None]

    def split(self, tensor: torch.Tensor) -> list[torch.Tensor]:
        sizes = self._batch_sizes or [1] * len(self._q_lengths)
        ends = accumulate(sizes)
        counts = [sum(self._q_lengths[end - size : end]) for size, end in zip(sizes, ends)]  # noqa: B905
        parts = zip(sizes, tensor.split(counts, dim=1))  # noqa: B905
        return [part.reshape(size, -1, *tensor.shape[2:]) for size, part in parts]

    def _causal(self, corner: str, window_size: int | None = None) -> BlockDiagonalMask:
        mask = BlockDiagonalMask(self._q_lengths, self._k_lengths)
        mask._batch_sizes, mask._corner, mask._window_size = self._batch_sizes, corner, window_size
        return mask

    def make_causal(self) -> BlockDiagonalMask:
        return self._causal("top left")

    def make_causal_from_bottomright(self) -> BlockDiagonalMask:
        return self._causal("bottom right")

    def make_local_attention(self, window_size: int) -> BlockDiagonalMask:
        return self._causal("top left", window_size)

    def make_local_attention_from_bottomright(self, window_size: int) -> BlockDiagonalMask:
        return self._causal("bottom right", window_size)


class BlockDiagonalCausalMask(BlockDiagonalMask):
    def __init__(self, q_lengths: Sequence[int], k_lengths: Sequence[int]) -> None:
        super().__init__(q_lengths, k_lengths)
        self._corner = "top left"


def _banded(how: _Attention, shift: int, window_size: int | None) -> _Attention:
    """Causal, on the diagonal `shift` keys after the one that ends at the last key."""
    return how._replace(
        after=shift, before=None if window_size is None else window_size - 1 - shift
    )


def _attend_in_blocks(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: BlockDiagonalMask, how: _Attention
) -> torch.Tensor:
    rows, keys = mask._q_lengths, mask._k_lengths
    if mask._corner == "top left" and rows != keys:
        blocks = zip(q.split(rows, 1), k.split(keys, 1), v.split(keys, 1))  # noqa: B905
        parts = [
            _attend(a, b, c, _banded(how, a.shape[1] - b.shape[1], mask._window_size))
            for a, b, c in blocks
        ]
        return torch.cat(parts, dim=1)
    if mask._corner:
        how = _banded(how, 0, mask._window_size)
    return _attend_packed(q[0], k[0], v[0], [0, *accumulate(rows)], [0, *accumulate(keys)], how)[
        None
    ]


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
    if isinstance(attn_bias, LowerTriangularMask):
        how, bias = _banded(how, q.shape[1] - k.shape[1], None), attn_bias._bias
    elif isinstance(attn_bias, LowerTriangularFromBottomRightMask):
        how = _banded(how, 0, attn_bias._window_size)
    elif not (attn_bias is bias or isinstance(attn_bias, BlockDiagonalMask)):
        raise NotImplementedError(f"{type(attn_bias).__name__} needs the CUDA library")
    if isinstance(attn_bias, BlockDiagonalMask):
        out = _attend_in_blocks(q, k, v, attn_bias, how)
    else:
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
    ) -> None:
        super().__init__()
        hidden_features = hidden_features or in_features
        self.w12 = torch.nn.Linear(in_features, 2 * hidden_features, bias=bias)
        self.w3 = torch.nn.Linear(hidden_features, out_features or in_features, bias=bias)

    def forward(self, x: torch.Tensor) -> Any:
        both = self.w12(x)
        if _has_fused_operators(x.device):
            return self.w3(torch.ops.npu.npu_swiglu(both))
        gate, up = both.chunk(2, dim=-1)
        return self.w3(F.silu(gate) * up)


_XFORMERS_MASKS = _by_name(
    AttentionBias,
    BlockDiagonalCausalMask,
    BlockDiagonalMask,
    LowerTriangularFromBottomRightMask,
    LowerTriangularMask,
    LowerTriangularMaskWithTensorBias,
)
_XFORMERS_ATTENTION = {
    **_by_name(AttentionBias, LowerTriangularMask, memory_efficient_attention),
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
