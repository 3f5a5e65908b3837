"""The state of one batch of sequences: its cache and, on an NPU, the graph of a decoding step."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from npuport.engine.architectures import EXPERTS_BY_TOKEN, Blueprint
from npuport.engine.graphs import capture, prepare_device
from npuport.errors import UsageError
from npuport.language import tr


class Workspace:
    def __init__(self, blueprint: Blueprint, like: Tensor, capacity: int) -> None:
        """`like` is a batch of embeddings."""
        self.replays = prepare_device(like.device)
        self.blueprint, self._hooks_seen = blueprint, RemovableHandle.next_id
        self.batch, self.capacity = like.size(0), capacity
        self.length = 0
        self.engine = blueprint.build()
        # Not inference tensors, so that the cache can be continued outside that mode.
        with torch.inference_mode(False):
            self.keys, self.values = self.engine.new_kv_cache(like, capacity)
        self.engine.set_kv_cache(self.keys, self.values)
        self._reads_ids = EXPERTS_BY_TOKEN in blueprint.mlp_types
        self._slots = torch.arange(capacity, device=like.device)
        self._graph: _StepGraph | None = None

    def last_inputs(self, ids: Tensor | None) -> list[Tensor]:
        """The tokens' ids, for an engine that takes them after its other inputs."""
        if not self._reads_ids:
            return []
        if ids is None:
            raise UsageError(tr("this model chooses experts by the tokens' ids, so give input_ids"))
        return [ids.long()]

    def run(
        self, x: Tensor, positions: Tensor | None, mask: Tensor | None, ids: Tensor | None = None
    ) -> Tensor:
        """Append the embeddings `x` to the sequences, and give their final hidden states."""
        if self._hooks_seen != RemovableHandle.next_id:  # Some module has a new hook.
            self.blueprint.check()
            self._hooks_seen = RemovableHandle.next_id
        end = self.length + x.size(1)
        slots = self._slots[self.length : end]
        positions = (slots if positions is None else positions).expand(x.shape[:2])
        last = self.last_inputs(ids)
        if self.replays and x.size(1) == 1 and self.length > 0:
            self._graph = self._graph or _StepGraph(self.engine, x, self.capacity, last)
            result = self._graph.run(x, positions, slots, mask, last)
        else:
            is_token = (
                x.new_ones(self.batch, end, dtype=torch.bool) if mask is None else mask.bool()
            )
            [result] = self.engine.execute([x, positions.long(), slots, is_token, *last], "")
        self.length = end
        return result


class _StepGraph:
    """One token's step over the whole cache. Its inputs and its output have fixed addresses."""

    def __init__(self, engine: Any, like: Tensor, capacity: int, last: list[Tensor]) -> None:
        with torch.inference_mode(False):
            self._x = torch.zeros_like(like)
            self._positions = like.new_zeros(like.shape[:2], dtype=torch.long)
            self._slot = like.new_zeros(1, dtype=torch.long)
            self._is_token = like.new_ones(like.size(0), capacity, dtype=torch.bool)
            self._last = [torch.zeros_like(each) for each in last]
        inputs = [self._x, self._positions, self._slot, self._is_token, *self._last]
        self._graph, [self._output] = capture(lambda: engine.execute(inputs, ""), like.device)
        self._has_padding = False

    def run(
        self, x: Tensor, positions: Tensor, slot: Tensor, mask: Tensor | None, last: list[Tensor]
    ) -> Tensor:
        for fixed, given in zip(self._last, last, strict=True):
            fixed.copy_(given)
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
