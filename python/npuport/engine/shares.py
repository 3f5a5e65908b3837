"""Tensor parallelism: which part of each weight a rank keeps."""

import dataclasses
from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import nn

from npuport.engine.architectures import Blueprint
from npuport.errors import UsageError
from npuport.language import tr

# The ranks' results of these are summed, so it is their inputs that are split.
_SUMMED = ("o_proj", "o_b_proj", "out_proj", "down_proj")
_BIASES = ("bias", "quant_bias", "down_proj_bias")

Units = Sequence[tuple[int, int]]
"""For each part of an axis: how many units it has that stay whole, and their relative width."""


@dataclasses.dataclass(frozen=True)
class Share:
    axis: int
    ranges: tuple[range, ...]
    is_zero: bool = False
    """Only the first rank adds the bias of a sum."""

    @classmethod
    def whole(cls, shape: Sequence[int], is_zero: bool = False) -> "Share":
        return cls(0, (range(shape[0]),), is_zero)

    def shape(self, whole: Sequence[int]) -> list[int]:
        return [*whole[: self.axis], sum(map(len, self.ranges)), *whole[self.axis + 1 :]]

    def of(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.is_zero:
            return torch.zeros_like(tensor)
        parts = [tensor.narrow(self.axis, part.start, len(part)) for part in self.ranges]
        return torch.cat(parts, self.axis).contiguous()


def shares(blueprint: Blueprint, group: dist.ProcessGroup) -> dict[str, Share]:
    """This rank's, by the names in the decoder of the tensors that it does not keep whole."""
    plan = _Plan(blueprint, group.rank(), group.size())
    tensors = blueprint.decoder.layers.state_dict(prefix="layers.")
    found = {name: plan.share(name, tensor.shape) for name, tensor in tensors.items()}
    return {name: share for name, share in found.items() if share is not None}


def split_weights(blueprint: Blueprint, group: dist.ProcessGroup) -> None:
    """Replace the decoder's weights with this rank's shares."""
    for name, share in shares(blueprint, group).items():
        path, _, leaf = name.rpartition(".")
        module = blueprint.decoder.get_submodule(path)
        replace_tensor(module, leaf, share.of(getattr(module, leaf).detach()))
    blueprint.group = group


def replace_tensor(module: nn.Module, name: str, tensor: torch.Tensor) -> None:
    if isinstance(old := getattr(module, name), nn.Parameter):
        tensor = nn.Parameter(tensor, old.requires_grad)
    setattr(module, name, tensor)
    if isinstance(module, nn.Linear):
        module.out_features, module.in_features = module.weight.shape


class _Plan:
    def __init__(self, blueprint: Blueprint, rank: int, ranks: int) -> None:
        self._rank, self._ranks = rank, ranks
        self._has_transposed_experts = blueprint.kind == "gpt_oss"
        heads, keys = (blueprint.heads, 1), (blueprint.key_heads, 1)
        self._require_whole_shares(blueprint.heads, "heads")
        # With more ranks than key heads, each key head is kept by the ranks that have its queries.
        if ranks % blueprint.key_heads != 0:
            self._require_whole_shares(blueprint.key_heads, tr("key heads"))
        self._units: dict[str, Units] = {
            **dict.fromkeys(("q_proj", "q_b_proj", "kv_b_proj", "o_proj", "sinks"), (heads,)),
            **dict.fromkeys(("k_proj", "v_proj"), (keys,)),
            "qkv_proj": (heads, keys, keys),
        }
        if blueprint.kind == "minimax_m2":
            self._units |= {"q_norm": (heads,), "k_norm": (keys,)}
        if blueprint.kind == "deepseek_v4":
            groups = blueprint.parameters()["outputGroupNum"]
            self._require_whole_shares(groups, tr("groups of heads"))
            self._units |= dict.fromkeys(("o_a_proj", "o_b_proj"), ((groups, 1),))
        if any(hasattr(layer, "linear_attn") for layer in blueprint.layers):
            self._add_linear_attention(blueprint)

    def _add_linear_attention(self, blueprint: Blueprint) -> None:
        sizes = blueprint.parameters()
        heads = sizes["linearKeyHeadNum"]
        self._require_whole_shares(heads, tr("key heads of linear attention"))
        keys = (heads, sizes["linearDk"])
        values = (heads, sizes["linearDv"] * sizes["linearValueHeadNum"] // heads)
        projections = (f"in_proj_{part}" for part in ("qkvz", "ba", "z", "b", "a"))
        self._units |= dict.fromkeys((*projections, "out_proj", "dt_bias", "A_log"), ((heads, 1),))
        self._units |= dict.fromkeys(("in_proj_qkv", "conv1d"), (keys, keys, values))

    def _require_whole_shares(self, count: int, what: str) -> None:
        if count % self._ranks != 0:
            raise UsageError(
                tr(
                    "{ranks} ranks cannot share the model's {count} {what}",
                    ranks=self._ranks,
                    count=count,
                    what=what,
                )
            )

    def share(self, name: str, shape: Sequence[int]) -> Share | None:
        *outer, module, leaf = name.split(".")
        if "compressor" in outer:
            return None
        if leaf in _BIASES and (module in _SUMMED or module == "experts"):
            return Share.whole(shape, is_zero=True) if self._rank != 0 else None
        if module == "experts":
            return self._of_experts(leaf, shape)
        if leaf.startswith("input_") or (module in _SUMMED and leaf != "weight"):
            return None
        axis = 1 if module in _SUMMED else 0
        if module in ("gate_proj", "up_proj", "down_proj", "gate_up_proj"):
            return self._of_channels(shape, axis, parts=2 if module == "gate_up_proj" else 1)
        units = self._units.get(module) or self._units.get(leaf)
        return self._split(shape, axis, units) if units else None

    def _of_experts(self, leaf: str, shape: Sequence[int]) -> Share | None:
        if leaf == "down_proj":
            return self._of_channels(shape, 1 if self._has_transposed_experts else 2)
        if not leaf.startswith("gate_up_proj"):
            return None
        if self._has_transposed_experts:  # The gate's channels alternate with the others.
            return self._of_channels(shape, len(shape) - 1, width=2)
        return self._of_channels(shape, 1, parts=2)

    def _of_channels(
        self, shape: Sequence[int], axis: int, parts: int = 1, width: int = 1
    ) -> Share:
        if (channels := shape[axis] // parts // width) < self._ranks:
            raise UsageError(
                tr(
                    "{ranks} ranks cannot share a layer of {channels} channels",
                    ranks=self._ranks,
                    channels=channels,
                )
            )
        return self._split(shape, axis, [(channels, 1)] * parts)

    def _split(self, shape: Sequence[int], axis: int, units: Units) -> Share:
        scale = shape[axis] // sum(count * relative for count, relative in units)
        ranges, start = [], 0
        for count, relative in units:
            first, width = count * self._rank // self._ranks, relative * scale
            end = max(count * (self._rank + 1) // self._ranks, first + 1)
            ranges.append(range(start + first * width, start + end * width))
            start += count * width
        return Share(axis, tuple(ranges))
