"""Makes `__name` in a patch mean what it does in the target, and not `_Patch__name`."""

import functools
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from npuport.patch.references import names_in


def _prefix(class_name: str) -> str:
    return f"_{class_name.lstrip('_')}"


def _functions(member: Any, seen: set[int]) -> Iterator[FunctionType]:
    """Those that a member is made of, under its decorators too."""
    if id(member) in seen:
        return
    seen.add(id(member))
    parts: list[Any] = []
    if isinstance(member, FunctionType):
        yield member
        for cell in member.__closure__ or ():
            try:
                parts.append(cell.cell_contents)
            except ValueError:  # A variable that has no value yet.
                continue
    elif isinstance(member, property):
        parts = [member.fget, member.fset, member.fdel]
    elif isinstance(member, classmethod | staticmethod):
        parts = [member.__func__]
    elif isinstance(member, functools.cached_property | functools.partialmethod):
        parts = [member.func]
    elif callable(member) and not isinstance(member, type):
        parts = [getattr(member, "__dict__", {}).get("__wrapped__")]
    for part in parts:
        yield from _functions(part, seen)


def _uses(owner: type, name: str) -> bool:
    """As a member, or in its methods, as for an attribute of its instances."""
    return name in vars(owner) or any(
        name in names_in(function.__code__)
        for member in vars(owner).values()
        for function in _functions(member, set())
    )


def name_in(target: Any, patch: str, name: str) -> str:
    """The target's spelling of a name in the class `patch`. One that it lacks stays the patch's."""
    if not name.startswith(f"{_prefix(patch)}__"):
        return name
    written = name.removeprefix(_prefix(patch))
    if isinstance(target, ModuleType):
        return written if written in vars(target) else name
    spellings = ((owner, _prefix(owner.__name__) + written) for owner in target.__mro__)
    return next((spelling for owner, spelling in spellings if _uses(owner, spelling)), name)


def respell(members: Iterable[Any], target: Any, patch: str) -> None:
    """Have a patch's functions read and write the target's private names."""

    def respelled(code: CodeType) -> CodeType:
        return code.replace(
            co_names=tuple(name_in(target, patch, name) for name in code.co_names),
            co_consts=tuple(respelled(c) if isinstance(c, CodeType) else c for c in code.co_consts),
        )

    for member in members:
        for function in _functions(member, set()):
            code = function.__code__
            is_own = patch in code.co_qualname.split(".")
            if is_own and any(name.startswith(f"{_prefix(patch)}__") for name in names_in(code)):
                function.__code__ = respelled(code)
