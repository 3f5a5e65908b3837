"""What stands in for the `forward` of a transformers decoder."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache
from transformers.modeling_outputs import BaseModelOutputWithPast, MoeModelOutputWithPast

from npuport.engine import paged
from npuport.engine.architectures import COMPRESSING, Blueprint
from npuport.engine.cache import workspace_for
from npuport.engine.workspace import Workspace
from npuport.errors import UsageError
from npuport.language import tr

# Older releases of transformers know the cache by the longer name.
_FIELDS = {field.name for field in dataclasses.fields(BaseModelOutputWithPast)}
_CACHE = "cache" if "cache" in _FIELDS else "past_key_values"


class _NoBackward(torch.autograd.Function):
    """Ties the result to all that it came from, so that no gradient is silently left out."""

    @staticmethod
    def forward(ctx: Any, result: Tensor, *sources: Tensor) -> Tensor:
        return result.detach()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> None:
        raise UsageError(
            tr("the engine has no backward; take gradients from a model that is not accelerated")
        )


@dataclasses.dataclass(frozen=True)
class PreparedStep:
    """Given in place of a cache, it computes the decoder's output from the embeddings."""

    run: Callable[[Tensor], Tensor]


@dataclasses.dataclass(frozen=True)
class EngineForward:
    blueprint: Blueprint
    reserve: int

    def __call__(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        position_ids: Tensor | None = None,
        cache: Any = None,
        inputs_embeds: Tensor | None = None,
        use_cache: bool | None = None,
        past_key_values: Any = None,
        **options: Any,
    ) -> Any:
        decoder = self.blueprint.decoder
        if (input_ids is None) == (inputs_embeds is None):
            raise UsageError(tr("give either input_ids or inputs_embeds"))
        if decoder.training:
            raise UsageError(tr("the engine cannot train; call model.eval()"))
        for option in ("output_attentions", "output_hidden_states", "output_router_logits"):
            if options.get(option) or (
                options.get(option) is None and getattr(decoder.config, option, False)
            ):
                raise UsageError(
                    tr(
                        "the engine keeps no inner values, so it cannot honour {option}",
                        option=option,
                    )
                )
        if position_ids is not None and position_ids.dim() > 2:
            raise UsageError(tr("the engine cannot run positions of several axes, as images have"))

        x = decoder.embed_tokens(input_ids) if inputs_embeds is None else inputs_embeds
        cache = past_key_values if cache is None else cache
        if isinstance(cache, PreparedStep):
            hidden = cache.run(x)
        elif paged.is_paged(cache):
            hidden = paged.run(cache, self.blueprint, x.detach(), position_ids, options)
        else:
            if options.get("is_causal") is False:
                raise UsageError(tr("the engine cannot run attention that is not causal"))
            if cache is None and (decoder.config.use_cache if use_cache is None else use_cache):
                cache = DynamicCache()
            hidden = self._run(cache, x.detach(), position_ids, attention_mask, input_ids)
        if torch.is_grad_enabled():
            weights = self.blueprint.weights().values()
            hidden = _NoBackward.apply(hidden, x, *weights)  # type: ignore[no-untyped-call]
        has_routers = "router_logits" in (decoder._can_record_outputs or ())
        kind: Any = MoeModelOutputWithPast if has_routers else BaseModelOutputWithPast
        output = kind(last_hidden_state=hidden, **{_CACHE: cache})
        return output.to_tuple() if options.get("return_dict") is False else output

    def _run(
        self,
        cache: Any,
        x: Tensor,
        positions: Tensor | None,
        mask: Tensor | None,
        ids: Tensor | None,
    ) -> Tensor:
        if cache is None:
            workspace = Workspace(self.blueprint, x, x.size(1))
        else:
            workspace = workspace_for(cache, self.blueprint, x, self.reserve)
        shape = (workspace.batch, workspace.length + x.size(1))
        if mask is not None and getattr(mask, "shape", None) != shape:
            raise UsageError(
                tr("the engine needs an attention_mask of the shape {shape}, or none", shape=shape)
            )
        if mask is None and positions is not None and x.size(1) > 1:
            _reject_packing(positions)
        if mask is not None and positions is None and COMPRESSING & set(self.blueprint.layer_types):
            # Like those of the compressed entries, the positions then do not count padding.
            positions = (mask.float().cumsum(1)[:, -x.size(1) :] - 1).clamp(min=0).long()
        return workspace.run(x, positions, mask, ids)


def _reject_packing(positions: Tensor) -> None:
    """Without a mask, transformers takes a jump in the positions for the start of a sequence."""
    if (positions.diff() != 1).any():
        raise UsageError(tr("the engine cannot run packed sequences; pad them and give a mask"))
