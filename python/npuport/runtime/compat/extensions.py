"""Building C++ extensions."""

from __future__ import annotations

import functools
import runpy
from pathlib import Path
from typing import Any

from .lookup import _provides
from .selection import DEVICE


@functools.lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def _builder() -> dict[str, Any]:
    """What builds the port's C++. It lies with the headers, at the project's root."""
    for folder in Path(__file__).absolute().parents:
        if (script := folder / "npu_include" / "build.py").is_file():
            return runpy.run_path(str(script), {"DEVICE": DEVICE})
    raise ImportError(f"building this port's C++ needs its folder npu_include, above {__file__}")


@_provides("CUDAExtension", "CUDA_HOME", "load_extension", "load_inline")
def _from_builder(name: str) -> Any:
    return _builder()[name]
