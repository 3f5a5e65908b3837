"""xformers' masks. Each says of one query and one key whether the first sees the second."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from ._common import allowing


class AttentionBias:
    def to(self, device: object) -> Self:
        return self

    def sees(self, row: Any, key: Any, offset: int) -> Any:
        """`row` and `key` count from a block's start; it has `offset` more keys than rows."""
        return (row >= 0) & (key >= 0)

    def dense(self, rows: int, keys: int) -> Tensor:
        return allowing(self.sees(torch.arange(rows)[:, None], torch.arange(keys), keys - rows))

    def materialize(self, shape: Any, dtype: Any = torch.float32, device: Any = "cpu") -> Tensor:
        return self.dense(*shape[-2:]).to(device, dtype).expand(shape)


class _FromTop:
    def sees(self, row: Any, key: Any, offset: int) -> Any:
        return (key <= row) & (row - key < getattr(self, "_window_size", torch.inf))


class _FromBottom(_FromTop):
    def sees(self, row: Any, key: Any, offset: int) -> Any:
        return super().sees(row + offset, key, 0)


@dataclass
class _BothWays:
    window_left: int
    window_right: int

    def sees(self, row: Any, key: Any, offset: int) -> Any:
        ahead = key - offset - row
        return (-self.window_left <= ahead) & (ahead <= self.window_right)


class LowerTriangularMask(_FromTop, AttentionBias):
    def __init__(self, device: object = None) -> None:
        pass

    def add_bias(self, bias: Tensor) -> Any:
        return LowerTriangularMaskWithTensorBias(bias)


@dataclass
class LowerTriangularMaskWithTensorBias(LowerTriangularMask):
    bias: Tensor

    def dense(self, rows: int, keys: int) -> Tensor:
        return super().dense(rows, keys) + self.bias


class LowerTriangularFromBottomRightMask(_FromBottom, AttentionBias):
    def make_local_attention(self, window_size: int) -> Any:
        return LowerTriangularFromBottomRightLocalAttentionMask(window_size)


@dataclass
class LowerTriangularFromBottomRightLocalAttentionMask(LowerTriangularFromBottomRightMask):
    _window_size: int


class LocalAttentionFromBottomRightMask(_BothWays, AttentionBias):
    pass


class _Layout:
    def __init__(self, lengths: Any, starts: Any = None, padding: int = 0) -> None:
        places = range(len(lengths) + 1)
        if starts is None:
            starts = [place * padding if padding else sum(lengths[:place]) for place in places]
        self.seqlen_py, self.seqstart_py, self.padding = list(lengths), list(starts), padding
        self.min_seqlen, self.max_seqlen = min(lengths), max(lengths)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.seqlen = torch.tensor(self.seqlen_py, dtype=torch.int32, device=device)
        self.seqstart = torch.tensor(self.seqstart_py, dtype=torch.int32, device=device)

    def to(self, device: object) -> Self:
        return self

    def intervals(self) -> list[tuple[int, int]]:
        with torch._C.DisableTorchFunction():  # The program itself reads no value here.
            lengths = self.seqlen.tolist()
        return [(self.seqstart_py[i], self.seqstart_py[i] + n) for i, n in enumerate(lengths)]

    def split(self, x: Tensor, batch_sizes: Any = None) -> list[Tensor]:
        sequences = iter(torch.split(x[0], self.seqlen_py))
        sizes = batch_sizes or [1 for _ in self.seqlen_py]
        return [torch.stack([next(sequences) for _ in range(size)]) for size in sizes]


