"""Legacy tensor types such as `torch.cuda.FloatTensor`, and CUDA generators, on the CPU."""

from typing import Any

import torch

from ..patching import Function, patch

_TYPES = ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Short", "Char", "Byte", "Bool")


class _TensorType(type):
    dtype: torch.dtype
    is_cuda = True

    def __call__(cls, *args: Any, device: object = None) -> Any:
        if len(args) == 1 and isinstance(args[0], torch.Tensor):
            return args[0].to("cuda", cls.dtype)
        return getattr(torch, cls.__name__)(*args).cuda(device)

    def __instancecheck__(cls, item: object) -> bool:
        return isinstance(item, torch.Tensor) and item.is_cuda and item.dtype == cls.dtype


class _GeneratorType(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, item: object) -> bool:
        return isinstance(item, torch._C.Generator)


class _Generator(torch._C.Generator, metaclass=_GeneratorType):
    """A CPU generator that says it is on the device it was made for."""

    _device: torch.device

    def __new__(cls, device: Any = "cpu") -> Any:
        device = torch.device(device)
        if device.type != "cuda":
            return torch._C.Generator(device)
        generator = super().__new__(cls)
        generator._device = device
        return generator

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return self._device


def install() -> None:
    for kind in _TYPES:
        name = f"{kind}Tensor"
        members = {"__module__": "torch.cuda", "dtype": getattr(torch, name).dtype}
        setattr(torch.cuda, name, _TensorType(name, (), members))
    vars(torch)["Generator"] = _Generator

    @patch(torch, "set_default_tensor_type")
    def set_default_tensor_type(original: Function, t: Any) -> None:
        name = t if isinstance(t, str) else f"{t.__module__}.{t.__name__}"
        torch.set_default_dtype(getattr(torch, name.rpartition(".")[2]).dtype)
        torch.set_default_device("cuda" if ".cuda." in name else None)
