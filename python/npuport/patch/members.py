"""`NPUPatchHelper`: a patch of a class or a module."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from npuport.language import any_of, tr
from npuport.patch import conditions, imports, private, references
from npuport.patch.body import Body, PatchMeta, mark
from npuport.patch.drift import Expected, fingerprint
from npuport.patch.errors import PatchError
from npuport.patch.lifecycle import Drift, Patch, PatchClass
from npuport.patch.slots import ABSENT, Layer, Slot, slot_for
from npuport.patch.summary import Change, SummaryRow, describe

if TYPE_CHECKING:
    import typing_extensions

    _Target = typing_extensions.TypeVar("_Target", default=Any)
else:
    _Target = TypeVar("_Target")

_WRAPS = object()
# What Python itself writes into a class body.
_NOT_MEMBERS = {
    "__annotate__",
    "__annotate_func__",
    "__annotations__",
    "__classcell__",
    "__classdictcell__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__orig_bases__",
    "__qualname__",
    "__static_attributes__",
}


def wrapper(function: Callable[..., Any]) -> Any:
    """Wrap the member of this name instead of replacing it. Wrappers stack, the latest outermost.

    `function` is given the wrapped function first, and then the call's own arguments.
    """
    return mark(function, _WRAPS, "wrapper")


class MemberPatch(Patch):
    def __init__(
        self, name: str, body: Body, requires: str | Sequence[str], target: object
    ) -> None:
        super().__init__(name, body, requires)
        self.body = body
        self.targets = [target]
        self.names = [name for name in body if name not in _NOT_MEMBERS]
        self.skipped: dict[str, str] = {}
        self.applied: dict[Layer, Slot] = {}

    def describe_target(self) -> str:
        return describe(self.targets[0])

    def select(self, why_not: Callable[[], str | None]) -> str | None:
        if self.targets[0] is None:
            raise TypeError(
                tr("{name} has no target: derive it from NPUPatchHelper[Target]", name=self.name)
            )
        reasons = {
            name: conditions.why_not(self._marks(name, conditions.ConditionalPatch), why_not)
            for name in self.names
        }
        self.skipped = {name: reason for name, reason in reasons.items() if reason}
        if len(self.skipped) < len(self.names):
            return None
        return "; ".join(dict.fromkeys(self.skipped.values())) or tr("it has no members")

    def change(self, targets: list[Any], entry: SummaryRow, *, dry_run: bool) -> None:
        target = _checked(targets[0])
        chosen = [name for name in self.names if name not in self.skipped]
        if drifted := self.drift(target, chosen):
            raise Drift("; ".join(drifted))
        entry["skipped"] = dict(self.skipped)
        if "__classcell__" in self.body and isinstance(target, type) and not dry_run:
            # super() reads this cell, so it now acts as it would in the target's own body.
            self.body["__classcell__"].cell_contents = target
        if not dry_run:
            private.respell(self.body.values(), target, self.name)
        for name in chosen:
            slot, layer = self.slot(target, name), self._layer(target, name)
            slot.check(layer)
            entry["changes"].append(_row(slot, layer))
            if not dry_run:
                self._add(slot, layer, entry)

    def slot(self, target: object, name: str) -> Slot:
        """Where a name of the body goes."""
        return slot_for(target, private.name_in(target, self.name, name))

    def revert(self) -> None:
        for layer, slot in reversed(list(self.applied.items())):
            slot.set_layers([other for other in slot.layers if other is not layer])
            del self.applied[layer]

    def drift(self, target: object, names: Sequence[str]) -> list[str]:
        """How the originals differ from what these members expect."""
        found = []
        for name in names:
            if expected := self.expected(name):
                where, was = f"{describe(target)}.{name}", self.slot(target, name).original()
                if was is ABSENT:
                    found.append(tr("{where} no longer exists", where=where))
                    continue
                try:
                    now = fingerprint(was)
                except PatchError:
                    now = tr("a {kind} without source", kind=type(was).__name__)
                if now not in expected:
                    found.append(
                        tr(
                            "{where} has changed: it is {now}, not {expected}",
                            where=where,
                            now=now,
                            expected=any_of(expected),
                        )
                    )
        return found

    def expected(self, name: str) -> list[str]:
        return [text for texts in self._marks(name, Expected) for text in texts]

    def _marks(self, name: str, kind: type) -> list[Any]:
        return [note for note in self.body.marks[name] if isinstance(note, kind)]

    def _layer(self, target: object, name: str) -> Layer:
        value = self.body[name]
        if isinstance(target, ModuleType) and isinstance(value, staticmethod):
            value = value.__func__
        elif isinstance(target, ModuleType) and isinstance(value, classmethod | property):
            raise TypeError(
                tr(
                    "{name}.{other_name} is a {kind}: modules have none",
                    name=self.name,
                    other_name=name,
                    kind=type(value).__name__,
                )
            )
        elif name in ("__init_subclass__", "__class_getitem__") and callable(value):
            value = classmethod(value)  # As a class statement would have made it.
        wraps = _WRAPS in self.body.marks[name]
        return Layer(self.name, name, value, self.body.locations[name], wraps=wraps)

    def _add(self, slot: Slot, layer: Layer, entry: SummaryRow) -> None:
        is_first = slot.served is not ABSENT and not slot.layers
        if is_first and references.has_identity(slot.served):
            entry["stale"] += references.other_holders(slot.served)
        before = slot.installed
        slot.set_layers([*slot.layers, layer])
        self.applied[layer] = slot
        if slot.installed is before and before is not layer.value and not _shows(slot, layer):
            raise PatchError(
                tr(
                    "{target} ignores an assignment to {name}",
                    target=describe(slot.target),
                    name=slot.name,
                )
            )
        entry["rebound"] += [f"{module.__name__}.{name}" for module, name in slot.followers]
        if is_first and slot.served is not slot.installed:
            entry["stale"] += [
                f"{module.__name__}.{name}"
                for module, name in references.globals_holding(slot.served)
                if name == slot.name or references.has_identity(slot.served)
            ]


def _shows(slot: Slot, layer: Layer) -> bool:
    """Whether a metaclass or a module's class has stored the value somewhere of its own."""
    return getattr(slot.target, slot.name, ABSENT) is layer.value


