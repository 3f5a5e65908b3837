"""The values that CANN's tests build, and the calls that they make with them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

# The ACL dtype of each C++ number type.
NUMBER_TYPES = {
    **{
        f"{sign}int{bits}_t": f"{sign.upper()}INT{bits}"
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    "bool": "BOOL",
    "int": "INT32",
    "long": "INT64",
    "size_t": "UINT64",
    "float": "FLOAT",
    "double": "DOUBLE",
}


class UnreadableError(Exception):
    """The test uses C++ that we do not interpret."""


class Whole(int):
    dtype = "INT32"


class Real(float):
    dtype = "DOUBLE"


@dataclass
class Tensor:
    shape: list[int] = field(default_factory=lambda: [1, 1, 16, 16])
    dtype: str = "ACL_FLOAT"
    format: str = "ACL_FORMAT_NCHW"
    strides: list[int] = field(default_factory=list)
    offset: int = 0
    storage: list[int] = field(default_factory=list)
    values: Any = None
    bounds: tuple[float, ...] = (0, 1)


class Scalar(NamedTuple):
    value: Any
    dtype: str


class Array(NamedTuple):
    kind: str
    """IntArray, BoolArray, FloatArray or TensorList."""
    items: list[Any]


class Text(NamedTuple):
    text: str


class Call(NamedTuple):
    operator: str
    arguments: list[Any]
    chip: str = ""
    """As CANN names its SoC or its architecture. Empty until the call is made."""
    status: int = 0
    """What the test expects of the first phase. -1 is any failure."""


def typed(value: Any, dtype: str | None) -> Any:
    """A number that remembers its C++ type, which a scalar made from it takes."""
    if dtype is None or not isinstance(value, int | float):
        return value
    number = Real(value) if dtype in ("FLOAT", "DOUBLE") else Whole(value)
    number.dtype = dtype
    return number


def construct(kind: str, given: list[Any]) -> Any:
    """What the constructor of the C++ type `kind` makes."""
    first = given[0] if given else None
    if kind == "TensorDesc":
        return Tensor(**vars(first)) if isinstance(first, Tensor) else Tensor(*given)
    if kind.endswith("Desc") and isinstance(first, Array | Scalar):
        return first
    if kind == "ScalarDesc":
        dtype = "BOOL" if isinstance(first, bool) else getattr(typed(first, None), "dtype", None)
        dtype = dtype or ("INT32" if isinstance(first, int) else "DOUBLE")
        return Scalar(first, given[1] if given[1:] else f"ACL_{dtype}")
    if kind in ("TensorListDesc", "IntArrayDesc", "BoolArrayDesc", "FloatArrayDesc"):
        items = given if isinstance(first, Tensor) else construct("vector", given)
        return Array(kind.removesuffix("Desc"), items)
    if kind in ("vector", "array"):
        return list(first) if isinstance(first, list) else (given[1:2] or [0]) * (first or 0)
    if len(given) == 1 and kind in (*NUMBER_TYPES, "string", "aclDataType", "aclFormat"):
        return typed(first, NUMBER_TYPES.get(kind))
    raise UnreadableError(kind)
