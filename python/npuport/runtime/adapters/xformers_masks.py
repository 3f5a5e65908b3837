"""xformers' masks, which are described instead of stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import torch

from .attention import _as_one_bias, _Attention
from .library import _default_device

__all__: list[str] = []


class AttentionBias:
    _corner: str | None = None
    """Where the diagonal of a causal or local mask lies."""
    _window_size: int | None = None
    _after = 0

    def to(self, device: Any) -> Any:
        return self

    def _blocks(self, rows: int, keys: int) -> list[tuple[slice, Any]]:
        """Each block's queries, and the index of the keys that they may see."""
        return [(slice(0, rows), slice(0, keys))]

    def _band(self, how: _Attention, rows: int, keys: int) -> _Attention:
        if self._corner is None:
            return how
        shift = rows - keys if self._corner == "top left" else 0
        before = None if self._window_size is None else self._window_size - 1 - shift
        return how._replace(before=before, after=shift + self._after)

    def materialize(self, shape: Any, dtype: Any = torch.float32, device: Any = "cpu") -> Any:
        mask = torch.full(shape[-2:], -torch.inf, dtype=torch.float32, device="cpu")
        for rows, keys in self._blocks(*shape[-2:]):
            block = torch.zeros_like(mask[rows, keys])
            how = self._band(_Attention(), *block.shape)
            bias, blind = _as_one_bias(block[None], block.shape[1], how, None, None)
            if bias is not None and blind is not None:
                block = bias.masked_fill(blind, -torch.inf)[0, 0]
            mask[rows, keys] = block
        return mask.to(device, dtype).expand(shape)


class LowerTriangularMask(AttentionBias):
    _corner = "top left"

    def __init__(self, device: Any = None) -> None:
        pass

    def add_bias(self, bias: torch.Tensor) -> LowerTriangularMaskWithTensorBias:
        return LowerTriangularMaskWithTensorBias(bias)


class LowerTriangularMaskWithTensorBias(LowerTriangularMask):
    def __init__(self, bias: torch.Tensor) -> None:
        self._bias = bias

    def to(self, device: Any) -> Any:
        return LowerTriangularMaskWithTensorBias(self._bias.to(device))

    def materialize(self, shape: Any, dtype: Any = torch.float32, device: Any = "cpu") -> Any:
        return super().materialize(shape, dtype, device) + self._bias


class LowerTriangularFromBottomRightMask(AttentionBias):
    _corner = "bottom right"

    def make_local_attention(self, window_size: int) -> Any:
        return LowerTriangularFromBottomRightLocalAttentionMask(window_size)


class LowerTriangularFromBottomRightLocalAttentionMask(LowerTriangularFromBottomRightMask):
    def __init__(self, _window_size: int) -> None:
        self._window_size = _window_size


class LocalAttentionFromBottomRightMask(AttentionBias):
    _corner = "bottom right"

    def __init__(self, window_left: int, window_right: int) -> None:
        self.window_left, self.window_right = window_left, window_right
        self._window_size, self._after = window_left + 1, window_right


class _Sequences:
    """Where sequences lie on an axis. A decoder counts `seqlen` up in place, so that is read."""

    def __init__(self, lengths: Sequence[int], starts: Any = None, device: Any = None) -> None:
        self.seqlen_py, self._is_packed = list(lengths), starts is None
        self.seqstart_py = [0, *accumulate(lengths)] if starts is None else list(starts)
        self.min_seqlen, self.max_seqlen = min(lengths, default=-1), max(lengths, default=-1)
        self.padding = 0
        self.seqstart, self.seqlen = (
            torch.tensor(numbers, dtype=torch.int32, device=device or _default_device())
            for numbers in (self.seqstart_py, self.seqlen_py)
        )

    def to(self, device: Any) -> _Sequences:
        self.seqstart, self.seqlen = self.seqstart.to(device), self.seqlen.to(device)
        return self

    def intervals(self) -> Iterator[tuple[int, int]]:
        lengths = self.seqlen_py if self._is_packed else self.seqlen.tolist()
        return ((start, start + n) for start, n in zip(self.seqstart_py, lengths))  # noqa: B905

    def split(self, x: torch.Tensor, batch_sizes: Any = None) -> list[torch.Tensor]:
        sizes = batch_sizes or [1] * len(self.seqlen_py)
        bounds = [self.seqstart_py[end] for end in (0, *accumulate(sizes))]
        parts = zip(sizes, bounds, bounds[1:])  # noqa: B905
        return [x[:, start:end].reshape(size, -1, *x.shape[2:]) for size, start, end in parts]


