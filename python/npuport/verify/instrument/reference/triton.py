"""The common part of Triton's language, run one program at a time on torch tensors.

With it, a kernel that a person has rewritten in PyTorch is checked against the kernel itself.
"""

import inspect
import itertools
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ..patching import Function
from ._common import kernel

SUBMODULES = {"language"}

_program = SimpleNamespace(index=(0, 0, 0), grid=(1, 1, 1))


@dataclass(frozen=True)
class _Pointer:
    memory: Tensor
    offsets: Any

    def __add__(self, offsets: Any) -> "_Pointer":
        return _Pointer(self.memory, self.offsets + offsets)

    __radd__ = __add__

    def __sub__(self, offsets: Any) -> "_Pointer":
        return self.__add__(-offsets)

    def __getitem__(self, index: Any) -> "_Pointer":
        return _Pointer(self.memory, self.offsets[index])

    @property
    def dtype(self) -> SimpleNamespace:
        return SimpleNamespace(element_ty=self.memory.dtype)


def _as_argument(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    memory = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
    return _Pointer(memory, torch.tensor(value.storage_offset()))


@dataclass
class Config:
    kwargs: dict[str, Any]
    num_warps: int = 4
    num_stages: int = 3


@dataclass(frozen=True)
class _Kernel:
    function: Function
    derived: dict[str, Function] = field(default_factory=dict)
    """The arguments that autotuning or a heuristic supplies, each made from the others."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __getitem__(self, grid: Any) -> Function:
        @kernel
        def launch(*args: Any, **kwargs: Any) -> None:
            names = inspect.signature(self.function).parameters
            given = dict(zip(names, args, strict=False)) | kwargs
            for name, derive in self.derived.items():
                given[name] = derive(given)
            arguments = {name: _as_argument(given[name]) for name in names if name in given}
            _program.grid = (*(grid(given) if callable(grid) else grid), 1, 1)[:3]
            for index in itertools.product(*map(range, _program.grid)):
                _program.index = index
                self.function(**arguments)

        return launch


def jit(function: Function | None = None, **options: object) -> Any:
    return _Kernel(function) if function else _Kernel


def heuristics(values: dict[str, Function]) -> Function:
    return lambda inner: replace(inner, derived=values | inner.derived)


def autotune(configs: list[Config], *args: object, **options: object) -> Function:
    return heuristics({name: lambda _, v=value: v for name, value in configs[0].kwargs.items()})


def cdiv(a: Any, b: Any) -> Any:
    return (a + b - 1) // b


def next_power_of_2(n: int) -> int:
    return next(1 << power for power in itertools.count() if 1 << power >= n)


def constexpr(value: Any) -> Any:
    return value


def program_id(axis: int) -> Tensor:
    return torch.tensor(_program.index[axis])


def num_programs(axis: int) -> Any:
    return _program.grid[axis]


def load(pointer: _Pointer, mask: Any = True, other: Any = 0, **hints: object) -> Tensor:
    offsets, mask = torch.broadcast_tensors(pointer.offsets, torch.as_tensor(mask))
    return pointer.memory[offsets * mask].where(
        mask, torch.as_tensor(other).to(pointer.memory.dtype)
    )


def store(pointer: _Pointer, value: Any, mask: Any = True, **hints: object) -> None:
    offsets, value, mask = torch.broadcast_tensors(
        pointer.offsets, *map(torch.as_tensor, (value, mask))
    )
    pointer.memory[offsets[mask]] = value[mask].to(pointer.memory.dtype)


def dot(a: Tensor, b: Tensor, acc: Any = 0, **hints: object) -> Any:
    return a.float() @ b.float() + acc


def _reduction(reduce: Function) -> Function:
    return lambda x, axis=None, keep_dims=False: reduce(x, () if axis is None else axis, keep_dims)


def _on_tensors(function: Function) -> Function:
    return lambda *args: function(*map(torch.as_tensor, args))


_LANGUAGE: dict[str, Any] = {
    **{name: getattr(torch, name) for name in ("float16", "bfloat16", "float32", "float64")},
    **{name: getattr(torch, name) for name in ("int8", "uint8", "int16", "int32", "int64")},
    **{
        name: _on_tensors(getattr(torch, name))
        for name in (
            *("abs", "cos", "erf", "exp", "exp2", "floor", "ceil", "log", "log2", "rsqrt"),
            *("sigmoid", "sin", "sqrt", "maximum", "minimum", "where", "zeros_like"),
        )
    },
    "arange": torch.arange,
    "full": lambda shape, value, dtype: torch.full(shape, value, dtype=dtype),
    "zeros": lambda shape, dtype: torch.zeros(shape, dtype=dtype),
    "max": _reduction(torch.amax),
    "min": _reduction(torch.amin),
    "sum": _reduction(torch.sum),
    "static_range": range,
    "trans": torch.t,
}


def __getattr__(name: str) -> Any:
    if name not in _LANGUAGE:
        raise AttributeError(f"the reference for Triton has no '{name}'")
    return _LANGUAGE[name]
