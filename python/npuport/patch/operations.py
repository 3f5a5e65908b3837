"""One edit of a mapping or a list, and the builders `D` and `L` that write them."""

import reprlib
from collections.abc import Iterable, Mapping, MutableMapping
from enum import Enum
from functools import partial
from typing import Any, Self

from npuport.language import tr
from npuport.patch import containers, imports
from npuport.patch.body import running_body
from npuport.patch.naming import name_of
from npuport.patch.summary import describe

DictTarget = MutableMapping[Any, Any] | str
ListTarget = list[Any] | str


class DictMode(Enum):
    MERGE = "merge"
    ADD = "add"
    UPDATE = "update"
    DELETE = "delete"
    REPLACE = "replace"


class ListMode(Enum):
    EXTEND = "extend"
    APPEND = "append"
    PREPEND = "prepend"
    INSERT = "insert"
    REMOVE = "remove"
    REPLACE = "replace"


def _items(data: object) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def _label(data: object) -> str:
    return name_of(data) or reprlib.repr(data)


class PatchOperation:
    """An edit that a `NPUVariablePatcher` will make. To insert, `source` is `(index, items)`."""

    def __init__(
        self,
        source: Any,
        target_obj: DictTarget | ListTarget,
        mode: DictMode | ListMode | str,
        description: str | None = None,
        *,
        _source_name: str | None = None,
    ) -> None:
        self.source = source
        self.target = target_obj
        self.mode: str = mode if isinstance(mode, str) else mode.value
        if isinstance(target_obj, str):
            self.target_name = describe(imports.check_name(target_obj))
        else:
            self.check(target_obj)
            self.target_name = name_of(target_obj) or type(target_obj).__name__
        self.description = description or (
            f"{self.mode.capitalize()} {_source_name or _label(source)} -> {self.target_name}"
        )
        if (body := running_body()) is not None:
            body.events.append(self)

    def check(self, target: object) -> None:
        if not isinstance(target, MutableMapping | list):
            raise TypeError(
                tr(
                    "a variable patch edits a mutable mapping or a list, not {target}",
                    target=reprlib.repr(target),
                )
            )
        modes = [
            mode.value for mode in (DictMode if isinstance(target, MutableMapping) else ListMode)
        ]
        kind = type(target).__name__
        if self.mode not in modes:
            raise ValueError(
                tr(
                    "a {kind} has no mode {mode!r}, only {modes}",
                    kind=kind,
                    mode=self.mode,
                    modes=", ".join(modes),
                )
            )
        takes_keys = self.mode == DictMode.DELETE.value
        if (
            not takes_keys
            and isinstance(target, MutableMapping)
            and not isinstance(self.source, Mapping)
        ):
            raise TypeError(
                tr(
                    "a {kind} is edited with D(a dict), not {source}",
                    kind=kind,
                    source=reprlib.repr(self.source),
                )
            )

    def apply(self) -> None:
        """Make this one edit now. It has no gate and no undo: those are a patch class's."""
        target = imports.resolve(self.target, load=True)
        containers.fill(target, self.step(target)(containers.contents(target)))

    def step(self, target: object) -> containers.Step:
        """The edit of `target`'s contents, with the source as it is now."""
        self.check(target)
        if isinstance(target, MutableMapping):
            is_keys = self.mode == DictMode.DELETE.value and not isinstance(self.source, Mapping)
            entries = dict.fromkeys(_items(self.source)) if is_keys else dict(self.source)
            return partial(_edit_dict, DictMode(self.mode), entries)
        index, items = self.source if self.mode == ListMode.INSERT.value else (0, self.source)
        return partial(_edit_list, ListMode(self.mode), _items(items), index)


def _edit_dict(mode: DictMode, new: dict[Any, Any], old: dict[Any, Any]) -> dict[Any, Any]:
    match mode:
        case DictMode.MERGE:
            return old | new
        case DictMode.ADD:
            return old | {key: value for key, value in new.items() if key not in old}
        case DictMode.UPDATE:
            return old | {key: value for key, value in new.items() if key in old}
        case DictMode.DELETE:
            return {key: value for key, value in old.items() if key not in new}
        case DictMode.REPLACE:
            return new


def _edit_list(mode: ListMode, items: list[Any], index: int, old: list[Any]) -> list[Any]:
    match mode:
        case ListMode.EXTEND | ListMode.APPEND:
            return old + items
        case ListMode.PREPEND | ListMode.INSERT:
            return old[:index] + items + old[index:]
        case ListMode.REMOVE:
            return [item for item in old if item not in items]
        case ListMode.REPLACE:
            return items


