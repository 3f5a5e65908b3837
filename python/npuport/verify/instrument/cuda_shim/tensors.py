"""The TorchFunctionMode that makes CPU tensors report a CUDA device."""

from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

from ..frames import caller
from ..patching import Arguments, Function, Keywords, argument, with_argument
from ..shim_state import capturing, device_index, holder, mark, tensors_among
from . import autocast, graphs
from .caller_filter import caller_sees_gpu

_CPU = torch.device("cpu")
_INQUIRIES = {"size", "dim", "numel", "stride", "is_floating_point", "is_contiguous", "__len__"}
_IN_PLACE = {"__setitem__", "__iand__", "__ior__", "__ixor__", "__imod__", "__ipow__"}
_directly = torch._C.DisableTorchFunction


class FakeCudaMode(TorchFunctionMode):
    """Sends what is meant for a GPU to the CPU, and marks the results."""

    def __init__(self) -> None:
        super().__init__()
        self.current_device = 0
        self._special: dict[str, Function] = {
            "__get__": self._attribute,
            "device": self._device,
            "_parse_to": self._parse_to,
            "to": self._to,
            "cuda": self._cuda,
            "cpu": lambda func, tensor, **options: self._move(
                tensor, None, func(tensor, **options)
            ),
            "type": self._type,
            "type_as": lambda func, tensor, other: self._to(torch.Tensor.to, tensor, other),
            "get_device": self._get_device,
            "pin_memory": lambda func, tensor, *args, **kwargs: tensor.clone(),
            "record_stream": lambda func, tensor, stream: None,
        }

    def __torch_function__(
        self, func: Function, types: Any, args: Arguments = (), kwargs: Keywords | None = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name in _INQUIRIES:
            return func(*args, **kwargs)
        if special := self._special.get(name):
            return special(func, *args, **kwargs)
        return self._compute(name, func, args, kwargs)

    def index_of(self, device: object) -> int | None:
        """The GPU that a device argument names, or None if it names something else."""
        if isinstance(device, int) and not isinstance(device, bool):
            return device
        if isinstance(device, str) and device.startswith("cuda"):
            with _directly():
                device = torch.device(device)
        if isinstance(device, torch.device) and device.type == "cuda":
            return self.current_device if device.index is None else device.index
        return None

    def _compute(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> Any:
        inputs = list(tensors_among((*args, *kwargs.values())))
        device = kwargs.get("device")
        if device is None and func in torch.utils._device._device_constructors():
            device = torch.utils._device.CURRENT_DEVICE
        if kwargs.get("pin_memory"):
            kwargs = {**kwargs, "pin_memory": False}
        if device is None:
            index = next((i for i in map(device_index, inputs) if i is not None), None)
        elif (index := self.index_of(device)) is not None:
            kwargs = {**kwargs, "device": _CPU}
        if index is None:
            return func(*args, **kwargs)
        if name in {"as_tensor", "asarray"}:
            made = func(*args, **kwargs)
            return self._move(made, index, made)

        if capturing():
            cast = torch.is_autocast_enabled("cuda"), torch.get_autocast_dtype("cuda")

            def call() -> Any:
                with torch.autocast("cuda", enabled=cast[0], dtype=cast[1], cache_enabled=False):
                    return autocast.call(name, func, args, kwargs)

            with _directly():
                result = graphs.run(call, inputs, _may_write(name, func, kwargs))
        else:
            result = autocast.call(name, func, args, kwargs)
        with _directly():
            shared = {id(storage): storage for storage in map(holder, inputs)}
            for output in tensors_among([result]):
                if id(holder(output)) not in shared:
                    mark(output, index)
        return result

    def _move(self, tensor: torch.Tensor, index: int | None, converted: torch.Tensor) -> Any:
        """`converted`, which was made from `tensor`, on the GPU `index` or on the host."""
        with _directly():
            aliased = holder(converted) is holder(tensor)
        if aliased and device_index(tensor) == index:
            return converted
        moved = converted.clone() if aliased else converted
        if index is not None:
            mark(moved, index)
            if capturing():
                with _directly():
                    graphs.run(lambda: moved.copy_(tensor), [moved], may_write=True)
        return moved

    def _to(self, func: Function, tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        target = argument(args, kwargs, 0, "device", kwargs.get("other"))
        if isinstance(target, torch.Tensor):
            index = device_index(target)
        elif target is None or isinstance(target, torch.dtype):
            index = device_index(tensor)
        elif (index := self.index_of(target)) is not None:
            args, kwargs = with_argument(args, kwargs, 0, "device", _CPU)
        elif target == _CPU and not _may_leave_the_gpu():
            index = device_index(tensor)
        return self._move(tensor, index, func(tensor, *args, **kwargs))

    def _cuda(
        self, func: Function, tensor: torch.Tensor, device: object = None, *args: Any, **kwargs: Any
    ) -> Any:
        layout = kwargs.get("memory_format", torch.preserve_format)
        index = self.index_of("cuda" if device is None else device)
        return self._move(tensor, index, tensor.to(_CPU, memory_format=layout))

    def _type(
        self, func: Function, tensor: torch.Tensor, dtype: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        index = device_index(tensor)
        if dtype is None:
            name = func(tensor)
            return (
                name.replace("torch", "torch.cuda")
                if index is not None and caller_sees_gpu()
                else name
            )
        if not isinstance(dtype, torch.dtype):
            name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
            index = self.current_device if ".cuda." in name else None
            dtype = name.replace(".cuda.", ".")
        return self._move(tensor, index, func(tensor, dtype))

    def _attribute(self, func: Any, tensor: torch.Tensor) -> Any:
        name = getattr(func.__self__, "__name__", "")
        if name in {"device", "is_cuda", "is_cpu"}:
            index = device_index(tensor)
            if index is not None and caller_sees_gpu():
                with _directly():
                    return torch.device("cuda", index) if name == "device" else name == "is_cuda"
        value = func(tensor)
        # Gradients are made where the mode cannot see.
        if name == "grad" and value is not None and (index := device_index(tensor)) is not None:
            mark(value, index)
        return value

    def _get_device(self, func: Function, tensor: torch.Tensor) -> Any:
        index = device_index(tensor)
        return index if index is not None and caller_sees_gpu() else func(tensor)

    def _device(self, func: Function, *args: Any, **kwargs: Any) -> Any:
        numbered = len(args) == 1 and isinstance(args[0], int)
        return func("cuda", args[0]) if numbered else func(*args, **kwargs)

    def _parse_to(self, func: Function, *args: Any, **kwargs: Any) -> Any:
        target = argument(args, kwargs, 0, "device")
        index = device_index(target) if isinstance(target, torch.Tensor) else self.index_of(target)
        if index is None:
            return func(*args, **kwargs)
        if not isinstance(target, torch.Tensor):
            args, kwargs = with_argument(args, kwargs, 0, "device", _CPU)
        return torch.device("cuda", index), *func(*args, **kwargs)[1:]


def _may_leave_the_gpu() -> bool:
    """When torch says `x.to(y.device)` it was told "cpu", and means no move. Module.to does."""
    return caller_sees_gpu() or caller().f_globals.get("__name__") == "torch.nn.modules.module"


def _may_write(name: str, func: Function, kwargs: Keywords) -> bool:
    in_place = name in _IN_PLACE or (name.endswith("_") and not name.endswith("__"))
    return in_place or "out" in kwargs or kwargs.get("inplace") or hasattr(func, "is_kernel")
