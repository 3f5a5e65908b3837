"""Shows a workspace to transformers as the layers of an ordinary DynamicCache."""

from typing import Any

from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from npuport.engine.architectures import Blueprint
from npuport.engine.workspace import Workspace
from npuport.errors import UsageError


class _Stored:
    """A layer's `keys` or `values`: a view of the workspace, until something else is assigned."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: "WorkspaceLayer", owner: type) -> Any:
        if self.name in layer.assigned:
            return layer.assigned[self.name]
        return getattr(layer.workspace, self.name)[layer.index][:, :, : layer.workspace.length]

    def __set__(self, layer: "WorkspaceLayer", value: Tensor | None) -> None:
        layer.assigned[self.name] = value


class WorkspaceLayer(DynamicLayer):
    """Beam search, cropping and the like assign to it. The next step takes in what they left."""

    keys = _Stored()
    values = _Stored()

    def __init__(self, workspace: Workspace, index: int) -> None:
        self.workspace, self.index = workspace, index
        self.assigned: dict[str, Tensor | None] = {}
        self.device = workspace.keys[index].device
        self.is_initialized = True

    def get_seq_length(self) -> int:
        return super().get_seq_length() if self.assigned else self.workspace.length

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain layer."""
        state = {name: getattr(self, name) for name in ("keys", "values", "device")}
        return DynamicLayer, (), {**state, "is_initialized": self.is_initialized}


def workspace_for(cache: Any, blueprint: Blueprint, x: Tensor, reserve: int) -> Workspace:
    """The workspace that holds the cache's tokens and has room for `x`. The cache then shows it."""
    layers, tokens = cache.layers, x.size(1)
    current = getattr(layers[0], "workspace", None) if layers else None
    if (
        isinstance(current, Workspace)
        and current.length + tokens <= current.capacity
        and not any(getattr(layer, "assigned", True) for layer in layers)
    ):
        return current

    plain = (DynamicLayer, DynamicSlidingWindowLayer, WorkspaceLayer)
    if not isinstance(cache, DynamicCache) or any(type(layer) not in plain for layer in layers):
        raise UsageError(f"the engine keeps its own cache, and cannot use a {type(cache).__name__}")
    if cache.offloading:
        raise UsageError("the engine keeps its own cache, and cannot offload it")
    length = cache.get_seq_length()
    if length > 0 and any(layer.keys.size(2) != length for layer in layers):
        raise UsageError("the engine cannot continue a cache that has dropped its oldest tokens")
    if current is None or current.batch != x.size(0) or length + tokens > current.capacity:
        current = Workspace(blueprint, x, length + tokens + max(reserve, length))
    if length > 0:
        for layer, keys, values in zip(layers, current.keys, current.values, strict=True):
            # Cloned, as they may be views of their own destination.
            keys[:, :, :length] = layer.keys.clone()
            values[:, :, :length] = layer.values.clone()
    current.length = length
    cache.layers = [WorkspaceLayer(current, index) for index in range(blueprint.layers)]
    return current