class Builder:
    """Queues operations. Each method returns the builder, so that they chain."""

    def __init__(self, data: Any, description: str | None = None) -> None:
        self.data = data
        self.description = description
        self._name = _label(data)
        self._operations: list[PatchOperation] = []

    def get_operations(self) -> list[PatchOperation]:
        return list(self._operations)

    def _queue(
        self, target: Any, mode: DictMode | ListMode, source: object, name: str | None = None
    ) -> Self:
        is_dict = isinstance(mode, DictMode)
        if not isinstance(target, (MutableMapping if is_dict else list, str)):
            builder, kind = (
                ("D", tr("dict or another mutable mapping")) if is_dict else ("L", "list")
            )
            raise TypeError(
                tr(
                    "{builder}({name}) edits a {kind}, and {target} is of type {other_kind}",
                    builder=builder,
                    name=self._name,
                    kind=kind,
                    target=_label(target),
                    other_kind=type(target).__name__,
                )
            )
        self._operations.append(
            PatchOperation(source, target, mode, self.description, _source_name=name or self._name)
        )
        return self


class DictPatch(Builder):
    """Edits of dicts, with the entries of `data`."""

    def __init__(self, data: Mapping[Any, Any], description: str | None = None) -> None:
        if not isinstance(data, Mapping):
            raise TypeError(
                tr("D takes a dict, not {kind}; lists are L's", kind=type(data).__name__)
            )
        super().__init__(data, description)

    def merge_into(self, target_obj: DictTarget) -> Self:
        """`>>`: set every key. Nested dicts are replaced, not merged."""
        return self._queue(target_obj, DictMode.MERGE, self.data)

    def add_to(self, target_obj: DictTarget) -> Self:
        """`+`: set the keys that the target lacks."""
        return self._queue(target_obj, DictMode.ADD, self.data)

    def update_in(self, target_obj: DictTarget) -> Self:
        """`|`: set the keys that the target has."""
        return self._queue(target_obj, DictMode.UPDATE, self.data)

    def replace_in(self, target_obj: DictTarget) -> Self:
        """`<<`: empty the target, then fill it."""
        return self._queue(target_obj, DictMode.REPLACE, self.data)

    def delete_keys_from(self, target_obj: DictTarget, keys: Iterable[Any]) -> Self:
        """Delete those of `keys` that the target has."""
        listed = [keys] if isinstance(keys, str) else list(keys)
        return self._queue(target_obj, DictMode.DELETE, listed, _label(keys))

    __rshift__ = merge_into
    __add__ = add_to
    __or__ = update_in
    __lshift__ = replace_in


class ListPatch(Builder):
    """Edits of lists, with the items of `data`: a list, a tuple or one item."""

    def extend_to(self, target_obj: ListTarget) -> Self:
        """`>>`: add the items at the end."""
        return self._queue(target_obj, ListMode.EXTEND, self.data)

    def append_to(self, target_obj: ListTarget) -> Self:
        """`+`: the same as `extend_to`."""
        return self._queue(target_obj, ListMode.APPEND, self.data)

    def prepend_to(self, target_obj: ListTarget) -> Self:
        """`*`: add the items at the front, in their order."""
        return self._queue(target_obj, ListMode.PREPEND, self.data)

    def insert_at(self, target_obj: ListTarget, index: int) -> Self:
        """Add the items before position `index`, in their order."""
        return self._queue(target_obj, ListMode.INSERT, (index, self.data))

    def remove_from(self, target_obj: ListTarget) -> Self:
        """`-`: remove every occurrence of each item."""
        return self._queue(target_obj, ListMode.REMOVE, self.data)

    def replace_in(self, target_obj: ListTarget) -> Self:
        """`<<`: empty the target, then fill it."""
        return self._queue(target_obj, ListMode.REPLACE, self.data)

    __rshift__ = extend_to
    __add__ = append_to
    __mul__ = prepend_to
    __sub__ = remove_from
    __lshift__ = replace_in


def D(data: Mapping[Any, Any], desc: str | None = None) -> DictPatch:
    """Begin an edit of a dict. `desc` takes the place of its line in the log."""
    return DictPatch(data, desc)


def L(data: object, desc: str | None = None) -> ListPatch:
    """Begin an edit of a list. `desc` takes the place of its line in the log."""
    return ListPatch(data, desc)
