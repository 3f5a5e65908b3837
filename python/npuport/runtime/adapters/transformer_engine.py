"""Transformer Engine's common layers, on one device and without FP8."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F

from .attention import _attend, _Attention
from .library import _autocast_dtype, _by_name, _default_device, _offer, _reject
from .norms import _normalise

__all__ = ["transformer_engine"]

# Options that change nothing on one device, or only the speed.
_TE_HARMLESS = {
    *("attention_type", "checkpoint", "checkpoint_core_attention", "fast_zero_fill"),
    *("get_rng_state_tracker", "is_first_microbatch", "layer_number", "max_seqlen_kv"),
    *("max_seqlen_q", "micro_batch_size", "name", "parallel_mode", "rng_tracker_name"),
    *("seq_length", "sequence_parallel", "set_parallel_mode", "ub_name"),
    *("cp_comm_type", "save_original_input"),
}
# The defaults that are true values.
_TE_DEFAULTS = {"core_attention_bias_type": "no_bias", "softmax_type": "vanilla", "tp_size": 1}


def _te_gelu(x: torch.Tensor) -> torch.Tensor:
    """GELU in its tanh form. On most chips torch_npu drops F.gelu's `approximate`."""
    return 0.5 * x * (1 + torch.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


_TE_ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    **dict.fromkeys(("gelu", "geglu"), _te_gelu),
    **dict.fromkeys(("relu", "reglu"), F.relu),
    **dict.fromkeys(("silu", "swiglu"), F.silu),
}


class _TELayer(torch.nn.Module):
    """Makes parameters under Transformer Engine's names, so that its checkpoints load."""

    def __init__(
        self, params_dtype: torch.dtype | None = None, device: Any = None, **options: Any
    ) -> None:
        super().__init__()
        self._accept(options)
        device = _default_device() if device is None or device == "cuda" else device
        self._factory = {"dtype": params_dtype, "device": device}

    def _accept(self, options: dict[str, Any]) -> None:
        for name, value in options.items():
            is_default = name in _TE_DEFAULTS and value == _TE_DEFAULTS[name]
            if name not in _TE_HARMLESS and not is_default:
                _reject(type(self).__name__, **{name: value})

    def _add_norm(self, prefix: str, shape: Any, eps: float, rms: bool, centred: bool) -> None:
        gain = (torch.zeros if centred else torch.ones)(shape, **self._factory)
        self.register_parameter(f"{prefix}weight", torch.nn.Parameter(gain))
        bias = None if rms else torch.nn.Parameter(torch.zeros_like(gain))
        self.register_parameter(f"{prefix}bias", bias)
        self.eps, self.zero_centered_gamma = eps, centred

    def _norm(self, prefix: str, x: torch.Tensor) -> torch.Tensor:
        gain, bias = getattr(self, f"{prefix}weight"), getattr(self, f"{prefix}bias")
        if self.zero_centered_gamma:
            x, gain, dtype = x.float(), gain.float() + 1, x.dtype
            out = _normalise(x, gain.shape, gain, bias, self.eps, rms=bias is None)
            return out if _autocast_dtype(x.device) else out.to(dtype)
        return _normalise(x, gain.shape, gain, bias, self.eps, rms=bias is None)

    def _add_linear(self, prefix: str, inputs: int, outputs: int, bias: bool, init: Any) -> None:
        weight = torch.nn.Parameter(torch.empty(outputs, inputs, **self._factory))
        (init or partial(torch.nn.init.normal_, std=0.023))(weight)
        self.register_parameter(f"{prefix}weight", weight)
        zeros = torch.nn.Parameter(weight.new_zeros(outputs)) if bias else None
        self.register_parameter(f"{prefix}bias", zeros)

    def _linear(self, prefix: str, x: torch.Tensor) -> torch.Tensor:
        return F.linear(x, getattr(self, f"{prefix}weight"), getattr(self, f"{prefix}bias"))

    def get_extra_state(self) -> torch.Tensor:
        """Where Transformer Engine keeps its FP8 scales."""
        return torch.empty(0, dtype=torch.uint8, device="cpu")

    def set_extra_state(self, state: Any) -> None:
        pass


