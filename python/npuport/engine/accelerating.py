"""Swaps the decoder of a transformers model for the engine."""

from typing import Any, TypeVar

from torch import nn
from torch.distributed import ProcessGroup

from npuport.engine.architectures import Blueprint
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
    if isinstance(running := getattr(decoder.forward, "blueprint", None), Blueprint):
        running.check()
        return model
    blueprint = Blueprint(decoder)
    from npuport.engine.forward import EngineForward  # Only now is transformers sure to be there.

    load_library()
    blueprint.build()  # It checks every module and weight.
    group = group or default_group()
    if group is not None and group.size() > 1:
        split_weights(blueprint, group)
    decoder.forward = EngineForward(blueprint, reserve)
    return lay_out_weights(model.eval())
