"""Finds where a decoder is no longer the one that transformers builds from its config."""

import copy
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

# What a module's forward reads, beside its weights.
_SETTINGS = (
    "head_dim",
    "is_causal",
    "num_key_value_groups",
    "scaling",
    "sliding_window",
    "variance_epsilon",
)
# What the forwards call in their own file.
_FUNCTIONS = (
    "apply_rotary_pos_emb",
    "create_causal_mask",
    "create_sliding_window_causal_mask",
    "eager_attention_forward",
    "repeat_kv",
    "rotate_half",
)
# transformers makes some of its functions modules of `kernels`, where that is installed.
_LIBRARIES = ("torch", "transformers", "kernels")


@dataclass(frozen=True)
class _StockModule:
    kind: type[nn.Module]
    weights: frozenset[str]
    settings: dict[str, Any]

    @classmethod
    def of(cls, module: nn.Module) -> "_StockModule":
        weights = frozenset(name for name, value in module._parameters.items() if value is not None)
        own = vars(module)
        return cls(type(module), weights, {name: own[name] for name in _SETTINGS if name in own})

    def changes(self, module: nn.Module, name: str) -> Iterator[str]:
        forward = getattr(module.forward, "__func__", None)
        if forward is not self.kind.forward or type(module).__call__ is not self.kind.__call__:
            what = "another forward" if type(module) is self.kind else f"a {type(module).__name__}"
            yield f"{what} at {name}"
            return
        hooks = (*module._forward_pre_hooks.values(), *module._forward_hooks.values())
        # transformers' own only collect outputs, when it is asked to.
        if any(_package_of(hook) != "transformers" for hook in hooks):
            yield f"a hook on {name}"
        found = self.of(module)
        for weight in sorted(found.weights ^ self.weights):
            yield f"{'an added' if weight in found.weights else 'no'} {name}.{weight}"
        for setting, value in self.settings.items():
            if found.settings.get(setting) != value:
                yield f"a changed {name}.{setting}"


class StockDecoder:
    """The modules that a config stands for, which are what the engine computes."""

    def __init__(self, kind: type[nn.Module], config: Any) -> None:
        self._kind = kind
        with torch.device("meta"):
            decoder = kind(copy.deepcopy(config))
        # The embedding is called as it is, so it may be anything.
        self._modules = {
            name: _StockModule.of(module)
            for name, module in decoder.named_modules()
            if name not in ("", "embed_tokens", "layers")
        }

    def changes(self, decoder: Any) -> Iterator[str]:
        """Each is a phrase that follows "it has"."""
        yield from self._patches(decoder.config)
        modules = dict(decoder.named_modules(remove_duplicate=False))
        for name, stock in self._modules.items():
            if name in modules:
                yield from stock.changes(modules[name], name)
            else:
                yield f"no module {name}"

    def _patches(self, config: Any) -> Iterator[str]:
        from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

        for kind in dict.fromkeys([self._kind, *(each.kind for each in self._modules.values())]):
            if not _is_stock(kind.forward):
                yield f"a patched {kind.__name__}.forward"
        source = vars(sys.modules[self._kind.__module__])
        for name in _FUNCTIONS:
            if name in source and not _is_stock(source[name]):
                yield f"a patched {name}"
        attention = config._attn_implementation
        if attention in ALL_ATTENTION_FUNCTIONS and not _is_stock(
            ALL_ATTENTION_FUNCTIONS[attention]
        ):
            yield f"an attention function of its own, {attention}"
        everywhere = torch.nn.modules.module
        hooks = (
            *everywhere._global_forward_pre_hooks.values(),
            *everywhere._global_forward_hooks.values(),
        )
        # Those of torch's profilers, and ours, only watch.
        if any(_package_of(hook) not in ("torch", "npuport") for hook in hooks):
            yield "a hook on all modules"


def _package_of(function: Any) -> str:
    """Where its code is. Not by `__module__`, which `functools.wraps` copies."""
    name = getattr(function, "__globals__", {}).get("__name__", type(function).__module__)
    return str(name).partition(".")[0]


def _is_stock(function: Any) -> bool:
    wrapped = getattr(function, "__wrapped__", None)
    return _package_of(function) in _LIBRARIES and (wrapped is None or _is_stock(wrapped))
