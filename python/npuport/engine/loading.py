"""Loads a checkpoint straight into the engine, on its device, with only this rank's share."""

import contextlib
import re
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn
from torch.distributed import ProcessGroup

from npuport.engine import w8a8
from npuport.engine.accelerating import install
from npuport.engine.architectures import Blueprint
from npuport.engine.checkpoint import Checkpoint, find_files, renamer
from npuport.engine.families import FAMILIES
from npuport.engine.library import load_library
from npuport.engine.shares import Share, replace_tensor, shares
from npuport.errors import UsageError
from npuport.language import tr

_PREFIX = "model."


def load_decoder(
    name: str, device: torch.device, dtype: torch.dtype, reserve: int, group: ProcessGroup | None
) -> Any:
    description = w8a8.read_description(Path(name))
    model = _empty_model(name, dtype, is_w8a8=description is not None)
    blueprint = Blueprint(model.base_model)
    blueprint.check()
    renamed = renamer(blueprint.kind)
    checkpoint = Checkpoint(find_files(name), renamed)
    if description is not None:
        _quantise(model, {renamed(key): kind for key, kind in description.items()}, checkpoint)
    own = shares(blueprint, group) if group is not None else {}
    _fill(model, checkpoint, {_PREFIX + key: share for key, share in own.items()}, device)
    _reject_unused(checkpoint, len(blueprint.layers), is_w8a8=description is not None)
    blueprint.group = group
    load_library()
    model.to(device)
    blueprint.build()
    with contextlib.suppress(OSError):  # Without the file, the config's tokens hold.
        model.generation_config = transformers.GenerationConfig.from_pretrained(name)
    return install(model, blueprint, reserve)


def _empty_model(name: str, dtype: torch.dtype, is_w8a8: bool) -> Any:
    """Its weights are on the meta device. Buffers that no checkpoint holds have their values."""
    settings, _ = transformers.PreTrainedConfig.get_config_dict(name)
    if (kind := settings.get("model_type")) is None:
        raise UsageError(tr("{name} has no config.json with a model_type", name=name))
    if kind not in FAMILIES and f"{kind}_text" not in FAMILIES:
        raise UsageError(
            tr(
                "the engine has no model for {kind}; it has {known}",
                kind=kind,
                known=", ".join(FAMILIES),
            )
        )
    if settings.pop("quantization_config", None) and not is_w8a8:
        raise UsageError(tr("of quantised checkpoints, the engine has only msModelSlim's W8A8"))
    whole = transformers.CONFIG_MAPPING[kind].from_dict(settings, name_or_path=name)
    config = whole.get_text_config(decoder=True)
    if config is not whole:
        config.tie_word_embeddings = whole.tie_word_embeddings
        config.eos_token_id = getattr(whole, "eos_token_id", None) or config.eos_token_id
    with torch.device("meta"):
        model: Any = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    for module in model.modules():
        if module._non_persistent_buffers_set:
            for key in module._non_persistent_buffers_set:
                setattr(module, key, torch.empty_like(getattr(module, key), device="cpu"))
            model._init_weights(module)
    return model


def _quantise(model: Any, variants: dict[str, str | None], checkpoint: Checkpoint) -> None:
    for path, module in model.base_model.named_modules(prefix="model"):
        variant = variants.get(f"{path}.weight")
        if isinstance(module, nn.Linear) and variant is not None:
            w8a8.quantise_linear(module, variant)
        elif "RMSNorm" in type(module).__name__ and f"{path}.bias" in checkpoint.tensors:
            w8a8.add_bias(module)
        elif path.endswith(".experts") and (variant := variants.get(f"{path}.0.down_proj.weight")):
            if variant != w8a8.DYNAMIC:
                raise UsageError(
                    tr("the engine has quantised experts only as W8A8_DYNAMIC: {path}", path=path)
                )
            w8a8.quantise_experts(module)


def _fill(model: Any, checkpoint: Checkpoint, own: dict[str, Share], device: torch.device) -> None:
    head, embedding = model.get_output_embeddings(), model.get_input_embeddings()
    # A checkpoint may hold a head though its config ties it, and transformers then uses that.
    is_tied = head.weight is embedding.weight and "lm_head.weight" not in checkpoint.tensors
    for name, empty in model.state_dict().items():
        path, _, leaf = name.rpartition(".")
        module = model.get_submodule(path)
        if is_tied and module is head and leaf == "weight":
            continue
        share = own.get(name) or Share.whole(empty.shape)
        tensor = torch.empty(share.shape(empty.shape), dtype=empty.dtype, device=device)
        # The layer's `quant_bias` holds its bias too.
        is_held = leaf == "bias" and vars(module).get("engine_variant") == w8a8.STATIC
        if share.is_zero or is_held:
            tensor.zero_()
            checkpoint.used.add(name)
        else:
            checkpoint.read(name, empty.shape, share, tensor)
        replace_tensor(module, leaf, tensor)
    if is_tied:
        head.weight = embedding.weight


def _reject_unused(checkpoint: Checkpoint, layers: int, is_w8a8: bool) -> None:
    """A tensor that is left over in the decoder stands for something that would not be computed."""
    for name in sorted(checkpoint.tensors.keys() - checkpoint.used):
        layer = re.match(r"model\.layers\.(\d+)\.", name)
        # The layers past the last predict further tokens, for speculative decoding.
        is_inside = (
            int(layer[1]) < layers if layer else name.startswith(("model.norm.", "lm_head."))
        )
        if not is_inside or name.endswith("inv_freq"):
            continue
        if not is_w8a8 or not w8a8.is_redundant(name):
            raise UsageError(
                tr("the checkpoint has {name}, which the engine would leave out", name=name)
            )
        if name.endswith("_offset") and checkpoint.whole(name).any():
            raise UsageError(
                tr("{name} is not zero, and the engine has only symmetric weights", name=name)
            )