def _padded(lengths: Sequence[int], padding: int, device: Any) -> _Sequences:
    if max(lengths) > padding:
        raise ValueError(f"{max(lengths)} keys do not fit in a padding of {padding}")
    sequences = _Sequences(lengths, range(0, len(lengths) * padding + 1, padding), device)
    sequences.padding = padding
    return sequences


class _BlockMask(AttentionBias):
    def __init__(self, q_seqinfo: _Sequences, k_seqinfo: _Sequences, **fields: Any) -> None:
        if len(q_seqinfo.seqlen_py) != len(k_seqinfo.seqlen_py):
            raise ValueError("queries and keys must have the same number of sequences")
        self.q_seqinfo, self.k_seqinfo = q_seqinfo, k_seqinfo
        vars(self).update(fields)

    def _blocks(self, rows: int, keys: int) -> list[tuple[slice, Any]]:
        spans = zip(self.q_seqinfo.intervals(), self.k_seqinfo.intervals())  # noqa: B905
        return [(slice(*queries), slice(*own)) for queries, own in spans]


class BlockDiagonalMask(_BlockMask):
    _batch_sizes: Sequence[int] | None = None

    @classmethod
    def from_seqlens(cls, q_seqlen: Any, kv_seqlen: Any = None, *, device: Any = None) -> Any:
        queries = _Sequences(q_seqlen, None, device)
        return cls(queries, queries if kv_seqlen is None else _Sequences(kv_seqlen, None, device))

    @classmethod
    def from_tensor_list(cls, tensors: Any) -> Any:
        return cls.from_tensor_lists_qkv(tensors, tensors)[:2]

    @classmethod
    def from_tensor_lists_qkv(cls, tensors_q: Any, tensors_k: Any, tensors_v: Any = None) -> Any:
        lists = tensors_q, tensors_k, tensors_v
        mask = cls.from_seqlens(
            *([x.shape[1] for x in xs for _ in range(len(x))] for xs in lists[:2])
        )
        mask._batch_sizes = [len(x) for x in tensors_q]
        return (mask, *(xs and torch.cat([x.flatten(0, 1) for x in xs])[None] for xs in lists))

    def split_queries(self, tensor: torch.Tensor) -> list[torch.Tensor]:
        return self.q_seqinfo.split(tensor, self._batch_sizes)

    def split_kv(self, tensor: torch.Tensor) -> list[torch.Tensor]:
        return self.k_seqinfo.split(tensor, self._batch_sizes)

    split = split_queries

    def _as(self, kind: Any, **fields: Any) -> Any:
        return kind(self.q_seqinfo, self.k_seqinfo, _batch_sizes=self._batch_sizes, **fields)

    def make_causal(self) -> Any:
        return self._as(BlockDiagonalCausalMask)

    def make_causal_from_bottomright(self) -> Any:
        return self._as(BlockDiagonalCausalFromBottomRightMask)

    def make_local_attention(self, window_size: int) -> Any:
        return self._as(BlockDiagonalCausalLocalAttentionMask, _window_size=window_size)

    def make_local_attention_from_bottomright(self, window_size: int) -> Any:
        return self._as(
            BlockDiagonalCausalLocalAttentionFromBottomRightMask, _window_size=window_size
        )


class BlockDiagonalCausalMask(BlockDiagonalMask):
    _corner = "top left"


class BlockDiagonalCausalFromBottomRightMask(BlockDiagonalMask):
    _corner = "bottom right"


class BlockDiagonalCausalLocalAttentionMask(BlockDiagonalCausalMask):
    pass


class BlockDiagonalCausalLocalAttentionFromBottomRightMask(BlockDiagonalCausalFromBottomRightMask):
    pass


class BlockDiagonalPaddedKeysMask(_BlockMask):
    @classmethod
    def from_seqlens(
        cls,
        q_seqlen: Any,
        kv_padding: int,
        kv_seqlen: Any,
        causal_diagonal: Any = None,
        *,
        device: Any = None,
    ) -> Any:
        return cls(_Sequences(q_seqlen, None, device), _padded(kv_seqlen, kv_padding, device))

    def make_paged(self, block_tables: Any, page_size: int, paged_type: Any) -> Any:
        return paged_type(self.q_seqinfo, self.k_seqinfo, block_tables, page_size)

    def make_local_attention(self, window_left: int, window_right: int) -> Any:
        window = {"_window_size": window_left + 1, "_after": window_right}
        return BlockDiagonalLocalAttentionPaddedKeysMask(self.q_seqinfo, self.k_seqinfo, **window)


