"""torch_npu's fused attention broadcasts neither a batch, nor heads, nor the rows of a mask."""

from __future__ import annotations

import sys
from typing import Any

import torch

from .switch import _fix


def _broadcast_for_attention(q: Any, k: Any, v: Any, mask: Any, grouped: bool) -> Any:
    own = 3 if grouped else 2  # Grouped heads are no batch axis.
    if not q.shape[:-own] == k.shape[:-own] == v.shape[:-own]:
        batch = torch.broadcast_shapes(*(x.shape[:-own] for x in (q, k, v)))
        q, k, v = (x.expand(*batch, *x.shape[-own:]) for x in (q, k, v))
    if mask is not None and mask.dtype == torch.bool and q.dim() == 4:
        batch, heads = (1, 1, 1, 1, *mask.shape)[-4:-2]
        mask = mask.expand(len(q) if heads > 1 else batch, heads, q.shape[2], k.shape[2])
    return q, k, v, mask


@_fix("attention")
def _fix_attention() -> None:
    original = torch.nn.functional.scaled_dot_product_attention

    def scaled_dot_product_attention(
        query: Any, key: Any, value: Any, attn_mask: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        inputs = query, key, value, attn_mask
        if isinstance(query, torch.Tensor) and query.device.type == "npu" and not query.is_nested:
            inputs = _broadcast_for_attention(*inputs, kwargs.get("enable_gqa", False))
        return original(*inputs, *args, **kwargs)

    name = scaled_dot_product_attention.__name__
    # So that a module which holds it can still be pickled.
    scaled_dot_product_attention.__module__ = "torch.nn.functional"
    scaled_dot_product_attention.__qualname__ = name
    torch.jit._builtins._register_builtin(scaled_dot_product_attention, f"aten::{name}")
    # A module may have imported it by name already.
    for path, module in list(sys.modules.items()):
        is_torchs = path.partition(".")[0] == "torch" and path != "torch.nn.functional"
        if not is_torchs and isinstance(module, type(sys)):
            members = object.__getattribute__(module, "__dict__")  # This loads no lazy module.
            if members.get(name) is original:
                members[name] = scaled_dot_product_attention
