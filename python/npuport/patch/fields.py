"""Attributes that a class has copied elsewhere or treats apart: fields, slots and enum members."""

import copy
import enum
from collections.abc import Iterator
from types import FunctionType, MemberDescriptorType
from typing import Any

from npuport.language import tr


def why_ineffective(target: type, name: str, value: Any) -> str | None:
    """Why setting the attribute would not do what the same line does in the class's own body."""
    is_plain = not hasattr(type(value), "__get__")
    if name == "__slots__":
        return tr("a class's slots are fixed when it is made")
    if issubclass(target, enum.Enum) and (
        name in target.__members__ or (is_plain and not name.startswith("_"))
    ):
        return tr("an enum's members are fixed when it is made; replace the enum in its module")
    if hasattr(type(value), "__set__"):
        return None
    remedy = tr("; use a @wrapper on its constructor")
    if name in _foreign_fields(target):
        return tr("the field's default was copied when the class was made{remedy}", remedy=remedy)
    held = next((vars(owner)[name] for owner in target.__mro__ if name in vars(owner)), None)
    if isinstance(held, MemberDescriptorType) and not name.startswith("__"):
        return tr("it is a slot of the instances{remedy}", remedy=remedy)
    if (field := _field(target, name)) is None:
        return None
    if isinstance(value, type(field)) or type(value).__hash__ is None:
        return tr("a dataclass's default must be a plain, immutable value{remedy}", remedy=remedy)
    if _has_factory(field):
        return tr("its default comes from a factory{remedy}", remedy=remedy)
    for owner in _heirs(target, name):
        if (owner is target or "__init__" in vars(owner)) and not _takes_default(owner, name):
            return tr(
                "{owner} has no generated __init__ with a default for it{remedy}",
                owner=owner.__name__,
                remedy=remedy,
            )
    return None


def _foreign_fields(target: type) -> set[str]:
    """Those of pydantic, attrs and named tuples."""
    names = {*getattr(target, "__pydantic_fields__", ())}
    names.update(field.name for field in getattr(target, "__attrs_attrs__", ()))
    return names.union(getattr(target, "_fields", ()) if issubclass(target, tuple) else ())


def _field(target: type, name: str) -> Any:
    """The dataclass field of that name, unless instances read it from the class."""
    field = getattr(target, "__dataclass_fields__", {}).get(name)
    if field is None or field._field_type.name == "_FIELD_CLASSVAR":
        return None
    return field if field.init or _has_factory(field) else None


def _has_factory(field: Any) -> bool:
    return callable(field.default_factory)


def _heirs(target: type, name: str) -> Iterator[type]:
    """The class, and the dataclasses below it that have not declared the field again."""
    yield target
    pending: list[type] = list(target.__subclasses__())
    while pending:
        heir = pending.pop()
        pending += heir.__subclasses__()
        if vars(heir).get("__dataclass_fields__", {}).get(name) is _field(target, name):
            yield heir


def _generated_init(owner: type) -> FunctionType | None:
    function: Any = vars(owner).get("__init__")
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    if isinstance(function, FunctionType) and function.__code__.co_filename == "<string>":
        return function
    return None


def _defaults(init: FunctionType) -> dict[str, Any]:
    positional = init.__code__.co_varnames[: init.__code__.co_argcount]
    given = zip(reversed(positional), reversed(init.__defaults__ or ()), strict=False)
    return dict(reversed(list(given))) | (init.__kwdefaults__ or {})


def _takes_default(owner: type, name: str) -> bool:
    init = _generated_init(owner)
    return init is not None and name in _defaults(init)


class DataclassDefault:
    """A field's default, where `fields()` and each generated `__init__` keep it."""

    def __init__(self, target: type, name: str) -> None:
        self._target, self._name, self._field = target, name, _field(target, name)

    @classmethod
    def of(cls, target: type, name: str) -> "DataclassDefault | None":
        field = _field(target, name)
        is_plain = field is not None and not _has_factory(field)
        return cls(target, name) if is_plain and _takes_default(target, name) else None

    def set(self, value: Any) -> None:
        field = copy.copy(self._field)  # The class's bases share the original.
        field.default = value
        self._install(field)

    def restore(self) -> None:
        self._install(self._field)

    def _install(self, field: Any) -> None:
        name, default = self._name, field.default
        for owner in list(_heirs(self._target, name)):
            vars(owner)["__dataclass_fields__"][name] = field
            if (init := _generated_init(owner)) is None:
                continue
            keywords = init.__kwdefaults__ or {}
            if name in keywords:
                keywords[name] = default
            else:
                init.__defaults__ = tuple(
                    default if each == name else value
                    for each, value in _defaults(init).items()
                    if each not in keywords
                )
