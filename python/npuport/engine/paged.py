"""Runs the batches of transformers' continuous batching over its paged cache.

A batch is one row of all its requests' new tokens. For each kind of layer, transformers gives the
slots that they are written to, the slots of each request's keys in turn, and where each one's end.
"""

import dataclasses
import weakref
from typing import Any

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from npuport.engine.architectures import Blueprint
from npuport.engine.graphs import capture, prepare_device
from npuport.engine.workspace import Workspace
from npuport.errors import UsageError
from npuport.language import tr

# A graph serves the steps whose requests and longest request round up to its powers of two.
_SHORTEST_SPAN = 128
# Past this many times the keys that the requests have, padding them costs more than a graph saves.
_MOST_PADDING = 4
_runners: "weakref.WeakKeyDictionary[Any, _Runner]" = weakref.WeakKeyDictionary()


def is_paged(cache: Any) -> bool:
    return type(cache).__name__ in ("PagedAttentionCache", "HookedDummyCache")


def run(
    cache: Any, blueprint: Blueprint, x: Tensor, positions: Tensor | None, batch: dict[str, Any]
) -> Tensor:
    """The final hidden states of a batch, whose other arguments are `batch`."""
    if blueprint.group is not None:
        raise UsageError(tr("the engine cannot batch continuously over several ranks"))
    if positions is None or not hasattr(cache, "cache_allocators"):
        return _show_shapes(cache, blueprint, x)
    if batch.get("block_table") is not None or (
        x.device.type == "npu" and torch.get_device_module("npu").is_current_stream_capturing()
    ):
        raise UsageError(
            tr(
                "the engine replays graphs of its own: turn off use_cuda_graph and "
                "max_blocks_per_request"
            )
        )
    # Between batches, transformers can free the cache's memory and allocate it anew.
    if cache not in _runners or _runners[cache].address != cache.cache_tensor.data_ptr():
        _runners[cache] = _Runner(cache, blueprint)
    return _runners[cache].run(x, positions.long(), batch)


def _show_shapes(cache: Any, blueprint: Blueprint, x: Tensor) -> Tensor:
    """transformers sizes its pages by what one call stores in a stand-in for a cache."""
    workspace = Workspace(blueprint, x, x.size(1))
    hidden = workspace.run(x, None, None)
    for index, (keys, values) in enumerate(zip(workspace.keys, workspace.values, strict=True)):
        cache.update(keys, values, index, kwargs={})
    return hidden


@dataclasses.dataclass(frozen=True)
class _Slots:
    """Those of one kind of layer."""

    read: Tensor
    write: Tensor
    key_bounds: Tensor
    """[requests + 1]: where each request's keys start in `read`."""
    longest: int
    window: int
    spare: int
    """A slot that nothing reads."""

    def packed(self, query_bounds: Tensor) -> list[Tensor]:
        """The engine's inputs for one row in which a token sees only its own request."""
        tokens = torch.arange(len(self.write), device=self.write.device)
        requests = (query_bounds[1:-1] <= tokens[:, None]).sum(1)
        places = (self.key_bounds[1:] - query_bounds[1:]).index_select(0, requests) + tokens
        first = self.key_bounds.index_select(0, requests).long()
        if self.window:
            first = torch.maximum(first, places - self.window + 1)
        keys = torch.arange(len(self.read), device=self.read.device)
        hidden = (keys < first[:, None]) | (keys > places[:, None])
        return [self.read[None], places, self.write, hidden[None, None]]

    def by_request(self) -> list[Tensor]:
        """The engine's inputs for a row for each request, which has one new token."""
        keys = torch.arange(self.longest, device=self.read.device)
        first = self.key_bounds[:-1].long()
        last = (self.key_bounds[1:] - first - 1).clamp(0, self.longest - 1)
        wanted = (first[:, None] + keys).clamp(max=len(self.read) - 1)
        read = self.read.index_select(0, wanted.flatten()).view_as(wanted)
        places = torch.arange(len(last), device=last.device) * self.longest + last
        return [read, places, self.write, (keys > last[:, None])[:, None, None]]


