"""ChatGLM-6B, whose own Python no longer runs under transformers, around the engine's layers."""

import json
import math
from typing import Any, ClassVar

import torch
import transformers
from torch import Tensor, nn
from transformers.cache_utils import DynamicCache
from transformers.modeling_outputs import CausalLMOutputWithPast

from npuport.engine.formats import lay_out_weights
from npuport.engine.graphs import prepare_device
from npuport.engine.library import load_library
from npuport.errors import UsageError
from npuport.language import all_of, tr


def is_chatglm(name: str) -> bool:
    """The later ChatGLMs have the same `model_type`, and other layers."""
    settings, _ = transformers.PreTrainedConfig.get_config_dict(name)
    return settings.get("model_type") == "chatglm" and "inner_hidden_size" in settings


def load_chatglm(name: str, device: torch.device, dtype: torch.dtype) -> Any:
    config: Any = ChatGlmConfig.from_pretrained(name)
    obstacles = {
        tr("quantised weights"): getattr(config, "quantization_bit", 0),
        tr("a tuned prefix"): getattr(config, "pre_seq_len", None),
        tr("positions of one axis"): not getattr(config, "position_encoding_2d", True),
        tr("no gmask_token_id in its config"): not hasattr(config, "gmask_token_id"),
    }
    if found := all_of(obstacle for obstacle, applies in obstacles.items() if applies):
        raise UsageError(
            tr("the engine cannot run this chatglm model: it has {found}", found=found)
        )
    load_library()
    loaded: Any = ChatGlm.from_pretrained(
        name, config=config, dtype=dtype, output_loading_info=True
    )
    model, report = loaded
    if report["missing_keys"]:
        raise UsageError(tr("the checkpoint has no {name}", name=min(report["missing_keys"])))
    return lay_out_weights(model.to(device).requires_grad_(False))


class ChatGlmConfig(transformers.PreTrainedConfig):
    model_type = "chatglm"
    attribute_map: ClassVar = {"num_hidden_layers": "num_layers"}


def _layer(config: Any) -> nn.ModuleDict:
    """Only holds the weights, under the checkpoint's names."""
    width, inner = config.hidden_size, config.inner_hidden_size
    attention = {"query_key_value": nn.Linear(width, 3 * width), "dense": nn.Linear(width, width)}
    mlp = {"dense_h_to_4h": nn.Linear(width, inner), "dense_4h_to_h": nn.Linear(inner, width)}
    return nn.ModuleDict(
        {
            "input_layernorm": nn.LayerNorm(width),
            "attention": nn.ModuleDict(attention),
            "post_attention_layernorm": nn.LayerNorm(width),
            "mlp": nn.ModuleDict(mlp),
        }
    )


