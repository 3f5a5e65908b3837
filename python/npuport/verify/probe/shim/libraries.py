"""Lets the project import plain stand-ins for the libraries that need a GPU."""

import builtins
import importlib
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from ..frames import caller
from ..patching import Function, patch
from ..recorder import Recorder

_STAND_INS = f"{__package__}.stand_ins"
_LIBRARIES: set[str] = set()


def install(recorder: Recorder) -> None:
    """Other libraries are not offered the stand-ins: they would expect all of the real thing."""

    @patch(builtins, "__import__")
    def import_(
        original: Function,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> Any:
        return original(name, globals, locals, fromlist, level)
