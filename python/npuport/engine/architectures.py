"""Says how the engine would run a transformers decoder, or why it cannot."""

import dataclasses
import itertools
import json
from typing import Any

import torch
from torch import nn

from npuport.engine.modifications import StockDecoder
from npuport.errors import UsageError


@dataclasses.dataclass(frozen=True)
class Family:
    decoder: str
    """Its class in transformers."""
    model: str
    """The engine's model."""
    switches: dict[str, str] = dataclasses.field(default_factory=dict)
    """The model's parameters that are switches of the config, and their names there."""
    constants: dict[str, bool] = dataclasses.field(default_factory=dict)
    has_window: bool = False
    """Whether the config's `sliding_window` holds for every layer."""


_BIAS = {"attentionBias": "attention_bias"}
FAMILIES = {
    "llama": Family("LlamaModel", "LlamaModel", _BIAS | {"mlpBias": "mlp_bias"}),
    "mistral": Family("MistralModel", "LlamaModel", has_window=True),
    "qwen2": Family("Qwen2Model", "Qwen2Model"),
    "qwen3": Family("Qwen3Model", "Qwen3Model", _BIAS),
    "phi3": Family("Phi3Model", "Phi3Model", has_window=True),
    "glm": Family("GlmModel", "Glm4Model", _BIAS, {"outputNorms": False}),
    "glm4": Family("Glm4Model", "Glm4Model", _BIAS),
    "ernie4_5": Family("Ernie4_5Model", "Ernie4_5Model", {"bias": "use_bias"}),
}
_FIXED_ROTARIES = ("default", "linear", "llama3", "yarn")


class Blueprint:
    """A transformers decoder as the engine sees it. Its weights are read anew for each use."""

    def __init__(self, decoder: Any) -> None:
        """Raises UsageError if the decoder is of no family that the engine has."""
        config = getattr(decoder, "config", None)
        self._kind = getattr(config, "model_type", type(decoder).__name__)
        if config is None or self._kind not in FAMILIES:
            known = ", ".join(FAMILIES)
            raise UsageError(f"the engine has no model for {self._kind}; it has {known}")
        import transformers

        self._family = FAMILIES[self._kind]
        stock = getattr(transformers, self._family.decoder)
        if getattr(decoder.forward, "__func__", None) is not stock.forward:
            self._reject([f"a forward other than that of transformers' {stock.__name__}"])
        self.decoder = decoder
        self.group: torch.distributed.ProcessGroup | None = None
        self._stock = StockDecoder(stock, config)
        # The modules were made from these, and do not follow a later change of the config.
        switches = self._family.switches.items()
        self._switches = {key: bool(getattr(config, name)) for key, name in switches}
        self._activation = config.hidden_act

    def check(self) -> None:
        """Raise UsageError unless the engine would compute what the decoder now does."""
        self._reject(list(itertools.islice(self._stock.changes(self.decoder), 1)))
        config, rotary = self.decoder.config, self.decoder.rotary_emb.rope_type
        weights = [*self.decoder.layers.parameters(), *self.decoder.norm.parameters()]
        places = {(weight.device, weight.dtype) for weight in self.decoder.parameters()}
        layer_types = getattr(config, "layer_types", None) or ()
        obstacles = {
            f"the activation {self._activation}": self._activation not in ("silu", "swish"),
            f"a rotary embedding of the type {rotary}": rotary not in _FIXED_ROTARIES,
            "a sliding window in some layers": "sliding_attention" in layer_types
            and not self._family.has_window,
            "attention that is not causal": not getattr(config, "is_causal", True),
            "quantised or sharded weights": any(type(each) is not nn.Parameter for each in weights),
            "weights on several devices or of several dtypes": len(places) > 1,
        }
        self._reject([obstacle for obstacle, applies in obstacles.items() if applies])

    def _reject(self, obstacles: list[str]) -> None:
        if obstacles:
            found = " and ".join(obstacles)
            raise UsageError(f"the engine cannot run this {self._kind} model: it has {found}")

    @property
    def layers(self) -> int:
        return int(self.decoder.config.num_hidden_layers)

    @property
    def head_width(self) -> int:
        return int(self.decoder.layers[0].self_attn.head_dim)

    @property
    def heads(self) -> int:
        """This rank's."""
        return int(self.decoder.layers[0].self_attn.o_proj.weight.size(1)) // self.head_width

    @property
    def key_heads(self) -> int:
        """This rank's."""
        return self.heads // int(self.decoder.layers[0].self_attn.num_key_value_groups)

    def build(self) -> Any:
        """A ModelTorch that shares the decoder's weights."""
        self.check()
        family, rotary = self._family, self.decoder.rotary_emb
        parameters = {
            "layerNum": self.layers,
            "headNum": self.heads,
            "kvHeadNum": self.key_heads,
            "dk": self.head_width,
            "rmsNormEps": self.decoder.norm.variance_epsilon,
            "rotaryDim": 2 * rotary.inv_freq.numel(),
            "rotaryScale": rotary.attention_scaling,
            "slidingWindow": (self.decoder.config.sliding_window or 0) if family.has_window else 0,
            "processGroup": self.group.group_name if self.group else "",
            **self._switches,
            **family.constants,
        }
        engine = torch.classes.ModelTorch.ModelTorch(family.model)
        engine.set_param(json.dumps(parameters))
        weights = dict(self.decoder.named_parameters(remove_duplicate=False))
        weights["rotary_emb.inv_freq"] = rotary.inv_freq.float()
        try:
            engine.set_weight([weights[name] for name in engine.weight_names()])
        except RuntimeError as error:
            self._reject([f"weights that do not fit ({error})"])
        return engine
