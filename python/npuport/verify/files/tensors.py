"""Arrays as files store them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tensor(NamedTuple):
    """An array that is read only when it is compared, since a checkpoint may not fit in memory."""

    dtype: str
    read: Callable[[], NDArray[Any]]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Tensor":
        return cls(array.dtype.name, lambda: array)


def from_bytes(data: bytes, dtype: str) -> NDArray[Any]:
    """The numbers in `data`. `dtype` is torch's name; TypeError if NumPy cannot hold it."""
    if dtype == "bfloat16":
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, dtype)
