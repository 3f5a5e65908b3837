"""Starts each Python that the tests start, and spares it about a third of its time.

Most of them do little but import torch, whose objects the garbage collector would walk
again and again, and once more at the exit. Here they are frozen. What a program makes after its
imports is collected as ever.
"""

import gc
import sys

_LARGE = ("torch", "torch._dynamo", "torch_npu")


def _freeze_imports(phase, info):
    try:
        specs = (getattr(sys.modules.get(name), "__spec__", None) for name in _LARGE)
        if phase == "start" and any(getattr(spec, "_initializing", False) for spec in specs):
            gc.freeze()
    except RecursionError:  # The program is at its own limit, and must not print our traceback.
        return


gc.callbacks.append(_freeze_imports)
