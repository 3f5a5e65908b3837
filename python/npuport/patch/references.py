"""Finds the other places that hold a patched object: from-imports, registries, defaults."""

import gc
import sys
from collections.abc import Iterator
from enum import Enum
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from npuport.patch.summary import describe

Global = tuple[ModuleType, str]

_INTERNED = (type(None), int, float, complex, str, bytes, tuple, frozenset, Enum, ModuleType)
_DEPTH = 3
_BREADTH = 64


def _namespaces() -> Iterator[tuple[ModuleType, dict[str, Any]]]:
    """Each loaded module, but for this package's own. A lazy module is not woken."""
    for module in {id(module): module for module in list(sys.modules.values())}.values():
        if issubclass(type(module), ModuleType):
            namespace = object.__getattribute__(module, "__dict__")
            if namespace.get("__package__") != __package__:
                yield module, namespace


def globals_holding(value: object) -> list[Global]:
    return [
        (module, name)
        for module, namespace in _namespaces()
        if id(value) in map(id, list(namespace.values()))
        for name, held in list(namespace.items())
        if held is value
    ]


def has_identity(value: object) -> bool:
    """Whether two variables that hold this very object must have got it from one place."""
    return not isinstance(value, _INTERNED)


def belongs_to(value: Any, module: ModuleType) -> bool:
    """Whether `value` is the module's own or its submodules', and not one that it only imported."""
    if not hasattr(value, "__qualname__"):
        return has_identity(value)
    return f"{getattr(value, '__module__', '')}.".startswith(f"{module.__name__}.")


def was_assigned(module: ModuleType, name: str) -> bool:
    """Whether the global was set by a statement such as `reference = library.f`, not an import."""
    import dis
    from itertools import pairwise

    if (code := _code_of(module)) is None:
        return False
    steps = (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    sources = {
        before.opname
        for before, step in pairwise(steps)
        if step.opname in ("STORE_NAME", "STORE_GLOBAL") and step.argval == name
    }
    return bool(sources) and "IMPORT_FROM" not in sources


def _code_of(module: ModuleType) -> CodeType | None:
    """The module's top-level code. Under `python -c`, only its running frame has that."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is vars(module) and frame.f_code.co_name == "<module>":
            return frame.f_code
        frame = frame.f_back
    spec: Any = vars(module).get("__spec__")
    try:
        code: CodeType | None = spec.loader.get_code(spec.name)
    except (AttributeError, ImportError, OSError):
        return None
    return code


def globals_used_by(value: object, library: str) -> set[tuple[str, str]]:
    """The (module, name) of each global that a replacement reads, itself or through its helpers.

    Rebinding one of those would make a replacement that calls the original call itself.
    """
    used: set[tuple[str, str]] = set()
    seen: set[int] = set()
    queue: list[Any] = [value]
    while queue:
        item = queue.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, classmethod | staticmethod):
            queue.append(item.__func__)
        elif isinstance(item, type) and item is value:
            queue += vars(item).values()
        elif isinstance(item, FunctionType):
            queue.append(getattr(item, "__wrapped__", None))
            module = item.__globals__.get("__name__", "")
            if item is value or module.partition(".")[0] != library:
                names = set(names_in(item.__code__)) & item.__globals__.keys()
                used |= {(module, name) for name in names}
                queue += (item.__globals__[name] for name in names)
    return used


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def other_holders(value: object) -> list[str]:
    """The functions, classes and global containers that hold `value`. None can be rebound."""
    namespaces = {id(namespace): namespace for _, namespace in _namespaces()}
    found: set[str] = set()
    seen = {id(value)}
    level: tuple[object, ...] = (value,)
    for _ in range(_DEPTH):
        inner = set(map(id, level)) - {id(value)}
        outer = []
        for holder in gc.get_referrers(*level):
            if id(holder) in namespaces:
                module = holder.get("__name__")
                found |= {f"{module}.{name}" for name, held in holder.items() if id(held) in inner}
            elif type(holder) is FunctionType or issubclass(type(holder), type):
                found.add(describe(holder))
            elif holder is not level and id(holder) not in seen and type(holder) is not FrameType:
                seen.add(id(holder))
                outer.append(holder)
        if not outer:
            break
        level = tuple(outer[:_BREADTH])
    own = (f"{describe(value)}.", f"{__package__}.")
    return sorted(name for name in found if not f"{name}.".startswith(own))