class _Runner:
    def __init__(self, cache: Any, blueprint: Blueprint) -> None:
        self.address = cache.cache_tensor.data_ptr()
        self._replays = prepare_device(cache.cache_tensor.device)
        self._blueprint, self._hooks_seen = blueprint, RemovableHandle.next_id
        self._engine = blueprint.build()
        pages = [_pages_of(cache, index) for index in range(len(blueprint.layers))]
        self._engine.set_paged_cache(*map(list, zip(*pages, strict=True)))
        # The engine takes the full layers' first.
        self._allocators = [each for _, each in sorted(cache.cache_allocators.items())]
        self._graphs: dict[tuple[int, ...], _BatchGraph] = {}
        self._pool = torch.get_device_module("npu").graph_pool_handle() if self._replays else None

    def run(self, x: Tensor, positions: Tensor, batch: dict[str, Any]) -> Tensor:
        if self._hooks_seen != RemovableHandle.next_id:  # Some module has a new hook.
            self._blueprint.check()
            self._hooks_seen = RemovableHandle.next_id
        kinds = [_slots_of(allocator, batch) for allocator in self._allocators]
        rows = _power_of_two(x.size(1))
        spans = [_power_of_two(max(each.longest, _SHORTEST_SPAN)) for each in kinds]
        if batch["max_length_q"] > 1 or any(
            span > max(_MOST_PADDING * len(each.read) // rows, _SHORTEST_SPAN)
            for span, each in zip(spans, kinds, strict=True)
        ):
            views = [tensor for each in kinds for tensor in each.packed(batch["cu_seq_lens_q"])]
            hidden: Tensor = self._engine.execute([x, positions, *views], "")[0]
            return hidden
        x, positions = x.transpose(0, 1), positions.transpose(0, 1)
        if not self._replays:
            return _decode(self._engine, x, positions, kinds).transpose(0, 1)
        if (key := (rows, *spans)) not in self._graphs:
            self._graphs[key] = _BatchGraph(self._engine, x, kinds, rows, spans, self._pool)
        return self._graphs[key].run(x, positions, kinds).transpose(0, 1)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _pages_of(cache: Any, layer: int) -> tuple[Tensor, Tensor]:
    """A layer's keys and values, each [slots, heads, width]. A latent's one row holds both."""
    allocator = cache.layer_to_allocator[layer]
    if not hasattr(allocator, "_latent_token_views"):
        keys, values = allocator._kv_token_views[layer]
        return keys, values
    latents = allocator._latent_token_views[layer][0]
    width = latents.stride(0)
    rows = latents.as_strided((len(latents), 1, width), (width, width, 1))
    return rows, rows


def _slots_of(allocator: Any, batch: dict[str, Any]) -> _Slots:
    read, write = (batch[name][allocator.index] for name in ("read_index", "write_index"))
    return _Slots(
        # There is none if no request has a past. The new tokens then stand in all the places.
        read=read if len(read) > 0 else write,
        write=write,
        key_bounds=batch["cu_seq_lens_k"][allocator.layer_type],
        longest=batch["max_length_k"][allocator.layer_type],
        window=getattr(allocator, "sliding_window", 0),
        spare=allocator.write_trash_index,
    )


def _decode(engine: Any, x: Tensor, positions: Tensor, kinds: list[_Slots]) -> Tensor:
    views = [tensor for each in kinds for tensor in each.by_request()]
    hidden: Tensor = engine.execute([x, positions, *views], "")[0]
    return hidden


class _BatchGraph:
    """A decoding step of up to `rows` requests. The rows left over compute whatever they hold."""

    def __init__(
        self, engine: Any, like: Tensor, kinds: list[_Slots], rows: int, spans: list[int], pool: Any
    ) -> None:
        with torch.inference_mode(False):
            self._x = like.new_zeros(rows, 1, like.size(2))
            self._positions = like.new_zeros(rows, 1, dtype=torch.long)
            self._kinds = [
                dataclasses.replace(
                    each,
                    read=each.read.new_zeros(rows * span),
                    write=each.write.new_zeros(rows),
                    key_bounds=each.key_bounds.new_zeros(rows + 1),
                    longest=span,
                )
                for each, span in zip(kinds, spans, strict=True)
            ]
        self._graph, self._output = capture(
            lambda: _decode(engine, self._x, self._positions, self._kinds), like.device, pool
        )

    def run(self, x: Tensor, positions: Tensor, kinds: list[_Slots]) -> Tensor:
        rows = len(x)
        self._x[:rows] = x
        self._positions[:rows] = positions
        for fixed, given in zip(self._kinds, kinds, strict=True):
            fixed.read[: len(given.read)] = given.read
            fixed.key_bounds[: rows + 1] = given.key_bounds
            fixed.write.fill_(fixed.spare)[:rows] = given.write
        self._graph.replay()
        return self._output[:rows].clone()
