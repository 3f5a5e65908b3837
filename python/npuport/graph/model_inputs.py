"""Makes up inputs for a transformers model, from its processor, its config and its parameters."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from npuport.graph.trials import Keywords
from npuport.language import all_of, tr

_SAMPLES_IN_A_SECOND = 16_000
_IMAGE_SIDE, _PATCHES_A_SIDE, _AUDIO_FRAMES = 224, 16, 100
_MEDIA = ("pixel_values", "pixel_values_videos", "input_features", "input_values")


def parameters_of(model: Any) -> set[str]:
    return set(inspect.signature(model.forward).parameters)


def candidates(
    model: Any, tokens: list[int], load: Callable[[str], Any] | None = None
) -> list[Callable[[], Keywords]]:
    """Ways to make the inputs, the fullest first. `load` gives a checkpoint's `AutoProcessor`."""
    plain = partial(_plain, model, tokens)
    takes = parameters_of(model)
    if "input_ids" in takes and not any(map(_is_medium, takes)):
        return [plain]
    processed = [partial(_processed, model, plain, load)] if load else []
    images = [partial(_image, model, loader) for loader in dict.fromkeys([load, None])]
    if not is_prompted(model):
        others = [*images, partial(_channel_of_sound, model), partial(_pair_of_images, model)]
        return [plain, *processed, *(partial(_beside, plain, other) for other in others)]
    zeros = [partial(_zeros, model, name) for name in ("pixel_values", "input_features")]
    media = [*images, partial(_patches, model), *zeros, partial(_masked_sound, model)]
    return [*processed, *(partial(_in_the_prompt, model, plain, each) for each in media), plain]


def _is_medium(name: str) -> bool:
    return any(word in name for word in ("pixel", "image", "patches", "audio", *_MEDIA))


def is_prompted(model: Any) -> bool:
    """Whether an image or a sound has no place until the prompt marks one."""
    marks = (getattr(model.config, f"{kind}_token_id", None) for kind in ("image", "audio"))
    return "input_ids" in parameters_of(model) and any(mark is not None for mark in marks)


def _plain(model: Any, tokens: list[int]) -> Keywords:
    """One of each kind that the model takes: text, an image, sound, and a decoder's first token."""
    config, takes, device = model.config, parameters_of(model), model.device
    main = getattr(model, "main_input_name", "input_ids")
    inputs: Keywords = {}
    if "input_ids" in takes or (main == "input_ids" and not takes & set(_MEDIA)):
        inputs["input_ids"] = torch.tensor([tokens], device=device)
    for name in _MEDIA:
        is_needed = name == main or _has_tower(config, name) or not inputs
        if name in takes and not is_prompted(model) and is_needed:
            inputs |= _zeros(model, name)
    if "past_values" in takes:
        inputs = _series(model)
    if {"hidden_states", "grid_thw"} <= takes:
        return dict(zip(("hidden_states", "grid_thw"), _patches(model).values(), strict=True))
    if not inputs:
        raise ValueError(
            tr(
                "npuport cannot make up the {main} of a {kind}; give FILE.py:CALLABLE, which "
                "returns the model and its inputs",
                main=main,
                kind=type(model).__name__,
            )
        )
    if "decoder_input_ids" in takes:
        start = getattr(config, "decoder_start_token_id", None) or 0
        inputs["decoder_input_ids"] = torch.tensor([[start]], device=device)
    if "input_ids" in inputs and "bbox" in takes:
        inputs["bbox"] = inputs["input_ids"].new_zeros(1, len(tokens), 4)
    return inputs


def _zeros(model: Any, name: str) -> Keywords:
    return {name: torch.zeros(_shape(name, model.config), dtype=model.dtype, device=model.device)}


def _masked_sound(model: Any) -> Keywords:
    inputs = _zeros(model, "input_features")
    (name,) = parameters_of(model) & {"feature_attention_mask", "input_features_mask"}
    frames = max(inputs["input_features"].shape[1:])
    return inputs | {name: torch.ones(1, frames, dtype=torch.long, device=model.device)}


def _channel_of_sound(model: Any) -> Keywords:
    """As a codec takes it."""
    shape = (1, getattr(model.config, "audio_channels", 1), _SAMPLES_IN_A_SECOND)
    return {"input_values": torch.zeros(shape, dtype=model.dtype, device=model.device)}


def _pair_of_images(model: Any) -> Keywords:
    """As a model that matches keypoints takes them."""
    return {"pixel_values": torch.stack([_zeros(model, "pixel_values")["pixel_values"]] * 2, 1)}


def _patches(model: Any) -> Keywords:
    """For a vision tower that takes images of any size, already cut up."""
    config, side = _part(model.config, "pixel_values"), _PATCHES_A_SIDE
    width = 3 * getattr(config, "temporal_patch_size", 1) * config.patch_size**2
    patches = torch.zeros(side * side, width, dtype=model.dtype, device=model.device)
    grid = torch.tensor([[1, side, side]], device=model.device)
    return {"pixel_values": patches, "image_grid_thw": grid}


def _series(model: Any) -> Keywords:
    config = model.config
    channels = [config.num_input_channels] if hasattr(config, "num_input_channels") else []
    shape = (1, config.context_length, *channels)
    return {"past_values": torch.ones(shape, dtype=model.dtype, device=model.device)}


