"""The functions of libdevice, NVIDIA's and Ascend's. The interpreter has none."""

import inspect
import math
import statistics
import sys
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice as generic
from triton.language.extra.cuda import libdevice as cuda

from . import running
from .patching import Builder, Function, semantic, tensor_of, with_axes


def _each(function: Function) -> Function:
    def guarded(x: float) -> float:
        try:
            return float(function(x))
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan

    return np.vectorize(guarded, otypes=[np.float64])


def _inverse_erf(x: float) -> float:
    if abs(x) == 1:
        return x * math.inf
    return statistics.NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2)


def _round(x: Any) -> Any:
    return np.copysign(np.floor(np.abs(x) + 0.5), x)


_SAME_IN_NUMPY = """abs cbrt ceil copysign cos cosh exp exp2 expm1 floor fmod hypot log log10 log1p
    log2 nextafter reciprocal rint sin sinh sqrt tan tanh trunc""".split()  # noqa: SIM905
_OF_FLOATS: dict[str, Function] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "cosh", "sin", "sinh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("tan", "tan2", "tanh")},
    **{f"fast_{name}f": getattr(np, name) for name in ("cos", "sin", "tan", "tanh", "exp")},
    **{f"fast_{name}f": getattr(np, name) for name in ("log", "log2", "log10")},
    **{name: _each(getattr(math, name)) for name in ("erf", "erfc", "gamma", "lgamma")},
    **dict.fromkeys(("div_rn", "fast_dividef"), np.divide),
    **dict.fromkeys(("fma", "fma_rn"), lambda x, y, z: x * y + z),
    **dict.fromkeys(("pow", "fast_powf"), np.power),
    "add_rn": np.add,
    "cyl_bessel_i0": np.i0,
    "erfinv": _each(_inverse_erf),
    "exp10": lambda x: 10.0**x,
    "ldexp": lambda x, power: np.ldexp(x, power.astype(np.int32)),
    "mul_rn": np.multiply,
    "nearbyint": np.rint,
    "rcp_rn": np.reciprocal,
    "relu": lambda x: np.maximum(x, 0),
    "round": _round,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "saturatef": lambda x: np.clip(x, 0, 1),
    "sqrt_rn": np.sqrt,
    "tgamma": _each(math.gamma),
}
_TO_OTHERS: dict[str, tuple[Function, Any]] = {
    **dict.fromkeys(("finitef", "isfinited"), (np.isfinite, tl.int1)),
    "float2int_rn": (np.rint, tl.int32),
    "ilogb": (lambda x: np.frexp(x)[1] - 1, tl.int32),
    "isinf": (np.isinf, tl.int1),
    "isnan": (np.isnan, tl.int1),
    "llrint": (np.rint, tl.int64),
    "llround": (_round, tl.int64),
    "signbit": (np.signbit, tl.int32),
}


def _elementwise(name: str, function: Function, returns: Any = None) -> Function:
    def call(*args: Any, _semantic: object = None) -> Any:
        tensors = [semantic.to_tensor(each) for each in args]
        floats = (each.dtype for each in tensors if each.dtype.is_floating())
        dtype = next(floats, tensors[0].dtype)
        # The neighbour of a number depends on its type. All else is rounded once, at the end.
        exact = not dtype.is_floating() or name == "nextafter"
        axes = max(each.handle.data.ndim for each in tensors)
        arrays = (with_axes(each.handle.data, axes) for each in tensors)
        result = function(*(each if exact else each.astype(float) for each in arrays))
        return tensor_of(result, returns or dtype)

    call.__name__, call.__module__ = name, "triton.language.extra.ascend.libdevice"
    return call


FUNCTIONS = {
    **{name: _elementwise(name, function) for name, function in _OF_FLOATS.items()},
    **{name: _elementwise(name, *how) for name, how in _TO_OTHERS.items()},
}


def _nvidias(module: str, name: str) -> Function:
    def call(*args: Any, **options: Any) -> Any:
        launch = running.launch()
        # torch's own helpers name this module on every device.
        if not sys._getframe(1).f_globals["__name__"].startswith("torch."):
            launch.unsupported("libdevice", function=name)
        if name not in FUNCTIONS:
            launch.device.report("not-emulated", what=f"libdevice.{name}")
            raise NotImplementedError(f"libdevice.{name} is not emulated")
        return FUNCTIONS[name](*args, **options)

    call.__name__, call.__module__ = name, module
    return call


def _assembly(*args: object) -> None:
    running.launch().unsupported("assembly")
    raise NotImplementedError("inline PTX runs only on an NVIDIA GPU")


def install() -> None:
    Builder.create_inline_asm = _assembly
    for module in (generic, cuda):
        for name, _ in inspect.getmembers(module, inspect.isfunction):
            setattr(module, name, _nvidias(module.__name__, name))
