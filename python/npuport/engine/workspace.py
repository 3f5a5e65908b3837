"""The state of one batch of sequences: its cache and, on an NPU, the graph of a decoding step."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from npuport.chips import find_chip, rows
from npuport.engine.architectures import Blueprint


class Workspace:
    def __init__(self, blueprint: Blueprint, like: Tensor, capacity: int) -> None:
        """`like` is a batch of embeddings."""
        npu = torch.get_device_module("npu") if like.device.type == "npu" else None
        if npu is not None and not npu.is_jit_compile_false():
            # The older chips' default. It compiles for each new shape, and cannot be captured.
            npu.set_compile_mode(jit_compile=False)
        self._blueprint, self._hooks_seen = blueprint, RemovableHandle.next_id
        self.batch, self.capacity = like.size(0), capacity
        self.length = 0
        shape = (self.batch, blueprint.key_heads, capacity, blueprint.head_width)
        # Not inference tensors, so that the cache can be continued outside that mode.
        with torch.inference_mode(False):
            self.keys = [like.new_zeros(shape) for _ in range(blueprint.layers)]
            self.values = [like.new_zeros(shape) for _ in range(blueprint.layers)]
        self._slots = torch.arange(capacity, device=like.device)
        self._engine = blueprint.build()
        self._engine.set_kv_cache(self.keys, self.values)
        # Capturing a collective is beyond older releases of CANN.
        self._replays = npu is not None and blueprint.group is None and _can_capture(npu)
        self._graph: _StepGraph | None = None

    def run(self, x: Tensor, positions: Tensor | None, mask: Tensor | None) -> Tensor:
        """Append the tokens `x` to the sequences, and give their final hidden states."""
        if self._hooks_seen != RemovableHandle.next_id:  # Some module has a new hook.
            self._blueprint.check()
            self._hooks_seen = RemovableHandle.next_id
        end = self.length + x.size(1)
        slots = self._slots[self.length : end]
        positions = (slots if positions is None else positions).expand(x.shape[:2])
        if self._replays and x.size(1) == 1 and self.length > 0:
            self._graph = self._graph or _StepGraph(self._engine, x, self.capacity)
            result = self._graph.run(x, positions, slots, mask)
        else:
            is_token = (
                x.new_ones(self.batch, end, dtype=torch.bool) if mask is None else mask.bool()
            )
            [result] = self._engine.execute([x, positions.long(), slots, is_token], "")
        self.length = end
        return result


def _can_capture(npu: Any) -> bool:
    traits = rows("traits", find_chip(npu.get_device_name()))
    return all(row["trait"] != "no_graph_capture" for row in traits)


class _StepGraph:
    """One token's step over the whole cache. Its inputs and its output have fixed addresses."""

    def __init__(self, engine: Any, like: Tensor, capacity: int) -> None:
        npu = torch.get_device_module("npu")
        with torch.inference_mode(False), npu.device(like.device):
            self._x = torch.zeros_like(like)
            self._positions = like.new_zeros(like.shape[:2], dtype=torch.long)
            self._slot = like.new_zeros(1, dtype=torch.long)
            self._is_token = like.new_ones(like.size(0), capacity, dtype=torch.bool)
            self._graph = npu.NPUGraph()
            # Not torch.npu.graph, which would collect garbage and empty the cache for each prompt.
            with npu.stream(npu.Stream()):
                self._graph.capture_begin()
                try:
                    inputs = [self._x, self._positions, self._slot, self._is_token]
                    [self._output] = engine.execute(inputs, "")
                finally:
                    self._graph.capture_end()
        self._has_padding = False

    def run(self, x: Tensor, positions: Tensor, slot: Tensor, mask: Tensor | None) -> Tensor:
        self._x.copy_(x)
        self._positions.copy_(positions)
        self._slot.copy_(slot)
        if mask is not None:
            self._is_token[:, : mask.size(1)] = mask
        elif self._has_padding:
            self._is_token.fill_(True)
        self._has_padding = mask is not None
        self._graph.replay()
        output: Tensor = self._output.clone()
        return output
