"""Makes up inputs for a transformers model, from its config and its forward's parameters."""

import inspect
from typing import Any

import torch

_SAMPLES_IN_A_SECOND = 16_000
_IMAGE_SIDE, _AUDIO_FRAMES = 224, 100


def parameters_of(model: Any) -> set[str]:
    return set(inspect.signature(model.forward).parameters)


def make_inputs(model: Any, tokens: list[int]) -> dict[str, Any]:
    """One of each kind that the model takes: text, an image, sound, and a decoder's first token."""
    config, takes, device = model.config, parameters_of(model), model.device
    main = getattr(model, "main_input_name", "input_ids")
    inputs: dict[str, Any] = {}
    if "input_ids" in takes or main == "input_ids":
        inputs["input_ids"] = torch.tensor([tokens], device=device)
    # Beside text, an image has no place until the prompt marks one.
    is_optional = "input_ids" in inputs and getattr(config, "image_token_id", None) is not None
    for name in ("pixel_values", "pixel_values_videos", "input_features", "input_values"):
        if name in takes and not is_optional and (name == main or _has_tower(config, name)):
            inputs[name] = torch.zeros(_shape(name, config), dtype=model.dtype, device=device)
    if not inputs:
        raise ValueError(
            f"npuport cannot make up the {main} of a {type(model).__name__}; "
            "give FILE.py:CALLABLE, which returns the model and its inputs"
        )
    if "decoder_input_ids" in takes:
        start = getattr(config, "decoder_start_token_id", None) or 0
        inputs["decoder_input_ids"] = torch.tensor([[start]], device=device)
    return inputs


def with_an_image(model: Any, inputs: dict[str, Any]) -> dict[str, Any] | None:
    """A vision-language model's inputs with an image in the prompt, if it takes one plainly."""
    token = getattr(model.config, "image_token_id", None)
    if token is None or "input_ids" not in inputs or not hasattr(model, "get_image_features"):
        return None
    shape, prompt = _shape("pixel_values", model.config), inputs["input_ids"]
    image = torch.zeros(shape, dtype=model.dtype, device=model.device)
    try:
        with torch.no_grad():
            features = model.get_image_features(pixel_values=image)
            first = getattr(features, "pooler_output", features)[0]
            places = prompt.new_full((1, first.numel() // first.size(-1)), token)
            whole = inputs | {"input_ids": torch.cat([places, prompt], 1), "pixel_values": image}
            model(**whole)
    except Exception:  # It needs its processor's other outputs, or values that meta lacks.
        return None
    return whole


def _part(config: Any, name: str) -> Any:
    """The config of the part that reads this input."""
    own = "vision_config" if name.startswith("pixel") else "audio_config"
    return getattr(config, own, None) or getattr(config, "encoder", None) or config


def _has_tower(config: Any, name: str) -> bool:
    """Whether it is a model of two towers, such as CLIP, that needs this input beside its text."""
    has_no_token = getattr(config, "audio_token_id", None) is None
    return name != "pixel_values_videos" and _part(config, name) is not config and has_no_token


def _shape(name: str, whole: Any) -> tuple[int, ...]:
    config = _part(whole, name)

    def setting(*names: str) -> Any:
        return next(filter(None, (getattr(config, each, None) for each in names)), None)

    if name.startswith("pixel"):
        side = setting("image_size", "crop_size") or _IMAGE_SIDE
        sides = (side, side) if isinstance(side, int) else tuple(side)
        frames = [count] if (count := setting("num_frames", "frames_per_clip")) else []
        return (1, *frames, setting("num_channels", "in_chans") or 3, *sides)
    bins = setting("num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim")
    if name == "input_values":  # A waveform, or for AST a spectrogram.
        return (1, setting("max_length"), bins) if bins else (1, _SAMPLES_IN_A_SECOND)
    if setting("num_mel_bins") and (positions := setting("max_source_positions")):
        return (1, bins, 2 * positions)  # Whisper's encoder halves the frames.
    return (1, _AUDIO_FRAMES, bins or 80)
