"""Shows a workspace to transformers as the layers of an ordinary DynamicCache."""

from typing import Any, ClassVar

from torch import Tensor
from transformers import cache_utils
from transformers.cache_utils import DynamicCache, DynamicLayer

from npuport.engine.architectures import COMPRESSING, LINEAR, Blueprint
from npuport.engine.workspace import Workspace
from npuport.errors import UsageError
from npuport.language import tr


class _Stored:
    """A layer's `keys` or `values`: a view of the workspace, until something else is assigned."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: "WorkspaceLayer", owner: type) -> Any:
        if self.name in layer.assigned:
            return layer.assigned[self.name]
        return layer.in_use(self.name, getattr(layer.workspace, self.name)[layer.index])

    def __set__(self, layer: "WorkspaceLayer", value: Tensor | None) -> None:
        layer.assigned[self.name] = value


class WorkspaceLayer(DynamicLayer):
    """Beam search, cropping and the like assign to it. The next step takes in what they left."""

    keys = _Stored()
    values = _Stored()
    copy_type: ClassVar[type[DynamicLayer]] = DynamicLayer

    def __init__(self, workspace: Workspace, index: int) -> None:
        self.workspace, self.index = workspace, index
        self.assigned: dict[str, Tensor | None] = {}
        self.device = workspace.keys[index].device
        self.is_initialized = True

    def in_use(self, name: str, stored: Tensor) -> Tensor:
        return stored[:, :, : self.workspace.length]

    def get_seq_length(self) -> int:
        return super().get_seq_length() if self.assigned else self.workspace.length

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain layer."""
        state = {name: getattr(self, name) for name in ("keys", "values", "device")}
        return self.copy_type, (), {**state, "is_initialized": self.is_initialized}


class StateLayer(WorkspaceLayer):
    """Linear attention's. Its `keys` are the convolution's last inputs, and `values` the state."""

    is_croppable = False

    def in_use(self, name: str, stored: Tensor) -> Tensor:
        return stored

    def get_seq_length(self) -> int:
        return self.workspace.length if self.is_initialized else 0

    def crop(self, tokens_to_remove: int) -> None:
        if tokens_to_remove != 0:
            raise UsageError(tr("the engine cannot take tokens back out of linear attention"))

    def __reduce__(self) -> tuple[Any, ...]:
        layer = cache_utils.LinearAttentionLayer()
        if self.is_initialized:
            layer.update_conv_state(self.keys)
            layer.update_recurrent_state(self.values)
            layer.cumulative_length_linear.fill_(self.get_seq_length())
        return type(layer), (), vars(layer)


class CompressedCopy(DynamicLayer):
    """Compressed attention's. Its `values` are the last tokens' projections, then the entries."""

    is_croppable = False

    def crop(self, tokens_to_remove: int) -> None:
        if tokens_to_remove != 0:
            raise UsageError(tr("the engine cannot take tokens back out of compressed attention"))


class CompressedLayer(WorkspaceLayer, CompressedCopy):
    copy_type = CompressedCopy

    def in_use(self, name: str, stored: Tensor) -> Tensor:
        return stored if name == "values" else super().in_use(name, stored)


_LAYERS = {LINEAR: StateLayer} | dict.fromkeys(COMPRESSING, CompressedLayer)
# By name, since older releases of transformers lack some.
_KNOWN_LAYERS = (
    "CompressedCopy",
    "CompressedLayer",
    "DynamicCompressedLayer",
    "DynamicLayer",
    "DynamicSlidingWindowCompressedLayer",
    "DynamicSlidingWindowLayer",
    "LinearAttentionLayer",
    "StateLayer",
    "WorkspaceLayer",
)


def workspace_for(cache: Any, blueprint: Blueprint, x: Tensor, reserve: int) -> Workspace:
    """The workspace that holds the cache's tokens and has room for `x`. The cache then shows it."""
    layers, tokens = getattr(cache, "layers", []), x.size(1)
    current = getattr(layers[0], "workspace", None) if layers else None
    if (
        isinstance(current, Workspace)
        and current.length + tokens <= current.capacity
        and not any(getattr(layer, "assigned", True) for layer in layers)
    ):
        return current

    if not isinstance(cache, DynamicCache) or any(
        type(each).__name__ not in _KNOWN_LAYERS for each in layers
    ):
        raise UsageError(
            tr("the engine keeps its own cache, and cannot use a {kind}", kind=type(cache).__name__)
        )
    if cache.offloading:
        raise UsageError(tr("the engine keeps its own cache, and cannot offload it"))
    length = int(cache.get_seq_length())
    # Cloned, as they may be views of their own destination.
    past = [[each.clone() for each in _contents(layer, length)] for layer in layers if length > 0]
    if current is None or current.batch != x.size(0) or length + tokens > current.capacity:
        current = Workspace(blueprint, x, length + tokens + max(reserve, length))
    current.length = length
    shown: list[Any] = [
        _LAYERS.get(kind, WorkspaceLayer)(current, index)
        for index, kind in enumerate(blueprint.layer_types)
    ]
    if length > 0:
        for layer, (keys, values) in zip(shown, past, strict=True):
            layer.keys.copy_(keys)
            # Compressed attention has as many rows as the capacity asks for.
            rows = min(values.size(2), layer.values.size(2))
            layer.values[:, :, :rows].copy_(values[:, :, :rows])
    else:
        for layer in shown:  # A cache that was reset would otherwise keep its states.
            if isinstance(layer, StateLayer | CompressedLayer):
                layer.keys.zero_()
                layer.values.zero_()
    cache.layers = shown
    return current


def _contents(layer: Any, length: int) -> tuple[Tensor, Tensor]:
    if hasattr(layer, "conv_states"):
        return layer.conv_states[0][..., -layer.conv_kernel_size[0] :], layer.recurrent_states[0]
    if hasattr(layer, "compressed_states"):
        raise UsageError(tr("the engine cannot continue transformers' cache of sparse attention"))
    if not isinstance(layer, StateLayer) and layer.keys.size(2) != length:
        raise UsageError(
            tr("the engine cannot continue a cache that has dropped its oldest tokens")
        )
    return layer.keys, layer.values