@dataclass
class _Blocks(AttentionBias):
    q_seqinfo: _Layout
    k_seqinfo: _Layout

    def key_spans(self) -> list[tuple[int, int]]:
        return self.k_seqinfo.intervals()

    def column(self, block: int, key: int) -> int:
        return key

    def dense(self, rows: int, keys: int) -> Tensor:
        allowed = torch.zeros(rows, keys, dtype=torch.bool)
        for block, (left, right) in enumerate(self.key_spans()):
            top, bottom = self.q_seqinfo.seqstart_py[block : block + 2]
            height, width = bottom - top, right - left
            seen = self.sees(torch.arange(height)[:, None], torch.arange(width), width - height)
            allowed[top:bottom, [self.column(block, key) for key in range(left, right)]] = seen
        return allowing(allowed)


@dataclass
class BlockDiagonalMask(_Blocks):
    _batch_sizes: Any = None

    @classmethod
    def from_seqlens(cls, q_seqlen: Any, kv_seqlen: Any = None, *, device: object = None) -> Self:
        return cls(_Layout(q_seqlen), _Layout(kv_seqlen or q_seqlen))

    @classmethod
    def from_tensor_list(cls, tensors: Any) -> Any:
        mask, joined, _, _ = cls.from_tensor_lists_qkv(tensors, tensors)
        return mask, joined

    @classmethod
    def from_tensor_lists_qkv(cls, tensors_q: Any, tensors_k: Any, tensors_v: Any = None) -> Any:
        q, k, v = (
            [one for batch in side or () for one in batch]
            for side in (tensors_q, tensors_k, tensors_v)
        )
        mask = cls.from_seqlens(list(map(len, q)), list(map(len, k)))
        joined = (torch.cat(side)[None] if side else None for side in (q, k, v))
        return replace(mask, _batch_sizes=list(map(len, tensors_q))), *joined

    def split(self, tensor: Tensor) -> list[Tensor]:
        return self.q_seqinfo.split(tensor, self._batch_sizes)

    split_queries = split

    def split_kv(self, tensor: Tensor) -> list[Tensor]:
        return self.k_seqinfo.split(tensor, self._batch_sizes)

    def _fields(self) -> tuple[_Layout, _Layout, Any]:
        return self.q_seqinfo, self.k_seqinfo, self._batch_sizes

    def make_causal(self) -> Any:
        return BlockDiagonalCausalMask(*self._fields())

    def make_causal_from_bottomright(self) -> Any:
        return BlockDiagonalCausalFromBottomRightMask(*self._fields())

    def make_local_attention(self, window_size: int) -> Any:
        return BlockDiagonalCausalLocalAttentionMask(*self._fields(), window_size)

    def make_local_attention_from_bottomright(self, window_size: int) -> Any:
        return BlockDiagonalCausalLocalAttentionFromBottomRightMask(*self._fields(), window_size)


class BlockDiagonalCausalMask(_FromTop, BlockDiagonalMask):
    pass


class BlockDiagonalCausalFromBottomRightMask(_FromBottom, BlockDiagonalMask):
    pass


@dataclass
class BlockDiagonalCausalLocalAttentionMask(BlockDiagonalCausalMask):
    _window_size: int = 0


@dataclass
class BlockDiagonalCausalLocalAttentionFromBottomRightMask(BlockDiagonalCausalFromBottomRightMask):
    _window_size: int = 0


class BlockDiagonalPaddedKeysMask(_Blocks):
    @classmethod
    def from_seqlens(
        cls,
        q_seqlen: Any,
        kv_padding: int,
        kv_seqlen: Any,
        causal_diagonal: object = None,
        *,
        device: object = None,
    ) -> Self:
        return cls(_Layout(q_seqlen), _Layout(kv_seqlen, padding=kv_padding))

    def make_paged(self, block_tables: Tensor, page_size: int, paged_type: Any) -> Any:
        return paged_type(self.q_seqinfo, self.k_seqinfo, block_tables, page_size)

    def make_local_attention(self, window_left: int, window_right: int) -> Any:
        return BlockDiagonalLocalAttentionPaddedKeysMask(
            self.q_seqinfo, self.k_seqinfo, window_left, window_right
        )