class ChatGlm(transformers.PreTrainedModel, transformers.GenerationMixin):
    """A prompt ends in [gMASK] and <sop>, as its tokenizer makes it. Padding is on the left."""

    config_class = ChatGlmConfig
    _keys_to_ignore_on_load_unexpected = ["inv_freq"]  # noqa: RUF012

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.transformer: Any = nn.ModuleDict(
            {
                "word_embeddings": nn.Embedding(config.vocab_size, config.hidden_size),
                "layers": nn.ModuleList(_layer(config) for _ in range(config.num_layers)),
                "final_layernorm": nn.LayerNorm(config.hidden_size, config.layernorm_epsilon),
            }
        )
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size, bias=False)
        self._engine: Any = None
        self._tables: list[Tensor] = []
        self.post_init()  # type: ignore[no-untyped-call]

    def prepare_inputs_for_generation(self, input_ids: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = super().prepare_inputs_for_generation(input_ids, *args, **kwargs)
        positions = self._positions(input_ids, kwargs.get("attention_mask"))
        return inputs | {"position_ids": positions[..., -inputs["input_ids"].size(1) :]}

    def _positions(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        """[batch, 2, tokens]: a place in the prompt, which for the answer is its mask token's, and
        a place in the answer."""
        config = self.config
        in_answer = _counted(_counted(tokens == config.bos_token_id) > 0)
        is_gap = tokens == config.gmask_token_id
        is_gap |= (tokens == config.mask_token_id) & ~is_gap.any(1, keepdim=True)
        if not (is_gap.any(1) & (in_answer[:, -1] > 0)).all():
            raise UsageError(tr("a prompt of ChatGLM-6B needs a mask token, and <sop> after it"))
        places = (_counted(torch.ones_like(tokens) if mask is None else mask) - 1).clamp(min=0)
        gap = places.gather(1, is_gap.int().argmax(1, keepdim=True))
        return torch.stack([torch.where(in_answer > 0, gap, places), in_answer], 1)

    @torch.no_grad()
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        position_ids: Tensor | None = None,
        cache: Any = None,
        use_cache: bool | None = None,
        logits_to_keep: int = 0,
        return_dict: bool | None = None,
    ) -> Any:
        cache = DynamicCache() if cache is None else cache
        if not isinstance(cache, DynamicCache):
            raise UsageError(tr("the engine cannot use a {kind}", kind=type(cache).__name__))
        past = cache.get_seq_length()
        if position_ids is None:
            if past > 0:
                raise UsageError(tr("ChatGLM-6B needs position_ids to continue a cache"))
            position_ids = self._positions(input_ids, attention_mask)
        x = self.transformer.word_embeddings(input_ids).transpose(0, 1)
        self._prepare(x, past)
        inputs = [x, position_ids, *self._tables, _hidden(position_ids, attention_mask, past)]
        hidden, keys, values = self._run(inputs, cache, past)
        for index, (own_keys, own_values) in enumerate(zip(keys, values, strict=True)):
            if past == 0:
                cache.update(own_keys, own_values, index)
            layer: Any = cache.layers[index]
            layer.keys, layer.values = own_keys, own_values
        hidden = self.transformer.final_layernorm(hidden[-logits_to_keep:].transpose(0, 1))
        return CausalLMOutputWithPast(
            logits=self.lm_head(hidden), cache=cache if use_cache is not False else None
        )

    def _prepare(self, x: Tensor, past: int) -> None:
        """Each new sequence takes the weights as they then are."""
        config = self.config
        width = config.hidden_size // config.num_attention_heads
        if past == 0 or self._engine is None:
            prepare_device(x.device)
            self._engine = torch.classes.ModelTorch.ModelTorch("ChatGlm6BDecoderWithFusionModel")
            parameters = {
                "layerNum": config.num_layers,
                "headNum": config.num_attention_heads,
                "dk": width,
                "layerNormEps": config.layernorm_epsilon,
                "residualAddScale": math.sqrt(2 * config.num_layers),
            }
            self._engine.set_param(json.dumps(parameters))
            self._engine.set_weight(list(self.transformer.layers.parameters()))
            self._tables = []
        if not self._tables or len(self._tables[0]) <= past + len(x):
            frequencies = 10000 ** -torch.arange(0, 1, 4 / width)
            angles = torch.outer(torch.arange(2.0 * (past + len(x))), frequencies).repeat(1, 2)
            self._tables = [table[:, None].to(x) for table in (angles.cos(), angles.sin())]

    def _run(
        self, inputs: list[Tensor], cache: Any, past: int
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The engine's keys are [tokens, batch, heads, width]. The cache's have tokens third."""
        x, layers = inputs[0], self.config.num_layers
        if past == 0:
            stored = [x[:0].unflatten(2, (self.config.num_attention_heads, -1))] * 2 * layers
        else:
            stored = [each.keys for each in cache.layers] + [each.values for each in cache.layers]
            stored = [each.permute(2, 0, 1, 3) for each in stored]
        unread_ids = [inputs[1]] * layers
        hidden, *grown = self._engine.execute([*inputs, *stored, *unread_ids], "")
        grown = [each.permute(1, 2, 0, 3) for each in grown]
        return hidden, grown[:layers], grown[layers:]


def _counted(flags: Tensor) -> Tensor:
    """As floats, because an NPU adds up 64-bit integers on its slow control CPU."""
    return flags.float().cumsum(1).long()


def _hidden(positions: Tensor, mask: Tensor | None, past: int) -> Tensor:
    """[batch, 1, tokens, keys]. A token sees the prompt, and the answer up to itself."""
    keys = torch.arange(past + positions.size(2), device=positions.device)
    own = keys[past:, None]
    in_answer = nn.functional.pad(positions[:, 1], (past, 0)) > 0
    hidden = (keys > own) & in_answer[:, None]
    if mask is not None:
        hidden = hidden | ((mask == 0)[:, None] & (keys != own))
    return hidden[:, None]
