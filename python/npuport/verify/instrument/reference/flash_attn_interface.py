"""flash-attn 3, by way of the reference implementation of version 2."""

from typing import Any

from torch import Tensor

from . import flash_attn

SUBMODULES: set[str] = set()


def _options(softmax_scale: float | None = None, causal: bool = False, **others: Any) -> Any:
    for tuning in ("num_splits", "pack_gqa", "sm_margin", "scheduler_metadata", "deterministic"):
        others.pop(tuning, None)
    given = {name: value for name, value in others.items() if value is not None}
    return {"softmax_scale": softmax_scale, "causal": causal, **given}


def flash_attn_func(q: Tensor, k: Tensor, v: Tensor, *args: Any, **kwargs: Any) -> Any:
    return flash_attn.flash_attn_func(q, k, v, **_options(*args, **kwargs))


def flash_attn_qkvpacked_func(qkv: Tensor, *args: Any, **kwargs: Any) -> Any:
    return flash_attn.flash_attn_qkvpacked_func(qkv, **_options(*args, **kwargs))


def flash_attn_varlen_func(*args: Any, **kwargs: Any) -> Any:
    # The tensors and their lengths come first, as in version 2.
    by_position = zip(("seqused_q", "seqused_k", "softmax_scale", "causal"), args[7:], strict=False)
    return flash_attn.flash_attn_varlen_func(*args[:7], **_options(**dict(by_position), **kwargs))


def flash_attn_with_kvcache(*args: Any, page_table: Tensor | None = None, **kwargs: Any) -> Any:
    return flash_attn.flash_attn_with_kvcache(*args, block_table=page_table, **_options(**kwargs))
