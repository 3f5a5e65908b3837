"""Run-time fixes. NPU_COMPAT_NO_FIXES turns off those that it lists, or `all`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ..compat.selection import _ON_NPU


def _fix(name: str) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Runs the decorated function now, on an NPU, unless this fix is turned off."""

    def run(install: Any) -> Any:
        off = os.environ.get("NPU_COMPAT_NO_FIXES", "").replace(",", " ").split()
        if _ON_NPU and name not in off and "all" not in off:
            install()
        return install

    return run
