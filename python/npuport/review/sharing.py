"""The one place where a review's outcome is cleaned, before anything is rendered from it."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from types import SimpleNamespace
from typing import Any

from npuport._native import scan as native_scan
from npuport.diagnostics import Diagnostic
from npuport.review.result import ReviewResult
from npuport.review.suspects import suspects
from npuport.sharing import Cleaner

# By field. Any text that is not named here is cleaned as a message.
_CODES = {"state", "kind", "verdict", "how", "reference", "device"}
_WRITTEN = {"before", "after", "version", "command"}
_PRINTED = {"output", "error", "process", "name", "expected", "found", "files"}
_NEVER_SHOWN = {"ported_files", "reached", "blockers", "advice"}
_UNSHOWN_OF_SCAN = ("files", "environment")
_PLAIN = (Enum, int, float)


def shareable(outcome: ReviewResult) -> ReviewResult:
    """A copy that holds no credential, and no absolute path that the user did not type.

    Its statements may be masked, so it gives no fingerprints. Its port's files are as they were.
    """
    request, port = outcome.request, outcome.port
    cleaner = Cleaner(
        port.root,
        typed=filter(None, [request.source, *request.commands, *port.manifest.commands]),
        quoted=(
            e.blocker.before for e in [*outcome.blocker_list.blockers, *outcome.blocker_list.advice]
        ),
    )
    blocker_list = copy.copy(outcome.blocker_list)
    blocker_list.blockers = _clean(blocker_list.blockers, cleaner)
    blocker_list.advice = _clean(blocker_list.advice, cleaner)
    blocker_list.not_emulated = _clean(blocker_list.not_emulated, cleaner)
    manifest = replace(port.manifest, commands=_clean(port.manifest.commands, cleaner, "command"))
    return replace(
        outcome,
        request=replace(
            request,
            source=cleaner.secrets(request.source),
            commands=_clean(request.commands, cleaner, "command"),
        ),
        scan=replace(outcome.scan, **_changed_fields(outcome.scan, cleaner, _UNSHOWN_OF_SCAN)),
        port=replace(port, manifest=manifest),
        blocker_list=blocker_list,
        proposals=_clean(outcome.proposals, cleaner),
        suspects=suspects(outcome.scan, port, outcome.verification, cleaner.secrets),
        verification=_clean(outcome.verification, cleaner),
    )


@cache
def _field_names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind) if each.name not in _CODES | _NEVER_SHOWN]


def _changed_fields(value: Any, cleaner: Cleaner, but: Collection[str] = ()) -> dict[str, Any]:
    changed = {}
    kind: type = type(value)
    for name in _field_names(kind):
        own = getattr(value, name)
        if own and name not in but and own is not (cleaned := _clean(own, cleaner, name)):
            changed[name] = cleaned
    return changed


def _clean_text(text: str, cleaner: Cleaner, field: str) -> str:
    if field == "file":
        return cleaner.file(text)
    if field in _WRITTEN:
        return cleaner.secrets(text)
    return cleaner.output(text) if field in _PRINTED else cleaner.message(text)


def _clean(value: Any, cleaner: Cleaner, field: str = "") -> Any:
    """What needs no cleaning is not copied."""
    if value is None or isinstance(value, _PLAIN) or field in _CODES or field in _NEVER_SHOWN:
        return value
    if isinstance(value, str):
        cleaned = _clean_text(value, cleaner, field)
        return value if cleaned == value else cleaned
    if isinstance(value, Diagnostic):
        return cleaner.finding(value)
    if isinstance(value, list | tuple):
        if not value:
            return value
        items = (_clean(item, cleaner, field) for item in value)
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if is_dataclass(value) and not isinstance(value, type):
        changed = _changed_fields(value, cleaner)
        return replace(value, **changed) if changed else value
    if isinstance(value, Mapping):
        return {key: _clean(item, cleaner, key) for key, item in value.items()}
    if type(value).__module__ == native_scan.__name__:
        # A struct of C++ is read-only, so an object with the same attributes takes its place.
        bound = [name for name, member in vars(type(value)).items() if isinstance(member, property)]
        return SimpleNamespace(**{n: _clean(getattr(value, n), cleaner, n) for n in bound})
    return value
