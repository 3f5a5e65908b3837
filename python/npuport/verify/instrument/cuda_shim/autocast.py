"""CUDA autocast mapped to CPU autocast."""

from typing import Any

import torch

from ..patching import Arguments, Function, Keywords

# CUDA's autocast runs these in float32, and the CPU's does not (ATen/autocast_mode.h).
_IN_FLOAT32 = {
    *("acos", "asin", "cosh", "sinh", "tan", "erfinv", "exp", "expm1", "reciprocal", "rsqrt"),
    *("log", "log10", "log2", "log1p", "pow", "__pow__", "__rpow__", "__rdiv__", "softplus"),
    *("layer_norm", "group_norm", "norm", "normalize", "renorm", "logsumexp", "dist"),
    *("softmax", "log_softmax", "softmin", "sum", "prod", "cumsum", "cumprod"),
    *("cosine_similarity", "cross_entropy", "linalg_vector_norm"),
}


def _as_float32(item: object) -> object:
    narrow = (
        isinstance(item, torch.Tensor) and item.is_floating_point() and item.element_size() == 2
    )
    return item.float() if narrow and isinstance(item, torch.Tensor) else item


def call(name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
    """Make a call on GPU tensors as the program's CUDA autocast state would have it."""
    if not torch.is_autocast_enabled("cuda"):
        return func(*args, **kwargs)
    if name in _IN_FLOAT32 and "out" not in kwargs:
        args = tuple(map(_as_float32, args))
    enabled, dtype = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")
    torch._C.set_autocast_enabled("cpu", True)
    torch._C.set_autocast_dtype("cpu", torch.get_autocast_dtype("cuda"))
    try:
        return func(*args, **kwargs)
    finally:
        torch._C.set_autocast_enabled("cpu", enabled)
        torch._C.set_autocast_dtype("cpu", dtype)
