"""Loads the instrumentation at the start of each Python process of a verified command."""

import importlib
import importlib.util
import sys
from pathlib import Path

_NAME = "npuport_instrument"

if _NAME not in sys.modules:
    _spec = importlib.util.spec_from_file_location(_NAME, Path(__file__).with_name("__init__.py"))
    assert _spec is not None
    sys.modules[_NAME] = importlib.util.module_from_spec(_spec)
    importlib.import_module(f"{_NAME}.install").install()
