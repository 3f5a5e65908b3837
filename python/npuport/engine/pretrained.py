"""The way from a checkpoint's name to a model that runs in the engine."""

import os
from typing import Any

import torch
from torch.distributed import ProcessGroup

from npuport.engine.parallel import group_to_share, has_npu
from npuport.errors import UsageError
from npuport.language import tr


def load_model(
    name: str | os.PathLike[str],
    *,
    device: str | torch.device | None = None,
    dtype: torch.dtype = torch.float32,
    reserve: int = 1024,
    group: ProcessGroup | None = None,
) -> Any:
    """A causal language model from a folder or the hub, accelerated and on its device.

    The device is by default the NPU, if there is one. `reserve` and `group` are `accelerate`'s, but
    a rank reads only its share. None of the checkpoint's own Python is run. A checkpoint that the
    engine cannot run raises UsageError.
    """
    # Only now is transformers sure to be needed.
    from npuport.engine import chatglm, loading

    name = os.fspath(name)
    target = torch.device(device or ("npu" if has_npu() else "cpu"))
    try:
        if chatglm.is_chatglm(name):
            return chatglm.load_chatglm(name, target, dtype)
        return loading.load_decoder(name, target, dtype, reserve, group_to_share(group))
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(tr("cannot load {name}: {cause}", name=name, cause=cause)) from error


def load_tokenizer(name: str | os.PathLike[str], *, trust_remote_code: bool = False) -> Any:
    """transformers' tokenizer, or ours for ChatGLM-6B, whose own fails under transformers 5."""
    from transformers import AutoTokenizer

    from npuport.engine import chatglm, chatglm_tokenizer

    if chatglm.is_chatglm(os.fspath(name)):
        return chatglm_tokenizer.ChatGlmTokenizer.from_pretrained(name)
    return AutoTokenizer.from_pretrained(name, trust_remote_code=trust_remote_code)
