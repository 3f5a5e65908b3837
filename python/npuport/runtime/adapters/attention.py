"""Attention on tensors laid out as (batch, sequence, heads, head size)."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from .library import _has_fused_operators, _is_capturing

__all__: list[str] = []

_UNLIMITED = 2**31 - 1


class _Attention(NamedTuple):
    """How to attend. The last query lines up with the last key."""

    scale: float | None = None
    dropout: float = 0.0
    before: int | None = None
    """How many keys a query sees before its own; None for all."""
    after: int | None = None
    softcap: float = 0.0
    slopes: torch.Tensor | None = None
    """ALiBi's, as (heads) or (batch, heads)."""

    def scale_for(self, q: torch.Tensor) -> float:
        return float(q.shape[-1] ** -0.5 if self.scale is None else self.scale)

    def fits_fused(self, q: torch.Tensor, v: torch.Tensor, lengths: list[tuple[int, int]]) -> bool:
        """Whether npu_fusion_attention can do it, for these numbers of queries and keys."""
        banded = self.before is not None or self.after is not None
        return (
            _has_fused_operators(q.device)
            and not _is_capturing(q.device)
            and not self.softcap
            and self.slopes is None
            and q.shape[-1] == v.shape[-1]
            # It takes no query that sees no key.
            and min(self.before or 0, self.after or 0) >= 0
            and all(rows and keys >= (rows if banded else 1) for rows, keys in lengths)
        )


@lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def _compressed_mask(device: torch.device) -> torch.Tensor:
    """What npu_fusion_attention wants beside a band, whatever the lengths. True means drop."""
    with torch.inference_mode(False):
        return torch.ones(2048, 2048, dtype=torch.bool, device="cpu").triu(1).to(device)


def _fused_attention(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, how: _Attention, layout: str, **options: Any
) -> torch.Tensor:
    if (how.before, how.after) == (None, 0):
        options.update(atten_mask=_compressed_mask(q.device), sparse_mode=3)
    elif (how.before, how.after) != (None, None):
        options.update(
            atten_mask=_compressed_mask(q.device),
            sparse_mode=4,
            pre_tockens=_UNLIMITED if how.before is None else how.before,
            next_tockens=_UNLIMITED if how.after is None else how.after,
        )
    out: torch.Tensor = torch.ops.npu.npu_fusion_attention(
        q, k, v, q.shape[-2], layout, scale=how.scale_for(q), keep_prob=1 - how.dropout, **options
    )[0]
    return out


def _attend(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    how: _Attention,
    bias: torch.Tensor | None = None,
    key_counts: torch.Tensor | None = None,
) -> torch.Tensor:
    """`bias` is added to the scaled scores. `key_counts` says how many keys of each row are real.

    Neighbouring query heads share a key head. A query that sees no key gives zeros.
    """
    rows, keys = q.shape[1], k.shape[1]
    if not rows or not keys:
        return q.new_zeros(*q.shape[:-1], v.shape[-1])
    with torch.autocast(q.device.type, enabled=False):
        if bias is None and key_counts is None and how.fits_fused(q, v, [(rows, keys)]):
            return _fused_attention(q, k, v, how, "BSND")
        bias, blind = _as_one_bias(q, keys, how, bias, key_counts)
        k, v = (x.repeat_interleave(q.shape[2] // x.shape[2], dim=2) for x in (k, v))
        q, k, v = (x.transpose(1, 2) for x in (q, k, v))
        if how.softcap:
            scores = q.float() @ k.float().mT * how.scale_for(q)
            scores = how.softcap * torch.tanh(scores / how.softcap) + (0 if bias is None else bias)
            out = F.dropout(scores.softmax(-1), how.dropout).to(v.dtype) @ v
        else:
            mask = None if bias is None else bias.to(q.dtype)
            out = F.scaled_dot_product_attention(q, k, v, mask, how.dropout, scale=how.scale_for(q))
        return (out if blind is None else out.masked_fill(blind, 0)).transpose(1, 2).contiguous()


def _as_one_bias(
    q: torch.Tensor,
    keys: int,
    how: _Attention,
    bias: torch.Tensor | None,
    key_counts: torch.Tensor | None,
) -> tuple[torch.Tensor | None, torch.Tensor | None]:
    """The band, the slopes and the padding added to `bias`; and the queries that see no key."""
    if key_counts is None and how.slopes is None and (how.before, how.after) == (None, None):
        return bias, None
    rows = q.shape[1]
    columns = torch.arange(keys, device=q.device).expand(1, 1, rows, keys)
    counts = keys if key_counts is None else key_counts.view(-1, 1, 1, 1)
    ahead = columns - (torch.arange(rows, device=q.device)[:, None] + counts - rows)
    seen = columns < counts
    if how.before is not None:
        seen = seen & (ahead >= -how.before)
    if how.after is not None:
        seen = seen & (ahead <= how.after)
    blind = ~seen.any(-1, keepdim=True)
    total = torch.zeros(seen.shape, dtype=torch.float32, device=q.device)
    total = total.masked_fill(~(seen | blind), -torch.inf)
    if how.slopes is not None:
        total = total - how.slopes[..., None, None] * ahead.abs()
    return (total if bias is None else total + bias), blind


def _attend_packed(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    q_bounds: list[int],
    k_bounds: list[int],
    how: _Attention,
) -> torch.Tensor:
    """Attention within each of several sequences that lie end to end, as (tokens, heads, size)."""
    spans = list(zip(q_bounds, q_bounds[1:], k_bounds, k_bounds[1:]))  # noqa: B905
    lengths = [(q_end - q_start, k_end - k_start) for q_start, q_end, k_start, k_end in spans]
    if len(spans) <= 1024 and how.fits_fused(q, v, lengths):
        with torch.autocast(q.device.type, enabled=False):
            used = q[: q_bounds[-1]], k[: k_bounds[-1]], v[: k_bounds[-1]]
            ends: dict[str, Any] = {
                "actual_seq_qlen": q_bounds[1:],
                "actual_seq_kvlen": k_bounds[1:],
            }
            out = _fused_attention(*used, how, "TND", **ends)
    else:
        parts = []
        for index, (q_start, q_end, k_start, k_end) in enumerate(spans):
            own = how
            if how.slopes is not None and how.slopes.dim() == 2:
                own = how._replace(slopes=how.slopes[index])
            one = q[None, q_start:q_end], k[None, k_start:k_end], v[None, k_start:k_end]
            parts.append(_attend(*one, own)[0])
        out = torch.cat(parts)
    return out if len(out) == len(q) else F.pad(out, (0, 0, 0, 0, 0, len(q) - len(out)))
