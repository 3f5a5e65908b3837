"""Rotary position embeddings, as flash-attn offers them."""

from __future__ import annotations

from typing import Any

import torch

from .library import _has_fused_operators, _reject

__all__: list[str] = []


def _rotate(
    x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, interleaved: bool
) -> torch.Tensor:
    """Turn the leading features of `x`. The tables have its rank, and one angle for each pair."""
    width = 2 * cos.shape[-1]
    turned, rest = x[..., :width], x[..., width:]
    if (
        not interleaved
        and _has_fused_operators(x.device)
        and (x.dim(), x.dtype) == (4, cos.dtype)
        and width in (64, 128)
        and x.shape[0] * x.shape[2] < 1000
    ):
        tables = (torch.cat([table, table], -1) for table in (cos, sin))
        turned = torch.ops.npu.npu_rotary_mul(turned, *tables)
    else:
        pair = -1 if interleaved else -2
        first, second = (
            turned.float().unflatten(-1, (-1, 2) if interleaved else (2, -1)).unbind(pair)
        )
        parts = [first * cos - second * sin, first * sin + second * cos]
        turned = torch.stack(parts, pair).flatten(-2).to(x.dtype)
    return torch.cat([turned, rest], -1) if rest.shape[-1] else turned


def apply_rotary_emb(
    x: torch.Tensor,
    cos: torch.Tensor,
    sin: torch.Tensor,
    interleaved: bool = False,
    inplace: bool = False,
    seqlen_offsets: int | torch.Tensor = 0,
    cu_seqlens: torch.Tensor | None = None,
    max_seqlen: int | None = None,
) -> torch.Tensor:
    if cu_seqlens is None:
        starts = torch.as_tensor(seqlen_offsets, device=x.device).reshape(-1, 1)
        positions = starts + torch.arange(x.shape[1], device=x.device)
    else:
        starts = (seqlen_offsets - cu_seqlens[:-1]).repeat_interleave(cu_seqlens.diff())
        positions = starts + torch.arange(len(x), device=x.device)
    tables = cos[positions].unsqueeze(-2), sin[positions].unsqueeze(-2)
    return (
        x.copy_(_rotate(x.clone(), *tables, interleaved))
        if inplace
        else _rotate(x, *tables, interleaved)
    )


def apply_rotary_emb_qkv_(
    qkv: torch.Tensor,
    cos: torch.Tensor,
    sin: torch.Tensor,
    cos_k: torch.Tensor | None = None,
    sin_k: torch.Tensor | None = None,
    interleaved: bool = False,
    seqlen_offsets: int | torch.Tensor = 0,
    num_heads_q: int | None = None,
) -> torch.Tensor:
    def part(index: int) -> torch.Tensor:
        if qkv.dim() == 5:
            return qkv[:, :, index]
        if num_heads_q is None:
            raise ValueError("apply_rotary_emb_qkv_: a qkv of rank 4 needs num_heads_q")
        bounds = 0, num_heads_q, (qkv.shape[2] + num_heads_q) // 2
        return qkv[:, :, bounds[index] : bounds[index + 1]]

    for_keys = (cos if cos_k is None else cos_k), (sin if sin_k is None else sin_k)
    apply_rotary_emb(part(0), cos, sin, interleaved, True, seqlen_offsets)
    apply_rotary_emb(part(1), *for_keys, interleaved, True, seqlen_offsets)
    return qkv


def apply_rotary_emb_kv_(
    kv: torch.Tensor,
    cos: torch.Tensor,
    sin: torch.Tensor,
    interleaved: bool = False,
    seqlen_offsets: int | torch.Tensor = 0,
) -> torch.Tensor:
    apply_rotary_emb(kv[:, :, 0], cos, sin, interleaved, True, seqlen_offsets)
    return kv


class RotaryEmbedding(torch.nn.Module):
    inv_freq: torch.Tensor

    def __init__(
        self,
        dim: int,
        base: float = 10000.0,
        interleaved: bool = False,
        scale_base: float | None = None,
        pos_idx_in_fp32: Any = True,
        device: Any = None,
    ) -> None:
        super().__init__()
        if not isinstance(pos_idx_in_fp32, bool):  # Later releases have `device` in its place.
            pos_idx_in_fp32, device = True, pos_idx_in_fp32
        _reject("RotaryEmbedding", pos_idx_in_fp32=not pos_idx_in_fp32)
        _reject("RotaryEmbedding", scale_base=scale_base)
        self.dim, self.base, self.interleaved = dim, float(base), interleaved
        self.register_buffer("inv_freq", self._rates(device), persistent=False)

    def _rates(self, device: Any) -> torch.Tensor:
        steps = torch.arange(0, self.dim, 2, device=device, dtype=torch.float32)
        return torch.pow(self.base, -steps / self.dim)

    def forward(
        self,
        qkv: torch.Tensor,
        kv: torch.Tensor | None = None,
        seqlen_offset: int | torch.Tensor = 0,
        max_seqlen: int | None = None,
        num_heads_q: int | None = None,
    ) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
        count = max_seqlen or qkv.shape[1] + int(torch.as_tensor(seqlen_offset).max())
        # A model that was cast to 16 bits has lost the buffer's precision.
        rates = self.inv_freq if self.inv_freq.dtype == torch.float32 else self._rates(qkv.device)
        angles = torch.arange(count, device=qkv.device, dtype=torch.float32)[:, None] * rates
        cos, sin = angles.cos().to(qkv.dtype), angles.sin().to(qkv.dtype)
        where: dict[str, Any] = {"interleaved": self.interleaved, "seqlen_offsets": seqlen_offset}
        if kv is None:
            return apply_rotary_emb_qkv_(qkv, cos, sin, num_heads_q=num_heads_q, **where)
        q = apply_rotary_emb(qkv, cos, sin, inplace=True, **where)
        return q, apply_rotary_emb_kv_(kv, cos, sin, **where)
