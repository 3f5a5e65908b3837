"""On the 310P and the 910A, torch_npu by default compiles each operator for each new shape."""

from __future__ import annotations

import sys

from .switch import _fix


@_fix("no-jit")
def _fix_no_jit() -> None:
    sys.modules["torch_npu"].npu.set_compile_mode(jit_compile=False)
