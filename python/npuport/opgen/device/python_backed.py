"""Python-backed aclnn operators, for those that the emulator lacks."""

import ctypes
import json
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from npuport._native import opgen as native
from npuport.emulator import machine
from npuport.language import tr
from npuport.opgen.dtypes import ACL_CODES

#: It gets each argument as the emulator describes it. A tensor is a dict, for `view`.
Body = Callable[[list[Any]], None]

_INTERNAL_ERROR = 561000
_C_TYPES: dict[str, Any] = {
    "char*": ctypes.c_char_p,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "aclDataType": ctypes.c_int,
}
_CALLBACKS: list[object] = []


def _c_type(name: str) -> Any:
    usual = (
        ctypes.c_void_p if "*" in name else getattr(ctypes, f"c_{name.removesuffix('_t')}", None)
    )
    return _C_TYPES.get(name, usual)


def define(library: Path, prototype: native.Prototype, body: Body) -> None:
    """Make `body` the operator of this prototype, in a library from `build_python_backed`."""
    describe = ctypes.CDLL(str(machine.toolkit() / "lib64" / "libopapi.so")).aclNpuportDescribe
    describe.argtypes, describe.restype = [ctypes.c_char_p, ctypes.c_void_p], ctypes.c_char_p

    def described(argument: native.Argument, value: Any) -> Any:
        if value is None or argument.kind == "str":
            return value and value.decode()
        if "*" not in argument.c_type:
            return value
        if (text := describe(argument.c_type.encode(), value)) is None:
            raise TypeError(
                tr(
                    "{c_name} of {name} is no {c_type}",
                    c_name=argument.c_name,
                    name=prototype.name,
                    c_type=argument.c_type,
                )
            )
        return json.loads(text)

    def call(*values: Any) -> int:
        try:
            body(list(map(described, prototype.arguments, values)))
        except Exception:  # It cannot pass through C.
            traceback.print_exc()
            return _INTERNAL_ERROR
        return 0

    types = [_c_type(argument.c_type) for argument in prototype.arguments]
    _CALLBACKS.append(callback := ctypes.CFUNCTYPE(ctypes.c_int, *types)(call))
    slot = ctypes.c_void_p.in_dll(ctypes.CDLL(str(library)), f"{prototype.name}Body")
    slot.value = ctypes.cast(callback, ctypes.c_void_p).value


def view(tensor: dict[str, Any]) -> torch.Tensor:
    """A CPU tensor over the same memory."""
    dtype = getattr(torch, tensor["dtype"])
    if 0 in tensor["shape"]:
        return torch.empty(tensor["shape"], dtype=dtype)
    memory = (ctypes.c_char * tensor["bytes"]).from_address(tensor["address"])
    return torch.frombuffer(memory, dtype=dtype).as_strided(tensor["shape"], tensor["strides"])


def _value(kind: str, described: Any) -> Any:
    if described is None:
        return None
    if kind.endswith("[]"):
        return [_value(kind.removesuffix("[]"), item) for item in described]
    if kind == "ScalarType":
        return getattr(torch, ACL_CODES[described])
    if kind == "Scalar" and isinstance(described, str):
        return float.fromhex(described)
    return view(described) if kind == "Tensor" else described


def reference_body(call: native.Call, module: dict[str, Any], used: Callable[[], None]) -> Body:
    """The spec's reference, from a `module` that holds it and the tests' helpers."""

    def body(described: list[Any]) -> None:
        used()
        values = [
            (p, _value(p.argument.kind, each))
            for p, each in zip(call.passed, described, strict=True)
        ]
        inputs = module["widened"]([value for passed, value in values if not passed.is_output])
        targets = [value for passed, value in values if passed.is_output or passed.argument.written]
        module["store"](targets, module["reference"](*inputs))

    return body
