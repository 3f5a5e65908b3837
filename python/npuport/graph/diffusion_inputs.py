"""Makes up inputs for one of diffusers' models, by the names that their parameters share."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from npuport.graph.trials import Keywords
from npuport.language import tr

_TOKENS, _SIDE, _PICTURE_SIDE = 8, 32, 256
_SAMPLES = ("sample", "hidden_states", "x")
# For each input, the settings that may give its width, the most telling first.
_WIDTHS = {
    "encoder_hidden_states": (
        *("encoder_hid_dim", "joint_attention_dim", "caption_channels", "text_embed_dim"),
        *("text_dim", "cap_feat_dim", "text_hidden_dim", "text_encoder_dim", "context_in_dim"),
        *("cross_attention_input_dim", "cross_attention_dim"),
    ),
    "pooled_projections": ("pooled_projection_dim",),
}
_MASKS = ("encoder_attention_mask", "encoder_hidden_states_mask", "attention_mask", "encoder_mask")


def candidates(model: Any) -> list[Callable[[], Keywords]]:
    """No config says in which order a model wants its axes, so there is one for each order."""
    config, parameters = model.config, inspect.signature(model.forward).parameters
    first = next(iter(parameters), "input")
    if first not in _SAMPLES:
        raise ValueError(
            tr(
                "npuport cannot make up the {first} of a {kind}; give its pipeline, or "
                "FILE.py:CALLABLE, which returns the model and its inputs",
                first=first,
                kind=type(model).__name__,
            )
        )
    is_autoencoder = hasattr(model, "decode")
    channels = _setting(config, "in_channels", "input_channels", "audio_channels") or 3
    sizes = _setting(config, "sample_size") or (_PICTURE_SIDE if is_autoencoder else _SIDE)
    height, width = (sizes, sizes) if isinstance(sizes, int) else sizes[-2:]
    frames = _setting(config, "patch_size_t") or 1
    shapes = [
        (1, channels, height, width),
        (1, channels, frames, height, width),
        (1, frames, channels, height, width),
        (1, _SIDE * _SIDE, channels),
        (1, channels, sizes if isinstance(sizes, int) else width),
    ]
    return [partial(_inputs, model, first, shape) for shape in shapes]


def _setting(config: Any, *names: str) -> Any:
    return next(filter(None, map(config.get, names)), None)


def _inputs(model: Any, first: str, shape: tuple[int, ...]) -> Keywords:
    config, parameters = model.config, inspect.signature(model.forward).parameters
    zeros = partial(torch.zeros, dtype=model.dtype, device=model.device)
    ones = partial(torch.ones, dtype=torch.long, device=model.device)
    inputs: Keywords = {first: zeros(shape), "timestep": ones(1)}
    for name, settings in _WIDTHS.items():
        if width := _setting(config, *settings):
            width = width if isinstance(width, int) else width[0]
            inputs[name] = zeros((1, width) if "pooled" in name else (1, _TOKENS, width))
    axes = len(config.get("axes_dims_rope") or range(3))
    inputs |= {"img_ids": zeros(shape[1], axes), "txt_ids": zeros(_TOKENS, axes)}
    inputs["img_shapes"] = [[(1, _SIDE, _SIDE)]]
    if config.get("guidance_embeds"):
        inputs["guidance"] = zeros(1)
    if config.get("num_class_embeds") or config.get("norm_type") == "ada_norm_zero":
        inputs["class_labels"] = ones(1) - 1
    if config.get("addition_embed_type") == "text_time":  # Six numbers give an image's sizes.
        rest = config.projection_class_embeddings_input_dim - 6 * config.addition_time_embed_dim
        inputs["added_cond_kwargs"] = {"text_embeds": zeros(1, rest), "time_ids": zeros(1, 6)}
    elif config.get("norm_type") == "ada_norm_single":
        inputs["added_cond_kwargs"] = {"resolution": zeros(1, 2), "aspect_ratio": zeros(1, 1)}
    inputs["controlnet_cond"] = zeros(shape)
    if steps := config.get("conditioning_embedding_out_channels"):
        sides = (side << (len(steps) - 1) for side in shape[-2:])
        inputs["controlnet_cond"] = zeros(1, config.get("conditioning_channels") or 3, *sides)
    inputs |= {name: zeros(1, 2) for name in ("original_size", "target_size", "crop_coords")}
    inputs["conditioning_scale"] = 1.0
    for name in _MASKS:
        if name in parameters and parameters[name].default is inspect.Parameter.empty:
            inputs[name] = ones(1, _TOKENS)
    return {name: value for name, value in inputs.items() if name in parameters}
