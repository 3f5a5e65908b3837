"""msModelSlim's W8A8 checkpoints: int8 weights, and inputs that are quantised to int8 as they come.

A description beside the weights gives each tensor's kind. A quantised module keeps its class, gets
an int8 weight and the checkpoint's scales as buffers, and has its variant in `engine_variant`.
"""

import json
import re
from pathlib import Path
from typing import Any

import torch
from torch import nn

from npuport.errors import UsageError
from npuport.language import tr

# By the names of the engine's parameters that list the modules.
STATIC, DYNAMIC, BIASED_NORM = "w8a8", "w8a8Dynamic", "biasedNorms"
_VARIANTS = {"FLOAT": None, "W8A8": STATIC, "W8A8_DYNAMIC": DYNAMIC}


def read_description(folder: Path) -> dict[str, str | None] | None:
    """Each tensor's variant, or None if the folder has no description."""
    # Older releases add the kind to the file's name.
    if not (paths := sorted(folder.glob("quant_model_description*.json"))):
        return None
    try:
        entries = dict(json.loads(paths[0].read_text(encoding="utf-8-sig")))
    except (OSError, TypeError, ValueError) as error:
        raise UsageError(tr("cannot read {path}: {error}", path=paths[0], error=error)) from None
    kinds = {name: kind for name, kind in entries.items() if "." in name}
    for name, kind in kinds.items():
        if not isinstance(kind, str) or kind not in _VARIANTS:
            raise UsageError(
                tr(
                    "{name} is quantised as {kind}; the engine has W8A8 and W8A8_DYNAMIC",
                    name=name,
                    kind=kind,
                )
            )
    return {name: _VARIANTS[kind] for name, kind in kinds.items()}


def quantise_linear(linear: nn.Linear, variant: str) -> None:
    """Give a layer on the meta device the tensors of the checkpoint's."""
    width = linear.out_features
    linear.weight = _int8_like(linear.weight)
    if variant == DYNAMIC:
        _add(linear, "weight_scale", (width, 1), torch.float32)
    else:
        _add(linear, "quant_bias", (width,), torch.int32)
        _add(linear, "deq_scale", (width,), torch.float32)
        _add(linear, "input_scale", (1,), torch.float32)
        _add(linear, "input_offset", (1,), torch.int32)
    vars(linear)["engine_variant"] = variant


def quantise_experts(experts: Any) -> None:
    for name in ("gate_up_proj", "down_proj"):
        weight = getattr(experts, name)
        setattr(experts, name, _int8_like(weight))
        _add(experts, f"{name}_scale", (*weight.shape[:2], 1), torch.float32)
    experts.engine_variant = DYNAMIC


def add_bias(norm: Any) -> None:
    """The tool's smoothing of outliers moves an offset of the inputs into the norm before."""
    _add(norm, "bias", norm.weight.shape, norm.weight.dtype)
    norm.engine_variant = BIASED_NORM


def _int8_like(weight: torch.Tensor) -> nn.Parameter:
    return nn.Parameter(torch.empty_like(weight, dtype=torch.int8), requires_grad=False)


def _add(module: nn.Module, name: str, shape: tuple[int, ...], dtype: torch.dtype) -> None:
    module.register_buffer(name, torch.empty(shape, dtype=dtype, device="meta"))


def decoded(key: str, stored: torch.Tensor) -> torch.Tensor:
    """For a float16 model, `deq_scale` has the bits of a float32 in the low half of an int64."""
    if key.endswith(".deq_scale") and stored.dtype == torch.int64:
        return stored.to(torch.int32).view(torch.float32)
    return stored


def is_redundant(key: str) -> bool:
    """Whether a quantised layer may have this tensor, and be computed without it."""
    return re.search(r"\.weight_(scale|offset)$", key) is not None


def parameters(decoder: nn.Module) -> dict[str, str]:
    """The engine's parameters that list a decoder's variants."""
    paths: dict[str, list[str]] = {}
    for path, module in decoder.named_modules():
        if variant := vars(module).get("engine_variant"):
            paths.setdefault(variant, []).append(path)
    return {variant: " ".join(each) for variant, each in paths.items()}


def has_cast_scales(decoder: nn.Module) -> bool:
    return any(
        name.endswith("_scale") and buffer.dtype != torch.float32
        for module in decoder.modules()
        if "engine_variant" in vars(module)
        for name, buffer in module.named_buffers()
    )
