"""A start-up script that lends the private Triton to the code that needs it.

torch and transformers behave otherwise where Triton is installed. So code that only asks for it,
with `find_spec` or an import under `try`, finds what the environment has, until some other code has
needed it.
"""

from __future__ import annotations

import dis
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

_PACKAGE = "npuport_interpreter"
_NPUPORT = f"{Path(__file__).parents[2]}{os.sep}"
_PORT_RUNTIME = ("npu_compat.py", "npu_ops.py")
# torch.compile's default back end. The first looks for Triton once, when it is imported.
_INDUCTOR = ("torch._inductor.runtime.triton_compat", "torch_npu._inductor")
_TUNERS = "torch_npu._inductor.runtime.triton_heuristics"


def _own(name: str) -> ModuleType:
    if _PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(
            _PACKAGE, Path(__file__).with_name("__init__.py")
        )
        assert spec is not None
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{_PACKAGE}.{name}")


def _is_under_try(code: CodeType, offset: int) -> bool:
    """A `with` has a handler too, which counts only where it may be contextlib's `suppress`."""
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        if handler.start <= offset < handler.end:
            first, second = (dis.opname[byte] for byte in code.co_code[handler.target :: 2][:2])
            catches = second != "WITH_EXCEPT_START" or "suppress" in code.co_names
            return (first == "PUSH_EXC_INFO" and catches) or _is_under_try(code, handler.target)
    return False


def _is_needed() -> bool:
    """Whether the code that is looking for Triton could not go on without it."""
    frame: FrameType | None = sys._getframe(1)
    only_asks = False
    while frame is not None:
        module, code = frame.f_globals.get("__name__") or "", frame.f_code
        if not module.startswith("importlib") and not code.co_filename.startswith(_NPUPORT):
            if code.co_filename.endswith(_PORT_RUNTIME):
                return True
            return not only_asks and not _is_under_try(code, frame.f_lasti)
        only_asks |= module.startswith(("importlib.util", "importlib.metadata"))
        frame = frame.f_back
    return False


def _then(spec: importlib.machinery.ModuleSpec | None, action: Callable[[], object]) -> Any:
    """`spec`, whose module is followed by `action`."""
    assert spec is not None and spec.loader is not None
    execute = spec.loader.exec_module

    def exec_module(module: ModuleType) -> None:
        execute(module)
        action()

    spec.loader.exec_module = exec_module  # type: ignore[method-assign]
    return spec


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._is_forced = os.environ.get("NPUPORT_TRITON") == "1"
        self._is_loaded = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> Any:
        search = importlib.machinery.PathFinder.find_spec
        if name == "triton":
            found = search(name)
            origin = found and found.origin
            if origin and Path(origin).parents[1].name not in ("site-packages", "dist-packages"):
                return None  # The project's own module of that name.
            if origin or self._is_forced or _is_needed():
                return _then(search(name, [self._fetched()]), self._install)
        elif name == "ml_dtypes" and "triton" in sys.modules:
            return search(name, [*sys.path, self._settings["folder"]])
        elif name in _INDUCTOR and self._settings["chip"]:
            importlib.import_module("triton")
            _own("inductor").prepare()
        elif name == _TUNERS and self._settings["chip"]:
            return _then(search(name, path), _own("inductor").install)
        return None

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """Libraries ask for Triton's version, and on an NPU for triton-ascend's."""
        name = (getattr(context, "name", None) or "").replace("_", "-")
        is_ours = name == "triton" or (name == "triton-ascend" and self._settings["chip"])
        if is_ours and (self._is_loaded or self._is_forced or _is_needed()):
            yield _own("distribution").Lent(name, self._settings["versions"][name])

    def _fetched(self) -> str:
        folder: str = self._settings["folder"]
        if not Path(folder).exists():
            import subprocess

            if subprocess.run(self._settings["fetch"], stdin=subprocess.DEVNULL).returncode:
                raise ImportError("npuport could not fetch its copy of Triton", name="triton")
        return folder

    def _install(self) -> None:
        _own("install").install(self._settings)
        self._is_loaded = True


if _text := os.environ.get("NPUPORT_INTERPRETER"):
    _settings = json.loads(_text)
    # The private copy has compiled modules, which another Python could not load.
    if _settings["python"] == sys.implementation.cache_tag:
        sys.meta_path.insert(0, _Finder(_settings))