class BlockDiagonalCausalWithOffsetPaddedKeysMask(BlockDiagonalPaddedKeysMask):
    _corner = "bottom right"


class BlockDiagonalCausalLocalAttentionPaddedKeysMask(BlockDiagonalPaddedKeysMask):
    _corner = "bottom right"

    @classmethod
    def from_seqlens_local(
        cls, q_seqlen: Any, kv_padding: int, kv_seqlen: Any, window_size: int
    ) -> Any:
        mask = cls.from_seqlens(q_seqlen, kv_padding, kv_seqlen)
        mask._window_size = window_size
        return mask


class BlockDiagonalLocalAttentionPaddedKeysMask(BlockDiagonalPaddedKeysMask):
    _corner = "bottom right"

    @classmethod
    def from_seqlens_local(
        cls, q_seqlen: Any, kv_padding: int, kv_seqlen: Any, window_left: int, window_right: int
    ) -> Any:
        mask = cls.from_seqlens(q_seqlen, kv_padding, kv_seqlen)
        return mask.make_local_attention(window_left, window_right)


class BlockDiagonalGappyKeysMask(_BlockMask):
    @classmethod
    def from_seqlens(
        cls, q_seqlen: Any, kv_seqstarts: Any, kv_seqlen: Any, *, device: Any = None
    ) -> Any:
        return cls(_Sequences(q_seqlen, None, device), _Sequences(kv_seqlen, kv_seqstarts, device))

    def make_paged(
        self, block_tables: Any, page_size: int, notional_padding: int, paged_type: Any
    ) -> Any:
        spans = enumerate(self.k_seqinfo.intervals())
        starts, ends = zip(*([at - row * notional_padding for at in span] for row, span in spans))  # noqa: B905
        keys = _Sequences(ends, starts, block_tables.device)
        return paged_type(self.q_seqinfo, keys, block_tables, page_size)


class BlockDiagonalCausalWithOffsetGappyKeysMask(BlockDiagonalGappyKeysMask):
    _corner = "bottom right"


class _PagedMask(_BlockMask):
    def __init__(self, q_seqinfo: Any, k_seqinfo: Any, block_tables: Any, page_size: int) -> None:
        super().__init__(q_seqinfo, k_seqinfo)
        self.block_tables, self.page_size = block_tables, page_size

    def _blocks(self, rows: int, keys: int) -> list[tuple[slice, Any]]:
        within = torch.arange(self.page_size, device="cpu")
        places = (self.block_tables.cpu()[:, :, None] * self.page_size + within).flatten(1)
        # With padding, keys start at a row's start. With gaps, `seqlen` is where they end.
        return [
            (
                queries,
                places[row, 0 if self.k_seqinfo.padding else own.start : own.stop - own.start],
            )
            for row, (queries, own) in enumerate(super()._blocks(rows, keys))
        ]

    def materialize(self, shape: Any, dtype: Any = torch.float32, device: Any = "cpu") -> Any:
        keys = (int(self.block_tables.max()) + 1) * self.page_size
        return super().materialize((*shape[:-1], keys), dtype, device)


class PagedBlockDiagonalPaddedKeysMask(_PagedMask):
    @classmethod
    def from_seqlens(
        cls, q_seqlen: Any, kv_seqlen: Any, block_tables: Any, page_size: int, *, device: Any = None
    ) -> Any:
        keys = _padded(kv_seqlen, block_tables.shape[1] * page_size, device)
        return cls(_Sequences(q_seqlen, None, device), keys, block_tables, page_size)


class PagedBlockDiagonalCausalWithOffsetPaddedKeysMask(PagedBlockDiagonalPaddedKeysMask):
    _corner = "bottom right"


class PagedBlockDiagonalGappyKeysMask(_PagedMask):
    @classmethod
    def from_seqlens(
        cls,
        q_seqlen: Any,
        kv_seqstarts: Any,
        kv_seqlen: Any,
        block_tables: Any,
        page_size: int,
        *,
        device: Any = None,
    ) -> Any:
        keys = _Sequences(kv_seqlen, kv_seqstarts, device)
        return cls(_Sequences(q_seqlen, None, device), keys, block_tables, page_size)


class PagedBlockDiagonalCausalWithOffsetGappyKeysMask(PagedBlockDiagonalGappyKeysMask):
    _corner = "bottom right"


_XFORMERS_MASKS = {
    name: kind
    for name, kind in globals().items()
    if isinstance(kind, type) and issubclass(kind, AttentionBias) and not name.startswith("_")
}
