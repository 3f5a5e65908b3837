"""The history of each patched mapping and list, from which any one patch can be taken out.

Undoing replays the history without that patch. What other code did to the container in the
meantime is part of the history too, so it survives.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from npuport.language import tr
from npuport.patch.errors import PatchError

Step = Callable[[Any], Any]
"""Gives new contents for old ones."""

_histories: dict[int, "_History"] = {}


def contents(container: Any) -> Any:
    """A plain, shallow copy."""
    return dict(container.items()) if isinstance(container, Mapping) else list(container)


def edit(container: Any, owner: object, step: Step) -> None:
    history = _histories.setdefault(id(container), _History(container))
    history.notice_others()
    history.write(step(history.seen))
    history.steps.append((owner, step))


def withdraw(owner: object) -> None:
    """Make every container what it would be had `owner` never edited it."""
    for key, history in list(_histories.items()):
        if owner in history.owners():
            history.notice_others()
            kept = [(other, step) for other, step in history.steps if other is not owner]
            replayed = history.first
            for _, step in kept:
                replayed = step(replayed)
            history.write(replayed)
            history.steps = kept
        if not history.owners():
            del _histories[key]


class _History:
    def __init__(self, container: Any) -> None:
        self.container = container
        self.first = self.seen = contents(container)
        self.steps: list[tuple[object, Step]] = []

    def owners(self) -> set[object]:
        return {owner for owner, _ in self.steps} - {None}

    def notice_others(self) -> None:
        now = contents(self.container)
        if _identities(now) != _identities(self.seen):
            redo = _redo_in_dict if isinstance(now, dict) else _redo_in_list
            self.steps.append((None, partial(redo, self.seen, now)))
            self.seen = now

    def write(self, wanted: Any) -> None:
        try:
            fill(self.container, wanted)
        except BaseException:  # A subclass may reject one entry after it has taken others.
            fill(self.container, self.seen)
            raise
        self.seen = contents(self.container)


def _identities(held: Any) -> list[object]:
    if isinstance(held, dict):
        return [(key, _identity(value)) for key, value in held.items()]
    return [id(item) for item in held]


def _identity(value: object) -> object:
    """`==` on a tensor is no truth value. But os.environ makes its strings anew for each read."""
    return (type(value), value) if type(value) in (str, bytes, int) else id(value)


def _holds(held: dict[Any, Any], key: object, value: object) -> bool:
    return key in held and _identity(held[key]) == _identity(value)


def fill(container: Any, wanted: Any) -> None:
    """Give `container` these contents in this order, touching as few entries as that allows."""
    now = contents(container)
    if isinstance(container, list):
        if _identities(now) != _identities(wanted):
            container[:] = wanted
        return
    if isinstance(container, dict):
        _fill_in_order(container, now, wanted)
    else:  # It has an order of its own, and may have entries that cannot be deleted.
        for key in now.keys() - wanted.keys():
            del container[key]
        for key, value in wanted.items():
            if not _holds(now, key, value):
                container[key] = value
    # A lazy registry may take an assignment, and go on answering from somewhere else.
    after = contents(container)
    ignored = [key for key in now if key not in wanted and key in after]
    ignored += [key for key in wanted if key not in after and key not in container]
    if ignored:
        raise PatchError(
            tr(
                "this {kind} ignores a change of {ignored!r}",
                kind=type(container).__name__,
                ignored=ignored[0],
            )
        )


def _fill_in_order(container: dict[Any, Any], now: dict[Any, Any], wanted: dict[Any, Any]) -> None:
    order = list(wanted)
    in_place = 0
    for key in now:
        if order[in_place : in_place + 1] == [key]:
            in_place += 1
        else:
            del container[key]
    for index, (key, value) in enumerate(wanted.items()):
        if index >= in_place or now[key] is not value:
            container[key] = value


def _redo_in_dict(before: Any, after: Any, held: dict[Any, Any]) -> dict[Any, Any]:
    """Do to `held` what turned `before` into `after`."""
    written = {key: new for key, new in after.items() if not _holds(before, key, new)}
    return {key: old for key, old in held.items() if key in after or key not in before} | written


def _redo_in_list(before: Any, after: Any, held: list[Any]) -> list[Any]:
    """`after`, less the items that `held` has lost since `before`, and with those it regained."""
    surplus = Counter(map(id, before))
    surplus.subtract(map(id, held))
    result = []
    for item in reversed(after):
        if surplus[id(item)] > 0:
            surplus[id(item)] -= 1
        else:
            result.append(item)
    result.reverse()
    for index, item in enumerate(held):
        if surplus[id(item)] < 0:
            surplus[id(item)] += 1
            result.insert(index, item)
    return result
