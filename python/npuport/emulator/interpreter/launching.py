"""`kernel[grid](...)`, a kernel's call of another, and autotuning."""

import math
import operator
import threading
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.autotuner import Autotuner
from triton.tools.tensor_descriptor import TensorDescriptor

from . import memory, running, variants
from .patching import Function, Handle, plain, replace, semantic
from .running import Device, Launch
from .syntax import as_python

_thread = threading.local()


class _Arguments:
    """Turns a launch's arguments into the interpreter's values, and lists their tensors."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.tensors: list[Any] = []

    def convert(self, name: str, value: Any, declared: str = "") -> Any:
        if isinstance(value, tuple):
            return triton._utils._tuple_create(value, [self.convert(name, each) for each in value])
        if isinstance(value, TensorDescriptor):
            shape, strides = (list(self.convert(name, (*n,))) for n in (value.shape, value.strides))
            return semantic.make_tensor_descriptor(
                self.convert(name, value.base),
                shape,
                [*strides[:-1], tl.constexpr(1)],
                [tl.constexpr(side) for side in value.block_shape],
                value.padding,
            )
        if hasattr(value, "data_ptr"):
            return self._pointer(name, value)
        if not isinstance(value, int | float):
            return value
        kind = (
            declared if declared and "*" not in declared else triton.runtime.jit.mangle_type(value)
        )
        dtype = tl.str_to_ty(kind, None)
        return tl.tensor(Handle(np.array([value], interpreter._get_np_dtype(dtype)), dtype), dtype)

    def _pointer(self, name: str, value: Any) -> Any:
        tensor = value.base if isinstance(value, triton.TensorWrapper) else value
        origin = None
        if hasattr(tensor, "untyped_storage"):  # Anything with an address and a dtype will do.
            self._device.check_tensor(name, tensor)
            self.tensors.append(tensor)
            storage = tensor.untyped_storage()
            start = storage.data_ptr()
            origin = memory.Origin(name, range(start, start + storage.nbytes()))
        dtype = tl.str_to_ty(triton.runtime.jit.mangle_type(value), None)
        return memory.pointer(value.data_ptr(), dtype, origin)


def _prepare(
    device: Device, kernel: Any, grid: Any, given: dict[str, Any], options: dict[str, Any]
) -> tuple[Launch, list[Any]]:
    sides = [max(operator.index(n), 0) for n in (grid(given) if callable(grid) else grid)]
    if not 1 <= len(sides) <= 3:
        raise ValueError(f"a grid has one to three sides, not {len(sides)}")
    x, y, z = (*sides, 1, 1)[:3]

    converter, arguments, constants = _Arguments(device), {}, {}
    for parameter, value in zip(kernel.params, given.values(), strict=True):
        name = parameter.name
        if variants.is_constant(parameter, value):
            arguments[name] = constants[name] = plain(value)
        else:
            arguments[name] = converter.convert(name, value, parameter.annotation_type)
    return Launch(device, kernel, (x, y, z), arguments, constants, options), converter.tensors


def _call(kernel: Any, *args: Any, **kwargs: Any) -> Any:
    running.launch()
    return as_python(kernel)(*args, **kwargs)


def _choose_configurations() -> None:
    """Nothing can be timed, so an autotuner takes its first configuration that fits the device."""

    @replace(Autotuner, "prune_configs")
    def prune(original: Function, self: Any, kwargs: dict[str, Any]) -> Any:
        self.has_chosen, self.cache_results = False, False
        return original(self, kwargs)

    def bench(self: Any, *args: Any, config: Any, **kwargs: Any) -> list[float]:
        if self.has_chosen:
            return [math.inf] * 3
        kwargs.update(config.all_kwargs())
        if config.pre_hook:
            config.pre_hook({**self.nargs, **kwargs})
        _thread.is_trial = True
        try:
            self.has_chosen = self.fn.run(*args, **kwargs)
        finally:
            _thread.is_trial = False
        return [0.0 if self.has_chosen else math.inf] * 3

    Autotuner._bench = bench


def install(device: Device) -> None:
    def start(kernel: Any, grid: Any, arguments: dict[str, Any], options: dict[str, Any]) -> None:
        device.start(*_prepare(device, kernel, grid, arguments, options))

    def run(kernel: Any, /, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        arguments, options = variants.bind(kernel, args, kwargs)
        if not warmup:
            for hook in kernel.pre_run_hooks:
                hook(*args, **kwargs)
            if getattr(_thread, "is_trial", False):
                return device.fits(_prepare(device, kernel, grid, arguments, options)[0])
            start(kernel, grid, arguments, options)
        return variants.variant_for(kernel, arguments, options, start)

    # Kernels stay JITFunctions, which torch and others look into, even under TRITON_INTERPRET.
    triton.JITFunction.run, triton.JITFunction.__call__ = run, _call
    interpreter.InterpretedFunction = triton.JITFunction
    _choose_configurations()