class BlockDiagonalCausalWithOffsetPaddedKeysMask(_FromBottom, BlockDiagonalPaddedKeysMask):
    pass


@dataclass
class BlockDiagonalCausalLocalAttentionPaddedKeysMask(_FromBottom, BlockDiagonalPaddedKeysMask):
    _window_size: int

    @classmethod
    def from_seqlens_local(
        cls, q_seqlen: Any, kv_padding: int, kv_seqlen: Any, window_size: int
    ) -> Self:
        return cls(_Layout(q_seqlen), _Layout(kv_seqlen, padding=kv_padding), window_size)


@dataclass
class BlockDiagonalLocalAttentionPaddedKeysMask(_BothWays, BlockDiagonalPaddedKeysMask):
    @classmethod
    def from_seqlens_local(
        cls, q_seqlen: Any, kv_padding: int, kv_seqlen: Any, window_left: int, window_right: int
    ) -> Self:
        return cls(
            _Layout(q_seqlen), _Layout(kv_seqlen, padding=kv_padding), window_left, window_right
        )


class BlockDiagonalGappyKeysMask(_Blocks):
    @classmethod
    def from_seqlens(
        cls, q_seqlen: Any, kv_seqstarts: Any, kv_seqlen: Any, *, device: object = None
    ) -> Self:
        return cls(_Layout(q_seqlen), _Layout(kv_seqlen, kv_seqstarts))

    def make_paged(
        self, block_tables: Tensor, page_size: int, notional_padding: int, paged_type: Any
    ) -> Any:
        starts = [start % notional_padding for start in self.k_seqinfo.seqstart_py[:-1]]
        ends = [start + self.k_seqinfo.seqlen_py[i] for i, start in enumerate(starts)]
        return paged_type(self.q_seqinfo, _Layout(ends, starts), block_tables, page_size)


class BlockDiagonalCausalWithOffsetGappyKeysMask(_FromBottom, BlockDiagonalGappyKeysMask):
    pass


@dataclass
class _Pages(_Blocks):
    block_tables: Tensor
    page_size: int

    def column(self, block: int, key: int) -> int:
        page, within = divmod(key - block * self.k_seqinfo.padding, self.page_size)
        with torch._C.DisableTorchFunction():
            return int(self.block_tables[block, page]) * self.page_size + within

    def materialize(self, shape: Any, dtype: Any = torch.float32, device: Any = "cpu") -> Tensor:
        width = self.page_size * (1 + int(self.block_tables.max()))
        return super().materialize([*shape[:-1], width], dtype, device)


class PagedBlockDiagonalPaddedKeysMask(_Pages):
    @classmethod
    def from_seqlens(
        cls,
        q_seqlen: Any,
        kv_seqlen: Any,
        block_tables: Tensor,
        page_size: int,
        *,
        device: object = None,
    ) -> Self:
        keys = _Layout(kv_seqlen, padding=page_size * block_tables.shape[1])
        return cls(_Layout(q_seqlen), keys, block_tables, page_size)


class PagedBlockDiagonalCausalWithOffsetPaddedKeysMask(
    _FromBottom, PagedBlockDiagonalPaddedKeysMask
):
    pass


class PagedBlockDiagonalGappyKeysMask(_Pages):
    def key_spans(self) -> list[tuple[int, int]]:
        """Here a sequence's `seqlen` counts from the start of its row."""
        return [(left, right - left) for left, right in super().key_spans()]

    @classmethod
    def from_seqlens(
        cls,
        q_seqlen: Any,
        kv_seqstarts: Any,
        kv_seqlen: Any,
        block_tables: Tensor,
        page_size: int,
        *,
        device: object = None,
    ) -> Self:
        return cls(_Layout(q_seqlen), _Layout(kv_seqlen, kv_seqstarts), block_tables, page_size)


class PagedBlockDiagonalCausalWithOffsetGappyKeysMask(_FromBottom, PagedBlockDiagonalGappyKeysMask):
    pass
