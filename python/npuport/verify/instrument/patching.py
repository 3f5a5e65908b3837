"""Monkey-patching helpers and import hooks."""

import functools
import importlib.util
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Function = Callable[..., Any]
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


def patch(owner: object, name: str) -> Callable[[Function], Function]:
    """Decorate a replacement for `owner.name`. It gets the original as its first argument."""

    def install(replacement: Function) -> Function:
        original = getattr(owner, name)

        @functools.wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, patched)
        return replacement

    return install


def argument(
    args: Arguments, kwargs: Keywords, position: int, name: str, default: Any = None
) -> Any:
    """An argument of a call, however it was passed."""
    return args[position] if position < len(args) else kwargs.get(name, default)


def with_argument(
    args: Arguments, kwargs: Keywords, position: int, name: str, value: object
) -> tuple[Arguments, Keywords]:
    """The same call with one argument changed."""
    if position < len(args):
        return (*args[:position], value, *args[position + 1 :]), kwargs
    return args, {**kwargs, name: value}


def in_every_thread(context: AbstractContextManager[Any]) -> None:
    """Enter `context` for good in this thread, and around each thread that starts later."""
    context.__enter__()

    @patch(threading.Thread, "_bootstrap_inner")
    def bootstrap(original: Function, thread: threading.Thread) -> None:
        with context:
            original(thread)


class _ImportHook:
    def __init__(self, name: str, around: Callable[[Callable[[], None]], None]) -> None:
        self._name = name
        self._around = around
        self._searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is not None and spec.loader is not None:

            @patch(spec.loader, "exec_module")
            def execute(original: Function, module: ModuleType) -> None:
                self._around(lambda: original(module))

        return spec


def around_import(name: str, around: Callable[[Callable[[], None]], None]) -> None:
    """When the module `name` is imported, call `around` with the function that executes it."""
    if name in sys.modules:
        around(lambda: None)
    else:
        sys.meta_path.insert(0, _ImportHook(name, around))


def after_import(name: str, then: Callable[[ModuleType], None]) -> None:
    """Call `then` with the module `name`, once it has been imported."""

    def around(execute: Callable[[], None]) -> None:
        execute()
        then(sys.modules[name])

    around_import(name, around)
