"""Says how the engine would run a transformers decoder, or why it cannot."""

import itertools
import json
from typing import Any

import torch
from torch import nn

from npuport.engine import w8a8
from npuport.engine.families import FAMILIES, Parameters, routers
from npuport.engine.modifications import StockDecoder
from npuport.errors import UsageError
from npuport.language import all_of, tr

_FIXED_ROTARIES = ("default", "linear", "llama3", "ntk_alpha", "yarn")
FULL, SLIDING, LINEAR, INDEXED, REUSING, COMPRESSED, HEAVILY_COMPRESSED = "FSLIRCH"
COMPRESSING = frozenset((COMPRESSED, HEAVILY_COMPRESSED))
DENSE, EXPERTS, EXPERTS_BY_TOKEN = "DET"
_SHARED_COUNTS = (
    "headNum",
    "kvHeadNum",
    "linearKeyHeadNum",
    "linearValueHeadNum",
    "outputGroupNum",
)


def _type_of_mlp(mlp: Any) -> str:
    if not hasattr(mlp, "experts"):
        return DENSE
    return EXPERTS_BY_TOKEN if getattr(mlp, "is_hash", False) else EXPERTS


class Blueprint:
    """A transformers decoder as the engine sees it. Its weights are read anew for each use."""

    def __init__(self, decoder: Any) -> None:
        """Raises UsageError if the decoder is of no family that the engine has."""
        config = getattr(decoder, "config", None)
        self.kind = getattr(config, "model_type", type(decoder).__name__)
        if config is None or self.kind not in FAMILIES:
            known = ", ".join(FAMILIES)
            raise UsageError(
                tr(
                    "the engine has no model for {kind}; it has {known}",
                    kind=self.kind,
                    known=known,
                )
            )
        import transformers

        self._family = FAMILIES[self.kind]
        stock = getattr(transformers, self._family.decoder)
        if getattr(decoder.forward, "__func__", None) is not stock.forward:
            self._reject(
                [tr("a forward other than that of transformers' {stock}", stock=stock.__name__)]
            )
        self.decoder = decoder
        self.group: torch.distributed.ProcessGroup | None = None
        self._stock = StockDecoder(stock, config)
        # The modules were made from these, and do not follow a later change of the config.
        switches = self._family.switches.items()
        self._switches = {key: bool(getattr(config, name)) for key, name in switches}
        self._activation = getattr(config, "hidden_activation", None) or config.hidden_act
        self._scoring = getattr(config, "scoring_func", None)
        self.heads: int = config.num_attention_heads
        self.is_latent = hasattr(config, "kv_lora_rank")
        self.key_heads: int = self.heads if self.is_latent else config.num_key_value_heads

    def check(self) -> None:
        """Raise UsageError unless the engine would compute what the decoder now does."""
        self._reject(list(itertools.islice(self._stock.changes(self.decoder), 1)))
        config, rotary = self.decoder.config, self.decoder.rotary_emb.rope_type
        rotaries = set(rotary.values()) if isinstance(rotary, dict) else {rotary}
        moving = " and ".join(sorted(rotaries.difference(_FIXED_ROTARIES)))
        inner_scales = {
            getattr(each, "compress_attention_scaling", None) for each in self.decoder.modules()
        }
        obstacles = {
            tr("the activation {activation}", activation=self._activation): self._activation
            not in self._family.activations,
            tr("a rotary embedding of the type {moving}", moving=moving): moving,
            tr("rotary embeddings of different scales"): len(inner_scales - {None}) > 1,
            tr("the router's scores {scoring}", scoring=self._scoring): self.kind == "deepseek_v4"
            and self._scoring != "sqrtsoftplus",
            tr("a sliding window in some layers"): self._family.windows == "none"
            and "sliding_attention" in (getattr(config, "layer_types", None) or ()),
            tr("attention that is not causal"): not getattr(config, "is_causal", True)
            or getattr(config, "use_bidirectional_attention", False),
            tr("capped attention scores"): getattr(config, "attn_logit_softcapping", None),
            tr("layers that choose different numbers of experts"): len(
                {each.top_k for each in routers(self.layers)}
            )
            > 1,
            tr("quantised or sharded weights"): any(
                type(each) is not nn.Parameter for each in self.weights().values()
            ),
            tr("W8A8 scales that were cast from float32"): w8a8.has_cast_scales(self.decoder),
            tr("weights on several devices"): len(
                {each.device for each in self.decoder.parameters()}
            )
            > 1,
        }
        self._reject([obstacle for obstacle, applies in obstacles.items() if applies])

    def _reject(self, obstacles: list[str]) -> None:
        if obstacles:
            found = all_of(obstacles)
            raise UsageError(
                tr(
                    "the engine cannot run this {kind} model: it has {found}",
                    kind=self.kind,
                    found=found,
                )
            )

    @property
    def layers(self) -> list[Any]:
        return list(self.decoder.layers)[: self.decoder.config.num_hidden_layers]

    def weights(self) -> dict[str, nn.Parameter]:
        """All but the embedding's, which is called as it is."""
        named = self.decoder.named_parameters(remove_duplicate=False)
        return {name: weight for name, weight in named if not name.startswith("embed_tokens.")}

    @property
    def mlp_types(self) -> str:
        """A letter for each layer."""
        return "".join(_type_of_mlp(layer.mlp) for layer in self.layers)

    @property
    def layer_types(self) -> str:
        """A letter for each layer."""
        return "".join(self._type_of(index, layer) for index, layer in enumerate(self.layers))

    def _type_of(self, index: int, layer: Any) -> str:
        config, windows = self.decoder.config, self._family.windows
        if hasattr(layer, "linear_attn"):
            return LINEAR
        if compressor := getattr(layer.self_attn, "compressor", None):
            return HEAVILY_COMPRESSED if compressor.indexer is None else COMPRESSED
        if hasattr(layer.self_attn, "indexer"):
            return REUSING if layer.self_attn.indexer is None else INDEXED
        if windows == "by_layer":
            return SLIDING if config.layer_types[index] == "sliding_attention" else FULL
        return SLIDING if windows == "all" and config.sliding_window else FULL

    def parameters(self) -> Parameters:
        """Of the engine's model, with the heads of all the ranks."""
        layers, types, norm = self.layers, self.layer_types, self.decoder.norm
        has_windows = not {SLIDING, *COMPRESSING}.isdisjoint(types)
        parameters = {
            "layerNum": len(layers),
            "layerTypes": types,
            "mlpTypes": self.mlp_types,
            "headNum": self.heads,
            "kvHeadNum": self.key_heads,
            "rmsNormEps": norm.eps if hasattr(norm, "eps") else norm.variance_epsilon,
            "slidingWindow": self.decoder.config.sliding_window if has_windows else 0,
            "rotaryDim": 2 * next(self.decoder.rotary_emb.buffers()).numel(),
            **self._rotary_scales(),
            **self._switches,
            **self._family.constants,
            **w8a8.parameters(self.decoder),
        }
        attention = next((each.self_attn for each in layers if hasattr(each, "self_attn")), None)
        parameters["attentionScale"] = getattr(attention, "scaling", 1)
        parameters["dk"] = getattr(attention, "head_dim", parameters["rotaryDim"])
        for read in self._family.readers:
            parameters |= read(layers)
        return parameters

    def _rotary_scales(self) -> Parameters:
        rotary = self.decoder.rotary_emb
        common = getattr(rotary, "attention_scaling", 1)
        full, sliding = self._family.rotaries
        return {
            "rotaryScale": getattr(rotary, f"{full}_attention_scaling", common),
            "slidingRotaryScale": getattr(rotary, f"{sliding}_attention_scaling", common),
        }

    def build(self) -> Any:
        """A ModelTorch that shares the decoder's weights."""
        self.check()
        parameters = self.parameters()
        if self.group is not None:
            ranks = self.group.size()
            parameters |= {"processGroup": self.group.group_name, "rankNum": ranks}
            for key in _SHARED_COUNTS:
                if key in parameters:
                    parameters[key] = max(parameters[key] // ranks, 1)
        engine = torch.classes.ModelTorch.ModelTorch(self._family.model)
        try:
            engine.set_param(json.dumps(parameters))
        except RuntimeError as error:
            self._reject([tr("sizes that do not fit ({error})", error=error)])
        self._reject_unread(set(engine.weight_names()))
        try:
            engine.set_weight(self._tensors(engine.weight_names(), engine.weight_dtypes()))
        except RuntimeError as error:
            self._reject([tr("weights that do not fit ({error})", error=error)])
        return engine

    def _reject_unread(self, read: set[str]) -> None:
        """A config can ask for a weight that the family's released models lack."""
        for name, _ in nn.ModuleList(self.layers).named_parameters(prefix="layers"):
            # W8A8's `quant_bias` holds a layer's own bias.
            if read.isdisjoint((name, name.removesuffix("bias") + "quant_bias")):
                self._reject([tr("the weight {name}, which the engine would leave out", name=name)])

    def _tensors(self, names: list[str], dtypes: list[str]) -> list[torch.Tensor]:
        found = dict(self.decoder.named_parameters(remove_duplicate=False))
        found |= self.decoder.named_buffers(remove_duplicate=False)
        own = next(self.decoder.embed_tokens.parameters(), self.decoder.norm.weight).dtype

        def converted(tensor: torch.Tensor, dtype: str) -> torch.Tensor:
            if not tensor.is_floating_point():
                return tensor
            if dtype == "float32":
                return tensor.detach().float()
            # transformers keeps some norms of a 16-bit model in float32.
            return (
                tensor.detach().to(own) if tensor.dim() == 1 and own.is_floating_point else tensor
            )

        return [converted(found[name], dtype) for name, dtype in zip(names, dtypes, strict=True)]
