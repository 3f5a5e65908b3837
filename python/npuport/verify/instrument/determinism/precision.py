"""Deliberate changes to a run's arithmetic: upcasting to float32, and perturbed rounding."""

from typing import Any

import torch

from ..patching import Arguments, Function, Keywords, patch
from ..record.tolerance import EPSILON
from ..record.values import can_read_back, modes_disabled, overwrite, plain, to_host

_REINTERPRETING = {"view", "frombuffer"}

INEXACT = {
    *("linear", "matmul", "__matmul__", "__rmatmul__", "mm", "bmm", "addmm", "baddbmm", "einsum"),
    *("mv", "dot", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d"),
    *("conv_transpose3d", "scaled_dot_product_attention", "lstm", "gru", "lstm_cell", "gru_cell"),
    *("layer_norm", "rms_norm", "group_norm", "batch_norm", "instance_norm", "normalize"),
    *("softmax", "log_softmax", "logsumexp", "cross_entropy", "mse_loss", "interpolate"),
    *("sum", "mean", "var", "std", "norm", "cumsum", "linalg_vector_norm", "grid_sample"),
    *("exp", "log", "tanh", "sigmoid", "gelu", "silu", "softplus", "sin", "cos", "rsqrt"),
}
"""Operators whose rounding differs from one implementation to the next."""

SUMS = {"sum", "mean", "cumsum"}
"""Their error follows the size of their terms, which may cancel in the result."""

ROUNDED_IN_STEPS = {
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "kl_div",
    "soft_margin_loss",
}
"""torch rounds their terms to 16 bits before these cancel, where one kernel would round last."""


def _upcast(item: object) -> object:
    return torch.float32 if item is torch.float16 or item is torch.bfloat16 else item


def upcast_defaults() -> None:
    """Make autocast cast to float32, and keep 16 bits from becoming the default dtype."""
    for name in ("set_autocast_dtype", "set_default_dtype"):

        @patch(torch, name)
        def upcast(original: Function, *args: object) -> None:
            original(*map(_upcast, args))


def upcast_call(
    name: str, func: Function, args: Arguments, kwargs: Keywords
) -> tuple[Function, Arguments, Keywords]:
    """The same call, asking for float32 wherever it asked for 16 bits."""
    if name in {"half", "bfloat16"}:
        return torch.Tensor.float, args, kwargs
    if name in _REINTERPRETING:
        return func, args, kwargs
    return func, tuple(map(_upcast, args)), {key: _upcast(item) for key, item in kwargs.items()}


def rounded_once(func: Function, args: Arguments, kwargs: Keywords) -> Any:
    """The call's result, as a kernel gives it that computes in float32."""

    def widened(item: Any) -> object:
        is_narrow = isinstance(item, torch.Tensor) and _upcast(item.dtype) is not item.dtype
        return item.float() if is_narrow else item

    dtype = func(*args, **kwargs).dtype
    named = {key: widened(item) for key, item in kwargs.items()}
    return func(*map(widened, args), **named).to(dtype)


class Perturber:
    """Changes results by as much as another device's rounding might."""

    def __init__(self) -> None:
        self._generator = torch.Generator().manual_seed(0)

    def __call__(self, result: Any) -> None:
        for item in result if isinstance(result, tuple) else (result,):
            if (tensor := plain(item)) is not None and can_read_back():
                with modes_disabled():
                    self._perturb(tensor)

    def _perturb(self, tensor: torch.Tensor) -> None:
        dtype = str(tensor.dtype).removeprefix("torch.")
        if dtype not in {*EPSILON, "float64"}:
            return
        # Sums in 16 bits are carried in 32 and round once. Wider ones round at every term.
        narrow = tensor.element_size() == 2
        size = EPSILON[dtype] if narrow else 32 * EPSILON["float32"]
        exact = to_host(tensor).double()
        noise = torch.rand(exact.shape, generator=self._generator, dtype=torch.float32) * 2 - 1
        perturbed = exact + exact * size * noise
        # A whole number is most likely a count, which every device gets right.
        overwrite(tensor, perturbed if narrow else perturbed.where(exact != exact.round(), exact))
