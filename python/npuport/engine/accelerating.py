"""Swaps the decoder of a transformers model for the engine."""

from typing import Any, TypeVar

from torch import nn
from torch.distributed import ProcessGroup

from npuport.engine.architectures import Blueprint, check_decoder
from npuport.engine.formats import lay_out_weights
from npuport.engine.library import load_library
from npuport.engine.parallel import default_group, split_weights

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def accelerate(
    model: ModuleT, *, reserve: int = 1024, group: ProcessGroup | None = None
) -> ModuleT:
    """Make a transformers model run its decoder in the engine, and return it, in eval mode.

    A cache gets room for `reserve` tokens beyond its prompt, and doubles if that runs out. With a
    `group`, or after `setup_model_parallel()`, each rank keeps only its share of the weights.
    A model that the engine cannot run raises UsageError, and is left as it was.
    """
    decoder: Any = getattr(model, "base_model", model)
    check_decoder(decoder)
    from npuport.engine.forward import EngineForward  # Only now is transformers sure to be there.

    if isinstance(decoder.forward, EngineForward):
        return model
    load_library()
    group = group or default_group()
    if group is not None and group.size() == 1:
        group = None
    Blueprint(decoder, None).build()  # It checks every weight.
    if group is not None:
        split_weights(decoder.layers, decoder.config.num_key_value_heads, group)
    decoder.forward = EngineForward(Blueprint(decoder, group), reserve)
    return lay_out_weights(model.eval())
