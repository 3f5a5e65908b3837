"""Targets named by string, and callbacks for the end of an import."""

import importlib
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec
from itertools import accumulate
from types import ModuleType
from typing import Any

from npuport.language import tr
from npuport.patch import summary
from npuport.patch.errors import PatchError

_callbacks: dict[Callable[[], None], frozenset[str]] = {}
_searching: set[tuple[object, str]] = set()


class NotImported(Exception):
    """The module that holds a target has not been imported yet, or not to its end."""


def check_name(name: str) -> str:
    modules, colon, attributes = name.partition(":")
    parts = modules.split(".") + (attributes.split(".") if colon else [])
    if not all(part.isidentifier() for part in parts):
        raise ValueError(
            tr("{name!r} is not of the form 'package.module' or 'package.module:Name'", name=name)
        )
    return name


def modules_of(name: str) -> list[str]:
    """The modules on the way to a target. Without a colon, the last few may be attributes."""
    return list(accumulate(name.partition(":")[0].split("."), "{}.{}".format))


def is_running(module: str) -> bool:
    """Whether the import of `module` has begun and not ended."""
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False)


def exists(module: str) -> bool:
    """Whether `module` could be imported. Its parent, if it has one, gets imported."""
    from importlib.util import find_spec

    try:
        return sys.modules.get(module) is not None or find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def resolve(target: object, *, load: bool = False) -> Any:
    """The object that a string names, or `target` itself. Imports modules only with `load`."""
    if not isinstance(target, str):
        return target
    reached = ""
    for module in modules_of(target):
        if sys.modules.get(module) is None:
            if (reached or load) and not exists(module):
                break
            if not load:
                raise NotImported(module)
            importlib.import_module(module)
        reached = module
    if not reached:
        raise PatchError(
            tr(
                "cannot patch {target}: {module} is not installed",
                target=target,
                module=modules_of(target)[0],
            )
        )
    if is_running(reached):
        raise NotImported(reached)
    found = sys.modules[reached]
    for part in target.replace(":", ".").split(".")[reached.count(".") + 1 :]:
        try:
            found = getattr(found, part)
        except AttributeError:
            raise PatchError(
                tr(
                    "cannot patch {target}: {reached} has no {part!r}",
                    target=target,
                    reached=reached,
                    part=part,
                )
            ) from None
        reached += f".{part}"
    return found


def after_import(modules: Iterable[str], callback: Callable[[], None]) -> None:
    """Call `callback` each time the import of one of `modules` ends, until it is cancelled."""
    _callbacks[callback] = frozenset(modules)
    if Watcher not in sys.meta_path:
        sys.meta_path.insert(0, Watcher)
    for module in filter(is_running, _callbacks[callback]):
        _watch(sys.modules[module].__spec__)


def cancel(callback: Callable[[], None]) -> None:
    # The finder stays: another import may be part of the way through sys.meta_path.
    _callbacks.pop(callback, None)


def is_searching(finder: object, name: str) -> bool:
    """Whether `finder` is being asked in the course of its own `find_elsewhere`."""
    return (finder, name) in _searching


def find_elsewhere(finder: object, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """The spec that the finders other than `finder` give, even those that ask it in turn."""
    if is_searching(finder, name):
        return None
    _searching.add((finder, name))
    try:
        others = [other for other in sys.meta_path if hasattr(other, "find_spec")]
        return next(filter(None, (other.find_spec(name, path) for other in others)), None)
    finally:
        _searching.discard((finder, name))


class Watcher:
    """A finder that changes nothing of how a module is found or loaded."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not any(name in modules for modules in _callbacks.values()):
            return None
        spec = find_elsewhere(cls, name, path)
        _watch(spec)
        return spec


def _watch(spec: ModuleSpec | None) -> None:
    """Have `spec` announce the end of its import.

    importlib clears `spec._initializing` at that moment. Unlike a wrapped loader, this also serves
    for an import that is already under way, as it is whenever a library and its plugin import each
    other.
    """
    if spec is None or hasattr(spec, "_npuport_watched"):
        return
    plain = type(spec)

    def announce(self: ModuleSpec, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        if name == "_initializing" and not value:
            self.__class__ = plain
            if self.name in sys.modules:  # A failed import has been taken out by now.
                _imported(self.name)

    members = {"__setattr__": announce, "_npuport_watched": True}
    spec.__class__ = type(plain.__name__, (plain,), members)


def _imported(module: str) -> None:
    """Run the callbacks. One that fails does not hold back the rest, but does fail the import."""
    parent, _, child = module.rpartition(".")
    if parent in sys.modules:  # importlib does this next, but not after a failure.
        setattr(sys.modules[parent], child, sys.modules[module])
    errors = []
    was_importing, summary.importing = summary.importing, True
    try:
        for callback in list(_callbacks):
            if module in _callbacks.get(callback, ()):
                try:
                    callback()
                except Exception as error:
                    errors.append(error)
        if not was_importing:
            summary.print_news()
    finally:
        summary.importing = was_importing
    if errors:
        raise errors[0]
