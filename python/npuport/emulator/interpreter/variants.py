"""What a launch returns in the place of a compiled kernel. Programs keep these and launch them."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import triton
import triton.language as tl

from .patching import Function, plain


def is_constant(parameter: Any, value: Any) -> bool:
    # Triton's own test misses an annotation that is in quotes twice.
    return "constexpr" in parameter.annotation or isinstance(value, tl.constexpr)


def bind(
    kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A call's arguments by name, and its options for the compiler."""
    options = {name: value for name, value in kwargs.items() if name not in kernel.arg_names}
    bound = kernel.signature.bind(*args, **{k: v for k, v in kwargs.items() if k not in options})
    bound.apply_defaults()
    return bound.arguments, options


def _specialization(parameter: Any, value: Any) -> object:
    """What Triton compiles a kernel anew for: a type, an integer's being 1, and alignment."""
    if isinstance(value, tuple):
        return tuple(_specialization(parameter, each) for each in value)
    if hasattr(value, "data_ptr"):
        kind, number = value.dtype, value.data_ptr()
    elif type(value) is int:
        kind, number = parameter.annotation_type or triton.runtime.jit.mangle_type(value), value
    else:
        return type(value)
    if parameter.do_not_specialize:
        return kind
    return kind, number == 1, number % 16 == 0 and not parameter.do_not_specialize_on_alignment


class Variant:
    """A kernel for some constants and options. It has used no resources."""

    n_regs = n_spills = 0

    def __init__(
        self, kernel: Any, constants: dict[str, Any], options: dict[str, Any], start: Function
    ) -> None:
        self._kernel, self._constants = kernel, constants
        self._options, self._start = options, start
        self.name = kernel.__name__
        self.metadata = SimpleNamespace(**{"shared": 0, "num_warps": 4, **options})
        self.src = SimpleNamespace(fn=kernel, signature=dict.fromkeys(constants, "constexpr"))

    def _init_handles(self) -> None:
        """There is no binary to load."""

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def launch(*args: Any, stream: object = None) -> None:
            names = self._kernel.arg_names
            if len(args) < len(names):  # Before Triton 3.3, the constants were left out.
                names = [name for name in names if name not in self._constants]
            given = dict(zip(names, args, strict=True)) | self._constants
            arguments = {name: given[name] for name in self._kernel.arg_names}
            self._start(self._kernel, grid, arguments, self._options)

        return launch


def variant_for(
    kernel: Any, arguments: dict[str, Any], options: dict[str, Any], start: Function
) -> Variant:
    """The same object wherever Triton would find the call in its cache."""
    pairs = list(zip(kernel.params, arguments.values(), strict=True))
    constants = {each.name: value for each, value in pairs if is_constant(each, value)}
    kinds = [
        plain(value) if each.name in constants else _specialization(each, value)
        for each, value in pairs
    ]
    known: dict[str, Variant] = vars(kernel).setdefault("_variants", {})
    if (key := repr((kinds, sorted(options.items())))) not in known:
        known[key] = Variant(kernel, constants, options, start)
    return known[key]
