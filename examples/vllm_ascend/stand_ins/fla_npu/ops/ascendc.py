"""Stands in for Huawei's linear-attention kernels. Each name imports, and raises when called."""

from collections.abc import Callable
from typing import NoReturn


def __getattr__(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def absent(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"fla_npu is a stand-in here, and has no {name}")

    return absent
