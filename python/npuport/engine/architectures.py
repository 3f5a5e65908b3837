"""Says how the engine would run a transformers decoder, or why it cannot."""

import json
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from npuport.errors import UsageError

# For each `model_type`: the engine's model, and the config's switches that it takes.
_MODELS = {
    "llama": ("LlamaModel", {"attentionBias": "attention_bias", "mlpBias": "mlp_bias"}),
    "qwen2": ("Qwen2Model", {}),
    "qwen3": ("Qwen3Model", {"attentionBias": "attention_bias"}),
}
_FIXED_ROTARIES = ("default", "linear", "llama3", "yarn")


def check_decoder(decoder: Any) -> None:
    """Raise UsageError unless the engine would compute what this decoder does."""
    config = getattr(decoder, "config", None)
    kind = getattr(config, "model_type", type(decoder).__name__)
    if config is None or kind not in _MODELS:
        raise UsageError(f"the engine has no model for {kind}; it has {', '.join(_MODELS)}")
    rotary = decoder.rotary_emb
    strange = [
        name
        for name, module in decoder.layers.named_modules()
        if name.endswith("_proj") and type(module) is not nn.Linear
    ]
    places = {(weight.device, weight.dtype) for weight in decoder.parameters()}
    obstacles = {
        f"the activation {config.hidden_act}": config.hidden_act not in ("silu", "swish"),
        f"a rotary embedding of the type {rotary.rope_type}": rotary.rope_type
        not in _FIXED_ROTARIES,
        "a sliding window": "sliding_attention" in (getattr(config, "layer_types", None) or ()),
        "attention that is not causal": not getattr(config, "is_causal", True),
        f"quantised or adapted layers, such as {strange[:1]}": bool(strange),
        "weights on several devices or of several dtypes": len(places) > 1,
    }
    if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
        raise UsageError(f"the engine cannot run this {kind} model: it has {' and '.join(found)}")


@dataclass(frozen=True)
class Blueprint:
    """A transformers decoder as the engine sees it. Its weights are read anew for each use."""

    decoder: Any
    group: torch.distributed.ProcessGroup | None

    @property
    def layers(self) -> int:
        return int(self.decoder.config.num_hidden_layers)

    @property
    def head_width(self) -> int:
        return int(self.decoder.layers[0].self_attn.head_dim)

    def heads(self, projection: str) -> int:
        """This rank's heads in "q_proj" or "k_proj"."""
        rows: int = getattr(self.decoder.layers[0].self_attn, projection).weight.size(0)
        return rows // self.head_width

    def build(self) -> Any:
        """A ModelTorch that shares the decoder's weights."""
        config, rotary = self.decoder.config, self.decoder.rotary_emb
        name, switches = _MODELS[config.model_type]
        parameters = {
            "layerNum": self.layers,
            "headNum": self.heads("q_proj"),
            "kvHeadNum": self.heads("k_proj"),
            "dk": self.head_width,
            "rmsNormEps": config.rms_norm_eps,
            "rotaryScale": rotary.attention_scaling,
            "processGroup": self.group.group_name if self.group else "",
            **{key: bool(getattr(config, switch)) for key, switch in switches.items()},
        }
        engine = torch.classes.ModelTorch.ModelTorch(name)
        engine.set_param(json.dumps(parameters))
        weights = dict(self.decoder.named_parameters(remove_duplicate=False))
        weights["rotary_emb.inv_freq"] = rotary.inv_freq.float()
        engine.set_weight([weights[name] for name in engine.weight_names()])
        return engine
