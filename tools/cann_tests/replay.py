"""Makes a call through both phases of the emulator's C interface."""

import ctypes
import math
import re
from contextlib import ExitStack
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import torch

from npuport.chips import rows

from .values import Array, Call, Scalar, Tensor, Text

_SOURCES = Path(__file__).parents[2] / "src" / "emulator" / "ops"
_DTYPES = {f"ACL_{row['acl']}": row for row in rows("dtypes") if row["acl_code"]}
# Those that torch_npu gives a dense tensor, by their numbers in torch_npu.Format.
_FORMATS = {"ACL_FORMAT_NCHW": 0, "ACL_FORMAT_ND": 2, "ACL_FORMAT_NCDHW": 30, "ACL_FORMAT_NCL": 47}
_NUMBERS: dict[str, Any] = {
    **{name: getattr(ctypes, f"c_{name}") for name in ("bool", "float", "double", "int")},
    **{f"{name}_t": getattr(ctypes, f"c_{name}") for name in ("int8", "int32", "int64", "uint64")},
}
_ARRAYS = {"Ints": "IntArray", "Flags": "BoolArray", "Scalars": "ScalarList"}
_MOST_ELEMENTS = 2**21
_HOST_TO_DEVICE = 1
_NULL_ARGUMENT, _NOT_EMULATED = 161001, 200006


class LeftOutError(Exception):
    """The call is none that torch_npu can send, or none that we can make. The text says which."""


class Answer(NamedTuple):
    kind: str
    """runs, limit (the first phase rejects it), body (the second), not-emulated or left-out."""
    detail: str = ""


def _longs(items: list[int]) -> Any:
    return (c_int64 * len(items))(*items)


def _dtype(name: object) -> tuple[int, torch.dtype]:
    row = _DTYPES.get(str(name))
    if row is None:
        raise LeftOutError("a dtype that torch_npu lacks")
    known = getattr(torch, row["name"], None) if int(row["bits"]) >= 8 else None
    return int(row["acl_code"]), known or torch.uint8


def _contents(tensor: Tensor, count: int, dtype: torch.dtype) -> torch.Tensor:
    """The test's own values, or one that serves as an index, a probability and a divisor."""
    low, high = tensor.bounds
    whole = 0 if low <= 0 <= high else min(abs(low), 100)
    data = torch.full((count,), 0.5 if dtype.is_floating_point else whole, dtype=torch.float64)
    if isinstance(tensor.values, list):
        data[: len(tensor.values)] = torch.tensor(tensor.values[:count], dtype=torch.float64)
    return data.to(dtype)


class Emulator:
    """The chip and the other settings are those of the environment when one is first made."""

    def __init__(self) -> None:
        self._api = ctypes.CDLL("libopapi.so")
        for name in ("Tensor", "Scalar", "IntArray", "BoolArray", "TensorList"):
            getattr(self._api, f"aclCreate{name}").restype = c_void_p
        self._api.aclGetRecentErrMsg.restype = ctypes.c_char_p
        self._api.aclInit(None)
        self._api.aclrtSetDevice(0)
        self._memory = ExitStack()
        self._parameters = {
            name: [parameter.split()[0] for parameter in parameters.split(",")]
            for path in _SOURCES.rglob("*.cpp")
            for name, parameters in re.findall(r"(?m)^OPERATOR\((\w+),([^)]*)\)", path.read_text())
        }

    def answer(self, call: Call) -> Answer:
        with self._memory:
            try:
                return self._launch(call.operator, self._arguments(call))
            except LeftOutError as reason:
                return Answer("left-out", str(reason))

    def _arguments(self, call: Call) -> list[Any]:
        if call.operator not in self._parameters:
            raise LeftOutError("an operator that the emulator lacks")
        try:
            pairs = zip(self._parameters[call.operator], call.arguments, strict=True)
            return [self._argument(kind, given) for kind, given in pairs]
        except (TypeError, ValueError, RuntimeError, OverflowError):
            raise LeftOutError("arguments that were not understood") from None

    def _launch(self, name: str, arguments: list[Any]) -> Answer:
        size, executor, kind = c_uint64(), c_void_p(), "limit"
        prepare = getattr(self._api, f"{name}GetWorkspaceSize")
        status = prepare(*arguments, byref(size), byref(executor))
        if status == 0:
            status, kind = getattr(self._api, name)(None, size, executor, None), "body"
        if status == 0:
            return Answer("runs")
        if status == _NULL_ARGUMENT:
            raise LeftOutError("a null pointer")
        message = " ".join(self._api.aclGetRecentErrMsg().decode(errors="replace").split())
        return Answer("not-emulated" if status == _NOT_EMULATED else kind, message[:160])

    def _argument(self, kind: str, given: Any) -> Any:
        if kind in _NUMBERS or kind in ("Dtype", "DataType"):
            number = _dtype(given)[0] if isinstance(given, str) else given
            number = number if kind in ("float", "double") else int(number)
            return _NUMBERS.get(kind, ctypes.c_int)(number)
        wanted = _ARRAYS.get(kind, "TensorList" if kind.endswith("List") else "")
        match given:
            case None:
                return c_void_p()
            case Array() if given.kind == wanted:
                return self._array(given)
            case Text() if kind == "Text":
                return given.text.encode()
            case Scalar() if kind.endswith("Scalar"):
                code, dtype = _dtype(given.dtype)
                value = torch.tensor(given.value).to(dtype)
                return c_void_p(self._api.aclCreateScalar(c_void_p(value.data_ptr()), code))
            case Tensor() if not wanted and kind != "Text" and not kind.endswith("Scalar"):
                return self._tensor(given)
        raise TypeError(kind)

    def _array(self, array: Array) -> c_void_p:
        element: Any = {"IntArray": c_int64, "BoolArray": ctypes.c_bool}.get(array.kind, c_void_p)
        items = list(map(self._tensor, array.items)) if element is c_void_p else array.items
        create = getattr(self._api, f"aclCreate{array.kind}")
        return c_void_p(create((element * len(items))(*items), c_uint64(len(items))))

    def _tensor(self, tensor: Tensor) -> c_void_p:
        if not isinstance(tensor, Tensor):
            raise TypeError(tensor)
        code, dtype = _dtype(tensor.dtype)
        shape, strides, storage = tensor.shape, tensor.strides, tensor.storage or tensor.shape
        if tensor.format not in _FORMATS or (tensor.format.endswith("DHW") and len(shape) != 5):
            raise LeftOutError("a format that a dense tensor never has")
        if any(size < 0 for size in shape + strides) or len(strides) not in (0, len(shape)):
            raise LeftOutError("a malformed tensor")
        reach = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=False))
        count = max(1, math.prod(shape), math.prod(storage), reach) + tensor.offset
        if count > _MOST_ELEMENTS:
            raise LeftOutError("too large")
        data, memory = _contents(tensor, count, dtype), c_void_p()
        size = c_size_t(data.nbytes)
        self._api.aclrtMalloc(byref(memory), size, 0)
        self._memory.callback(self._api.aclrtFree, memory)
        self._api.aclrtMemcpy(memory, size, c_void_p(data.data_ptr()), size, _HOST_TO_DEVICE)
        view = (_longs(shape), c_uint64(len(shape)), code, _longs(strides) if strides else None)
        stored = (_FORMATS[tensor.format], _longs(storage), c_uint64(len(storage)), memory)
        return c_void_p(self._api.aclCreateTensor(*view, c_int64(tensor.offset), *stored))