def _moved(model: Any, inputs: Mapping[str, Any]) -> Keywords:
    """Those of a processor's outputs that the model names, on its device and in its dtype."""
    return {
        name: value.to(model.device, model.dtype if value.is_floating_point() else value.dtype)
        for name, value in inputs.items()
        if name in parameters_of(model) and isinstance(value, torch.Tensor)
    }


def black_image(side: int = _IMAGE_SIDE) -> Any:
    from PIL import Image

    return Image.new("RGB", (side, side))


def _processed(model: Any, plain: Callable[[], Keywords], load: Callable[[str], Any]) -> Keywords:
    """What the checkpoint's processor makes of a full stop, a black image and a silence."""
    processor = load("AutoProcessor")
    given: Keywords = {"text": "."}
    if hasattr(processor, "image_processor"):
        given["images"] = black_image()
        given["text"] = f"{getattr(processor, 'image_token', '')}{given['text']}"
    if hasattr(processor, "feature_extractor"):
        given["audio"] = [0.0] * _SAMPLES_IN_A_SECOND
        given["text"] = f"{getattr(processor, 'audio_token', '')}{given['text']}"
    if len(given) == 1:
        raise ValueError(tr("the processor reads only text"))
    decoding = {name: value for name, value in plain().items() if name == "decoder_input_ids"}
    return decoding | _moved(model, processor(**given, return_tensors="pt"))


def _image(model: Any, load: Callable[[str], Any] | None) -> Keywords:
    """From the checkpoint's image processor, or from that of its kind, set up by the config."""
    if load:
        return _moved(model, load("AutoImageProcessor")(black_image(), return_tensors="pt"))
    from transformers import IMAGE_PROCESSOR_MAPPING

    kinds: Any = IMAGE_PROCESSOR_MAPPING[type(model.config)]
    # By backend; before transformers 5, the slow one and the fast one.
    kind = kinds[0] if isinstance(kinds, tuple) else kinds.get("pil") or kinds["torchvision"]
    vision = _part(model.config, "pixel_values")
    names = ("patch_size", "temporal_patch_size", "image_grid_pinpoints")
    settings = {
        name: getattr(config, name)
        for config in (model.config, vision)
        for name in names
        if hasattr(config, name) and hasattr(kind, name)
    }
    if isinstance(side := getattr(vision, "image_size", None), int):
        for name in ("size", "crop_size", "max_image_size"):
            default = getattr(kind, name, None)
            # Two bounds, as of an area, leave the size to the image.
            if isinstance(default, dict) and (len(default) == 1 or "height" in default):
                settings[name] = dict.fromkeys(default, side)
    return _moved(model, kind(**settings)(black_image(), return_tensors="pt"))


def _beside(plain: Callable[[], Keywords], image: Callable[[], Keywords]) -> Keywords:
    return plain() | image()


def _in_the_prompt(
    model: Any, plain: Callable[[], Keywords], make_medium: Callable[[], Keywords]
) -> Keywords:
    """The prompt starts with as many marks as the tower gives features."""
    inputs, medium = plain(), make_medium()
    kind = "audio" if "input_features" in medium else "image"
    mark, prompt = getattr(model.config, f"{kind}_token_id"), inputs["input_ids"]
    if not medium.keys() <= parameters_of(model):
        raise ValueError(tr("the model does not take {medium}", medium=all_of(medium)))
    count = 1  # A model that does not offer its features widens one mark itself.
    for owner in (model, model.base_model):
        if features_of := getattr(owner, f"get_{kind}_features", None):
            features = features_of(**medium)
            features = getattr(features, "pooler_output", features)
            parts = [features] if isinstance(features, torch.Tensor) else features
            count = sum(part.numel() // part.size(-1) for part in parts)
            break
    opening = [getattr(model.config, "vision_start_token_id", None)]
    marks = prompt.new_tensor([[*filter(None, opening), *[mark] * count]])
    inputs["input_ids"] = torch.cat([marks, prompt], 1)
    for name in parameters_of(model) & {"mm_token_type_ids", "token_type_ids"}:
        inputs[name] = (inputs["input_ids"] == mark).long()
    return inputs | medium | {"attention_mask": torch.ones_like(inputs["input_ids"])}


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
        others = (getattr(whole, part, None) for part in getattr(whole, "sub_configs", ()))
        sizes = [setting("image_size", "crop_size"), *(getattr(c, "image_size", 0) for c in others)]
        side = next(filter(None, sizes), _IMAGE_SIDE)
        sides = (side, side) if isinstance(side, int) else tuple(side)
        frames = [count] if (count := setting("num_frames", "frames_per_clip")) else []
        return (1, *frames, setting("num_channels", "in_chans") or 3, *sides)
    bins = setting("num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim")
    if name == "input_values":  # A waveform, or for AST a spectrogram.
        return (1, setting("max_length"), bins) if bins else (1, _SAMPLES_IN_A_SECOND)
    if setting("num_mel_bins") and (positions := setting("max_source_positions")):
        return (1, bins, 2 * positions)  # Whisper's encoder halves the frames.
    return (1, _AUDIO_FRAMES, bins or 80)
