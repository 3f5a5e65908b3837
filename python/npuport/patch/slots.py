"""The layers on each patched attribute: the original, one replacement, any number of wrappers.

The attribute is rebuilt from its layers whenever one comes or goes, so they can go in any order.
A replacement is set on the target as it is, and nothing stands between it and its callers.
"""

import abc
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from npuport.language import tr
from npuport.patch import fields, references
from npuport.patch.errors import PatchConflict, PatchError
from npuport.patch.references import Global
from npuport.patch.summary import describe
from npuport.patch.wrapping import wrap

ABSENT: Any = object()

slots: list["Slot"] = []
counting_calls = False


class Layer:
    """One member of one patch."""

    def __init__(self, patch: str, name: str, value: Any, location: str, *, wraps: bool) -> None:
        self.patch = patch
        self.name = name
        self.value = value
        self.location = location
        self.wraps = wraps
        self.called: bool | None = None
        """None while calls are not counted, or cannot be."""

    def over(self, inner: Any) -> Any:
        """What the attribute becomes with this layer on `inner`."""
        own = _function(self.value)
        result = _wrapped(inner, own, like=own) if self.wraps else self.value
        if counting_calls and isinstance(_function(result), FunctionType):
            self.called = bool(self.called)
            return _wrapped(result, self._count, like=_function(result))
        return result

    def _count(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self.called = True
        return function(*args, **kwargs)


def _function(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    return member.__func__ if isinstance(member, classmethod | staticmethod) else member


def _wrapped(inner: Any, wrapper: Callable[..., Any], *, like: Callable[..., Any]) -> Any:
    """The same kind of member as `inner`, whose calls become `wrapper(inner, ...)`."""
    call = wrap(_function(inner), wrapper, like=like)
    if isinstance(inner, property):
        return inner.getter(call)
    return type(inner)(call) if isinstance(inner, classmethod | staticmethod) else call


class Slot:
    """One attribute of a class or a module."""

    def __init__(self, target: Any, name: str) -> None:
        self.target = target
        self.name = name
        self.layers: list[Layer] = []
        self.is_global = isinstance(target, ModuleType)
        # A lazy module makes its attributes on request.
        self.served = getattr(target, name, ABSENT) if self.is_global else ABSENT
        self.base = self.installed = vars(target).get(name, ABSENT)
        self.is_shared = self.served is not ABSENT and references.belongs_to(self.served, target)
        """Whether other modules' from-imports of the attribute follow it."""
        self.followers: list[Global] = []
        self.bystanders: list[Global] = []
        """The globals that held a replacement before it was installed: its own definition, say."""
        self._default = None if self.is_global else fields.DataclassDefault.of(target, name)

    def original(self) -> Any:
        """What the attribute would be without its layers, as its class or module stores it."""
        if self.base is not ABSENT:
            return self.base
        parents = () if self.is_global else self.target.__mro__[1:]
        inherited = (vars(parent)[self.name] for parent in parents if self.name in vars(parent))
        return next(inherited, self.served)

    def check(self, layer: Layer) -> None:
        where = f"{describe(self.target)}.{self.name}"
        rival = next((other for other in self.layers if not other.wraps), None)
        if layer.wraps:
            if not callable(_function(rival.value if rival else self.original())):
                raise PatchError(
                    tr(
                        "{patch} wraps {where}, and there is no such function",
                        patch=layer.patch,
                        where=where,
                    )
                )
        elif rival:
            raise PatchConflict(
                tr(
                    "{patch} ({location}) replaces {where}, which {other_patch} "
                    "({other_location}) already replaces. Undo one, or make one a @wrapper.",
                    patch=layer.patch,
                    location=layer.location,
                    where=where,
                    other_patch=rival.patch,
                    other_location=rival.location,
                )
            )
        elif not self.is_global and (
            reason := fields.why_ineffective(self.target, self.name, layer.value)
        ):
            raise PatchError(
                tr(
                    "{patch} cannot set {where}: {reason}",
                    patch=layer.patch,
                    where=where,
                    reason=reason,
                )
            )

    def set_layers(self, layers: list[Layer]) -> None:
        if (now := vars(self.target).get(self.name, ABSENT)) is not self.installed:
            # Other code has set it since. That is kept, and the from-imports go back to their own.
            if self.is_shared and self.layers:
                self._rebind(self.installed, self.served, [])
            self.base = self.installed = now
            self.is_shared, self.followers = False, []
        value = self.original()
        for layer in sorted(layers, key=lambda layer: layer.wraps):
            # With its replacement undone, a wrapper of an added name has nothing left to wrap.
            if not layer.wraps or callable(_function(value)):
                value = layer.over(value)
        self._install(value if layers else self.base, layers)
        self.layers = layers
        if self in slots:
            slots.remove(self)
        if layers:
            slots.append(self)
        for heir in [slot for slot in slots if slot._inherits_from(self)]:
            heir.set_layers(heir.layers)

    def _inherits_from(self, other: "Slot") -> bool:
        inherits = self.name == other.name and self.base is ABSENT and not self.is_global
        return inherits and other.target in self.target.__mro__[1:]

    def _install(self, value: Any, layers: list[Layer]) -> None:
        old, new = (self.served if held is ABSENT else held for held in (self.installed, value))
        follows = self.is_shared and old is not new
        if follows and layers and references.has_identity(new):
            self.bystanders += references.globals_holding(new)
        if value is not ABSENT:
            setattr(self.target, self.name, value)
        elif self.installed is not ABSENT:
            delattr(self.target, self.name)
        self.installed = vars(self.target).get(self.name, ABSENT)
        if follows:
            self._rebind(old, new, layers)
        if self._default and layers and not hasattr(type(value), "__set__"):
            self._default.set(value)
        elif self._default:
            self._default.restore()
        if isinstance(self.target, abc.ABCMeta):
            _update_abstract_methods(self.target)

    def _rebind(self, old: object, new: object, layers: list[Layer]) -> None:
        library = self.target.__name__.partition(".")[0]
        self.followers = self._holders(old)
        if old is self.served:  # Those who mean the original, and not the name, keep it.
            needed = set[tuple[str, str]]().union(
                *(references.globals_used_by(layer.value, library) for layer in layers)
            )
            self.followers = [
                (module, name)
                for module, name in self.followers
                if (module.__name__, name) not in needed
                and (
                    module.__name__.partition(".")[0] == library
                    or not references.was_assigned(module, name)
                )
            ]
        for module, name in self.followers:
            vars(module)[name] = new

    def _holders(self, value: object) -> list[Global]:
        """The globals that hold `value` because they imported it from here."""
        if not references.has_identity(value):
            return [
                (module, name) for module, name in self.followers if vars(module).get(name) is value
            ]
        taken = [(self.target, self.name), *self.bystanders]
        for other in slots:
            if other is not self:
                taken += [(other.target, other.name), *other.followers]
        return [at for at in references.globals_holding(value) if at not in taken]


def _update_abstract_methods(owner: type) -> None:
    abc.update_abstractmethods(owner)
    heirs: list[type] = type.__subclasses__(owner)
    for heir in heirs:
        _update_abstract_methods(heir)


def slot_for(target: Any, name: str) -> Slot:
    """The slot of an attribute. A from-import of a patched global is that global's slot."""
    for slot in slots:
        if (slot.target is target and slot.name == name) or (target, name) in slot.followers:
            return slot
    held = vars(target).get(name, ABSENT)
    for slot in slots:
        if slot.is_shared and slot.installed is held and (target, name) in slot._holders(held):
            return slot
    return Slot(target, name)
