"""Finds where a decoder is no longer the one that transformers builds from its config."""

import copy
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from npuport.language import tr

# The plain attributes of a module that its forward does not compute with, or that the engine reads.
_FREE_SETTINGS = re.compile(
    r"_.*|training|gradient_checkpointing|(in|out)_features|attention_dropout|jitter_noise"
    r"|.*max_seq_len.*|.*attention_scaling|rope_type"
)
# What the forwards call in their own file, and on their own module.
_FUNCTIONS = re.compile(
    r"_?apply_.*|.*_mask(_from_topk)?|eager_attention_forward|repeat_kv|rotate_half|l2norm"
    r"|causal_conv1d_.*|torch_.*_delta_rule|(prepare|select)_(compression|indexer|topk)_.*"
    r"|compress_kv"
)
_METHODS = (
    "_apply_gate",
    "_norm",
    "expand_kv",
    "fix_query_key_value_ordering",
    "recomposition_frequencies",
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
        settings = {
            name: value
            for name, value in vars(module).items()
            if isinstance(value, int | float | str | None) and not _FREE_SETTINGS.fullmatch(name)
        }
        return cls(type(module), _weights_of(module), settings)

    def changes(self, module: nn.Module, name: str) -> Iterator[str]:
        forward = getattr(module.forward, "__func__", None)
        if forward is not self.kind.forward or type(module).__call__ is not self.kind.__call__:
            what = (
                tr("another forward")
                if type(module) is self.kind
                else tr("a {kind}", kind=type(module).__name__)
            )
            yield tr("{what} at {name}", what=what, name=name)
            return
        if has_hooks(module):
            yield tr("a hook on {name}", name=name)
        for method in _METHODS:
            if hasattr(self.kind, method) and not is_stock(getattr(module, method)):
                yield tr("a patched {name}.{method}", name=name, method=method)
        weights = _weights_of(module)
        for weight in sorted(weights ^ self.weights):
            yield f"{'an added' if weight in weights else 'no'} {name}.{weight}"
        for setting, value in self.settings.items():
            if getattr(module, setting, None) != value:
                yield tr("a changed {name}.{setting}", name=name, setting=setting)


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
                yield tr("no module {name}", name=name)

    def _patches(self, config: Any) -> Iterator[str]:
        from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

        for kind in dict.fromkeys([self._kind, *(each.kind for each in self._modules.values())]):
            if not is_stock(kind.forward):
                yield tr("a patched {kind}.forward", kind=kind.__name__)
        source = vars(sys.modules[self._kind.__module__])
        for name in filter(_FUNCTIONS.fullmatch, source):
            if not is_stock(source[name]):
                yield tr("a patched {name}", name=name)
        attention = config._attn_implementation
        if attention in ALL_ATTENTION_FUNCTIONS and not is_stock(
            ALL_ATTENTION_FUNCTIONS[attention]
        ):
            yield tr("an attention function of its own, {attention}", attention=attention)
        if experts := getattr(config, "_experts_implementation", None):
            from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

            if experts in ALL_EXPERTS_FUNCTIONS and not is_stock(ALL_EXPERTS_FUNCTIONS[experts]):
                yield tr("an experts function of its own, {experts}", experts=experts)
        everywhere = torch.nn.modules.module
        hooks = (
            *everywhere._global_forward_pre_hooks.values(),
            *everywhere._global_forward_hooks.values(),
        )
        # Those of torch's profilers, and ours, only watch.
        if any(_package_of(hook) not in ("torch", "npuport") for hook in hooks):
            yield tr("a hook on all modules")


def has_hooks(module: nn.Module) -> bool:
    hooks = (*module._forward_pre_hooks.values(), *module._forward_hooks.values())
    # transformers' own only collect outputs, when it is asked to.
    return any(_package_of(hook) != "transformers" for hook in hooks)


def _weights_of(module: nn.Module) -> frozenset[str]:
    return frozenset(name for name, value in module._parameters.items() if value is not None)


def _package_of(function: Any) -> str:
    """Where its code is. Not by `__module__`, which `functools.wraps` copies."""
    name = getattr(function, "__globals__", {}).get("__name__", type(function).__module__)
    return str(name).partition(".")[0]


def is_stock(function: Any) -> bool:
    wrapped = getattr(function, "__wrapped__", None)
    return _package_of(function) in _LIBRARIES and (wrapped is None or is_stock(wrapped))
