"""What flash-attn 2 and 3 share: their options, and their KV caches."""

from __future__ import annotations

from itertools import accumulate
from typing import Any, NamedTuple

import torch

from .attention import _attend, _attend_packed, _Attention
from .library import _has_fused_operators, _is_capturing
from .rotary import _rotate

__all__: list[str] = []


def _flash_options(
    scale: float | None,
    causal: bool,
    window_size: tuple[int, int],
    softcap: float,
    dropout: float = 0.0,
    slopes: torch.Tensor | None = None,
) -> _Attention:
    before, after = (None if reach < 0 else reach for reach in window_size)
    return _Attention(scale, dropout, before, 0 if causal else after, softcap, slopes)


class _Cache(NamedTuple):
    """Keys and values as (pages, tokens in a page, heads, size), and each sequence's pages."""

    keys: torch.Tensor
    values: torch.Tensor
    pages: torch.Tensor

    def locate(self, positions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The page and the place in it of each of (batch, count) positions."""
        size = self.keys.shape[1]
        return self.pages.long().gather(1, positions // size).clamp_min(0), positions % size

    def read(self, starts: torch.Tensor, counts: torch.Tensor, most: int) -> list[torch.Tensor]:
        """Each sequence's keys and values, padded with zeros to `most` tokens."""
        steps = torch.arange(most, device=counts.device)
        # What lies past a sequence's end was never written, and may be NaN.
        where = self.locate(starts[:, None] + steps.minimum((counts[:, None] - 1).clamp_min(0)))
        padding = (steps >= counts[:, None])[..., None, None]
        return [part[where].masked_fill(padding, 0) for part in (self.keys, self.values)]


def _attend_varlen(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    cu_seqlens_q: torch.Tensor,
    cu_seqlens_k: torch.Tensor,
    how: _Attention,
    pages: torch.Tensor | None = None,
) -> torch.Tensor:
    q_bounds, k_bounds = cu_seqlens_q.tolist(), cu_seqlens_k.tolist()
    if pages is not None:
        counts = cu_seqlens_k.diff().long()
        sizes = counts.tolist()
        padded = _Cache(k, v, pages).read(torch.zeros_like(counts), counts, max(sizes))
        k, v = (torch.cat([part[row, :size] for row, size in enumerate(sizes)]) for part in padded)
        k_bounds = [0, *accumulate(sizes)]
    return _attend_packed(q, k, v, q_bounds, k_bounds, how)


def _attend_to_cache(
    q: torch.Tensor,
    k_cache: torch.Tensor,
    v_cache: torch.Tensor,
    how: _Attention,
    *,
    new: tuple[Any, Any],
    rotary: tuple[Any, Any, bool],
    lengths: int | torch.Tensor | None,
    batch_index: torch.Tensor | None,
    left_padding: torch.Tensor | None,
    pages: torch.Tensor | None,
) -> torch.Tensor:
    """Append the `new` keys and values to the cache, and attend to all that it holds."""
    paged, batch = pages is not None, len(q)
    if pages is None:
        # A plain cache is one page for each sequence.
        rows = torch.arange(batch, device=q.device) if batch_index is None else batch_index
        pages = rows[:, None]
    cache = _Cache(k_cache, v_cache, pages)
    capacity = pages.shape[1] * k_cache.shape[1]
    if not isinstance(lengths, torch.Tensor):
        lengths = torch.full((batch,), capacity if lengths is None else lengths, device=q.device)
    ends = lengths.long()

    k, v = new
    if k is not None:
        positions = ends[:, None] + torch.arange(k.shape[1], device=q.device)
        cos, sin, interleaved = rotary
        if cos is not None:
            # With no mask, flash-attn puts every query at the first new position.
            ordered = (how.before, how.after) != (None, None)
            own = ends[:, None] + torch.arange(q.shape[1], device=q.device) * int(ordered)
            q = _rotate(q, cos[own].unsqueeze(2), sin[own].unsqueeze(2), interleaved)
            k = _rotate(k, cos[positions].unsqueeze(2), sin[positions].unsqueeze(2), interleaved)
        where = cache.locate(positions)
        k_cache[where], v_cache[where] = k, v
        ends = ends + k.shape[1]

    starts = torch.zeros_like(ends) if left_padding is None else left_padding.long()
    counts = ends - starts
    # A graph that is being captured must serve any lengths, and cannot read them.
    if _is_capturing(q.device):
        keys, values = cache.read(starts, counts, capacity)
        return _attend(q, keys, values, how, key_counts=counts)
    sizes = counts.tolist()
    in_place = left_padding is None and (paged or (batch_index is None and len(k_cache) == batch))
    if in_place and min(sizes) > 0 and _can_decode(q, cache, how, paged):
        return _decode(q, cache, sizes, how, paged)
    keys, values = cache.read(starts, counts, max(sizes))
    return _attend(q, keys, values, how, key_counts=None if len(set(sizes)) == 1 else counts)


def _can_decode(q: torch.Tensor, cache: _Cache, how: _Attention, paged: bool) -> bool:
    return (
        _has_fused_operators(q.device)
        and q.shape[1] == 1
        and q.dtype in (torch.float16, torch.bfloat16)
        and (how.before, how.softcap, how.slopes is None) == (None, 0, True)
        and q.shape[-1] % 16 == 0
        and cache.keys.shape == cache.values.shape
        and (not paged or cache.keys.shape[1] in (128, 256, 384, 512))
    )


def _decode(
    q: torch.Tensor, cache: _Cache, sizes: list[int], how: _Attention, paged: bool
) -> torch.Tensor:
    """One new token for each sequence, by the operator that reads a cache where it lies."""
    paging = {"block_table": cache.pages.clamp_min(0).int(), "block_size": cache.keys.shape[1]}
    out: torch.Tensor = torch.ops.npu.npu_fused_infer_attention_score(
        q.flatten(2),
        cache.keys.flatten(2),
        cache.values.flatten(2),
        actual_seq_lengths_kv=sizes,
        num_heads=q.shape[2],
        num_key_value_heads=cache.keys.shape[2],
        scale=how.scale_for(q),
        input_layout="BSH",
        **(paging if paged else {}),
    )[0]
    return out.view(q.shape)