def _row(slot: Slot, layer: Layer) -> Change:
    action = "wrapped" if layer.wraps else "added" if slot.original() is ABSENT else "replaced"
    if isinstance(layer.value, classmethod | staticmethod):
        kind = type(layer.value).__name__
    else:
        kind = "callable" if callable(layer.value) else "attribute"
    return Change(action=action, kind=kind, name=layer.name if slot.is_global else slot.name)


def _checked(target: object) -> object:
    if not isinstance(target, type | ModuleType):
        raise TypeError(
            tr("NPUPatchHelper patches a class or a module, not {target!r}", target=target)
        )
    return target


def _checked_or_named(target: object) -> object:
    return imports.check_name(target) if isinstance(target, str) else _checked(target)


class NPUPatchHelper(PatchClass, Generic[_Target]):
    """Sets each name in a subclass's body on a class or a module.

    class Fast(NPUPatchHelper[Model]): ...
    class Fast(NPUPatchHelper, target="library.models:Model", requires="library>=2"): ...
    """

    _patch: ClassVar[MemberPatch]

    def __class_getitem__(cls, target: object) -> Any:
        return PatchMeta(cls.__name__, (cls,), {}, target=_checked_or_named(target))

    def __init_subclass__(
        cls, *, target: object = None, requires: str | Sequence[str] = ()
    ) -> None:
        if target is not None:
            _checked_or_named(target)
        elif hasattr(cls, "_patch"):
            target = cls._patch.targets[0]
        cls._patch = MemberPatch(cls.__name__, cls._body, requires, target)


def original(patch: type[NPUPatchHelper[Any]], name: str) -> Any:
    """What `Target.name` would be without its patches. Call a method as `original(...)(self)`."""
    state = patch._patch
    if name.startswith("__") and not name.endswith("__"):
        name = f"_{state.name.lstrip('_')}{name}"
    slot = next((slot for layer, slot in state.applied.items() if layer.name == name), None)
    slot = slot or state.slot(state.load_targets()[0], name)
    if (found := slot.original()) is ABSENT:
        raise PatchError(
            tr(
                "{target} had no {name!r} before it was patched",
                target=describe(slot.target),
                name=name,
            )
        )
    binds = not slot.is_global and hasattr(type(found), "__get__")
    return found.__get__(None, slot.target) if binds else found
