"""Loads the C++ recorder (src/graph) that was built for this environment's torch."""

from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from typing import TYPE_CHECKING

import torch  # noqa: F401  The recorder links its libraries.

from npuport.emulator import machine

if TYPE_CHECKING:
    from npuport._native.graph import record
else:
    _file = str(machine.libraries() / f"graph{EXTENSION_SUFFIXES[0]}")
    _loader = ExtensionFileLoader("npuport._native.graph", _file)
    _module = module_from_spec(ModuleSpec(_loader.name, _loader, origin=_file))
    _loader.exec_module(_module)
    record = _module.record

__all__ = ["record"]