class Linear(_TELayer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        bias: bool = True,
        init_method: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.in_features, self.out_features = in_features, out_features
        self._add_linear("", in_features, out_features, bias, init_method)

    def forward(
        self, inp: torch.Tensor, is_first_microbatch: Any = None, **options: Any
    ) -> torch.Tensor:
        self._accept(options)
        return self._linear("", inp)


class LayerNorm(_TELayer):
    _RMS = False

    def __init__(
        self,
        normalized_shape: Any = None,
        eps: float = 1e-5,
        *,
        zero_centered_gamma: bool = False,
        hidden_size: int | None = None,
        dtype: torch.dtype | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**{"params_dtype": dtype, **options})
        self._add_norm("", normalized_shape or hidden_size, eps, self._RMS, zero_centered_gamma)

    def forward(self, inp: torch.Tensor) -> torch.Tensor:
        return self._norm("", inp)


class RMSNorm(LayerNorm):
    _RMS = True


class LayerNormLinear(_TELayer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        eps: float = 1e-5,
        *,
        bias: bool = True,
        init_method: Any = None,
        normalization: str = "LayerNorm",
        zero_centered_gamma: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        rms = normalization == "RMSNorm"
        self._add_norm("layer_norm_", in_features, eps, rms, zero_centered_gamma)
        self._add_linear("", in_features, out_features, bias, init_method)

    def forward(
        self, inp: torch.Tensor, is_first_microbatch: Any = None, **options: Any
    ) -> torch.Tensor:
        self._accept(options)
        return self._linear("", self._norm("layer_norm_", inp))


class LayerNormMLP(_TELayer):
    def __init__(
        self,
        hidden_size: int,
        ffn_hidden_size: int,
        eps: float = 1e-5,
        *,
        bias: bool = True,
        activation: str = "gelu",
        init_method: Any = None,
        output_layer_init_method: Any = None,
        normalization: str = "LayerNorm",
        zero_centered_gamma: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        _reject("LayerNormMLP", activation=activation not in _TE_ACTIVATIONS)
        self.activation = activation
        rms = normalization == "RMSNorm"
        width = ffn_hidden_size * (2 if activation.endswith("glu") else 1)
        self._add_norm("layer_norm_", hidden_size, eps, rms, zero_centered_gamma)
        self._add_linear("fc1_", hidden_size, width, bias, init_method)
        self._add_linear("fc2_", ffn_hidden_size, hidden_size, bias, output_layer_init_method)

    def forward(
        self, inp: torch.Tensor, is_first_microbatch: Any = None, **options: Any
    ) -> torch.Tensor:
        self._accept(options)
        hidden = self._linear("fc1_", self._norm("layer_norm_", inp))
        activate = _TE_ACTIVATIONS[self.activation]
        if not self.activation.endswith("glu"):
            return self._linear("fc2_", activate(hidden))
        gate, up = hidden.chunk(2, dim=-1)
        return self._linear("fc2_", activate(gate) * up)


def _without_open_window(options: dict[str, Any]) -> dict[str, Any]:
    """These two windows only repeat what the type of the mask says."""
    is_open = tuple(options.get("window_size") or ()) in ((-1, -1), (-1, 0))
    return {**options, "window_size": None} if is_open else options


class DotProductAttention(_TELayer):
    def __init__(
        self,
        num_attention_heads: int,
        kv_channels: Any,
        num_gqa_groups: int | None = None,
        attention_dropout: float = 0.0,
        qkv_format: str = "sbhd",
        attn_mask_type: str = "causal",
        *,
        softmax_scale: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**_without_open_window(options))
        self.qkv_format, self.attn_mask_type = qkv_format, attn_mask_type
        self.attention_dropout, self.softmax_scale = attention_dropout, softmax_scale

    def forward(
        self,
        query_layer: torch.Tensor,
        key_layer: torch.Tensor,
        value_layer: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        qkv_format: str | None = None,
        *,
        attn_mask_type: str | None = None,
        **options: Any,
    ) -> torch.Tensor:
        self._accept(_without_open_window(options))
        layout, kind = qkv_format or self.qkv_format, attn_mask_type or self.attn_mask_type
        known = kind in ("no_mask", "causal", "causal_bottom_right", "arbitrary")
        _reject("DotProductAttention", qkv_format=layout == "thd", attn_mask_type=not known)
        q, k, v = (
            x.transpose(0, 1) if layout == "sbhd" else x
            for x in (query_layer, key_layer, value_layer)
        )
        after = {"causal": q.shape[1] - k.shape[1], "causal_bottom_right": 0}.get(kind)
        how = _Attention(self.softmax_scale, self.attention_dropout * self.training, after=after)
        bias = None
        if kind == "arbitrary" and attention_mask is not None:
            bias = q.new_zeros(attention_mask.shape).masked_fill(attention_mask, -10000.0)
        out = _attend(q, k, v, how, bias).flatten(2)
        return out.transpose(0, 1).contiguous() if layout == "sbhd" else out


@contextmanager
def fp8_autocast(enabled: bool = True, *args: Any, **kwargs: Any) -> Iterator[None]:
    _reject("fp8_autocast", enabled=enabled)
    yield


transformer_engine = _offer(
    {
        "transformer_engine": {},
        "transformer_engine.common": {},
        # A recipe is only a set of FP8 options, which programs build before they decide on FP8.
        "transformer_engine.common.recipe": {
            "DelayedScaling": SimpleNamespace,
            "Format": enum.Enum("Format", "E4M3 E5M2 HYBRID"),
        },
        "transformer_engine.pytorch": {
            "autocast": fp8_autocast,
            **_by_name(DotProductAttention, LayerNorm, LayerNormLinear, LayerNormMLP, Linear),
            **_by_name(RMSNorm, fp8_autocast),
        },
    }
)
