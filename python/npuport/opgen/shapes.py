"""Tensors that are a shape and a dtype alone, to work out a spec's results without torch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.dtypes import BITS, CODES


class Dtype(str):
    def __repr__(self) -> str:
        return f"torch.{self}"


@dataclass(frozen=True)
class Tensor:
    """It has the methods that a spec may call. Its repr is how a generated test makes it."""

    shape: tuple[int, ...]
    dtype: Dtype
    options: tuple[tuple[str, object], ...] = ()
    requires_grad = False

    def __repr__(self) -> str:
        options = (f"{name}={value!r}" for name, value in (("dtype", self.dtype), *self.options))
        return f"tensor({', '.join([*map(str, self.shape), *options])})"

    def dim(self) -> int:
        return len(self.shape)

    def size(self, axis: int) -> int:
        return self.shape[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return max(BITS[self.dtype] // 8, 1)

    def new_empty(self, shape: Sequence[int], dtype: Dtype | None = None) -> "Tensor":
        if any(size < 0 for size in shape):
            raise ValueError(tr("the shape {shape} has a negative size", shape=list(shape)))
        return Tensor(tuple(shape), Dtype(dtype or self.dtype))

    new_zeros = new_ones = new_empty

    def clone(self) -> Self:
        return self

    contiguous = clone

    def to(self, dtype: Dtype) -> Self:
        return replace(self, dtype=dtype)

    def reshape(self, shape: Sequence[int]) -> "Tensor":
        return self.new_empty([self.numel() // -math.prod(shape) if n < 0 else n for n in shape])

    def squeeze(self, axis: int) -> "Tensor":
        shape = list(self.shape)
        return self.new_empty(shape) if shape.pop(axis) == 1 else self

    def unsqueeze(self, axis: int) -> "Tensor":
        axis %= self.dim() + 1
        return self.new_empty([*self.shape[:axis], 1, *self.shape[axis:]])

    def transpose(self, first: int, second: int) -> "Tensor":
        shape = list(self.shape)
        shape[first], shape[second] = shape[second], shape[first]
        return self.new_empty(shape)


class _Torch:
    def __getattr__(self, name: str) -> Dtype:
        return Dtype(name)

    @staticmethod
    def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
        import numpy

        return numpy.broadcast_shapes(*shapes)

    @staticmethod
    def promote_types(*dtypes: Dtype) -> Dtype:
        """For the real dtypes that torch promotes."""
        order = ["bool", "uint8", "int8", "int16", "int32", "int64"]
        order += ["float16", "bfloat16", "float32", "float64"]
        if set(dtypes) in ({"uint8", "int8"}, {"float16", "bfloat16"}):
            return Dtype("int16" if "int8" in dtypes else "float32")
        return dtypes[0] if len(set(dtypes)) == 1 else max(dtypes, key=order.index)


def compiled(code: str, name: str) -> Callable[..., Any]:
    """The function of this name in generated code, for these tensors."""
    codes = {code: Dtype(dtype) for code, dtype in CODES.items()}
    scope = {"torch": _Torch(), "math": math, "TORCH_DTYPE_ENUM_VALUE_TO_SCALAR_TYPE_MAP": codes}
    try:
        exec(code, scope)
    except (SyntaxError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", tr("it nests too deeply"))
        raise UsageError(
            tr(
                "Python cannot compile an expression of the spec ({reason}); split it with `let`",
                reason=reason,
            )
        ) from None
    function: Any = scope[name]
    return function  # type: ignore[no-any-return]
