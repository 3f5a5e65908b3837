"""What became of each patch, and how that is shown."""

import os
import sys
from types import ModuleType
from typing import Any, Literal, TypedDict

from npuport.language import all_of, tr, translatable

Status = Literal["applied", "waiting", "skipped", "drifted", "failed"]
STATUS_NAMES = {
    "applied": translatable("applied"),
    "waiting": translatable("waiting"),
    "skipped": translatable("skipped"),
    "drifted": translatable("drifted"),
    "failed": translatable("failed"),
}
_STALE_SHOWN = 8


class Change(TypedDict):
    action: str
    kind: str
    name: str


class SummaryRow(TypedDict):
    """A patch, as `get_patch_summary` gives it."""

    target: str
    patch_class: str
    location: str
    status: Status
    reason: str
    changes: list[Change]
    conditions: list[str]
    skipped: dict[str, str]
    rebound: list[str]
    stale: list[str]


entries: dict[object, SummaryRow] = {}
"""By owner, in the order in which they were first asked for."""

quiet = False
"""Set by the command line, which prints a report of its own."""

importing = False
"""Set while an import sets patches off. The program has not asked for what they print."""

_shown: dict[object, SummaryRow] | None = None


def new_entry(target: str, patch: str, location: str) -> SummaryRow:
    return SummaryRow(
        target=target,
        patch_class=patch,
        location=location,
        status="applied",
        reason="",
        changes=[],
        conditions=[],
        skipped={},
        rebound=[],
        stale=[],
    )


def describe(thing: object) -> str:
    """The dotted name of a class, function or module. A string stands for itself."""
    if isinstance(thing, str):
        return thing.replace(":", ".")
    if isinstance(thing, ModuleType):
        return thing.__name__
    named: Any = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}.{named.__qualname__}"


def get_patch_summary() -> list[SummaryRow]:
    """A copy of the entry of each patch that was asked for and has not been undone."""
    from copy import deepcopy

    return deepcopy(list(entries.values()))


def record_patch_entry(target_obj: object, patch_obj: object, changes: list[Change]) -> None:
    """Add a change that was made by other means to the summary."""
    from npuport.patch.body import caller, location

    entry = new_entry(describe(target_obj), describe(patch_obj), location(caller()))
    for change in changes:
        if missing := sorted(Change.__required_keys__ - change.keys()):
            raise ValueError(
                tr("the change {change!r} lacks {missing}", change=change, missing=all_of(missing))
            )
        entry["changes"].append(change.copy())
    entries[object()] = entry


def print_patch_summary() -> None:
    """Print every patch with its changes, or the reason why it made none. Only rank 0 prints."""
    global _shown
    _shown = dict(entries)
    say(render(list(entries.values())) if entries else tr("[NPU Patch] No patches applied."))


def print_news(*, first: bool = False) -> None:
    """Follow up a summary with what has been settled since. With `first`, there need be none."""
    global _shown
    if _shown is None and not first:
        return
    news = [entry for owner, entry in entries.items() if (_shown or {}).get(owner) != entry]
    _shown = dict(entries)
    if settled := [entry for entry in news if entry["status"] != "waiting"]:
        say(render(settled))


def render(shown: list[SummaryRow], title: str = translatable("NPU Patch Summary")) -> str:
    lines = [f" {tr(title)} ".center(51, "=")]
    for number, entry in enumerate(shown, start=1):
        lines += [
            tr("{number}. Target: {target}", number=number, target=entry["target"]),
            tr("   Patch : {patch}", patch=entry["patch_class"]),
        ]
        if entry["status"] != "applied":
            lines.append(f"   {tr(STATUS_NAMES[entry['status']]).capitalize()}: {entry['reason']}")
        if entry["conditions"]:
            lines.append(tr("   When  : {conditions}", conditions=", ".join(entry["conditions"])))
        stale = entry["stale"][:_STALE_SHOWN]
        if more := len(entry["stale"]) - len(stale):
            stale.append(tr("and {count} more", count=more))
        lists = {
            tr("Changes"): [
                "{action:<8} {kind:<11} {name}".format(**row) for row in entry["changes"]
            ],
            tr("Skipped"): [f"{name}: {reason}" for name, reason in entry["skipped"].items()],
            tr("Rebound"): entry["rebound"],
            tr("Still holding the original"): stale,
        }
        for heading, rows in lists.items():
            if rows:
                lines += [f"   {heading}:", *(f"     - {row}" for row in rows)]
    return "\n".join([*lines, "=" * 51])


def say(text: str) -> None:
    """Print on rank 0. An import keeps off stdout, which may carry the program's data."""
    rank = _rank()
    if quiet or rank not in (None, "0") or (importing and rank is None and _is_worker()):
        return
    stream = sys.stderr if importing else sys.stdout
    # A terminal that cannot show a character must not fail a patch.
    encoding = getattr(stream, "encoding", None) or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), file=stream, flush=True)


def warn(text: str) -> None:
    """Tell of something that is probably a mistake. Every rank does: it may be one rank's alone."""
    if not quiet:
        import logging

        logging.getLogger(__package__).warning("[NPU Patch] %s", text)


def _rank() -> str | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and hasattr(distributed, "is_initialized") and distributed.is_initialized():
        return str(distributed.get_rank())
    return next(filter(None, map(os.environ.get, ("RANK", "SLURM_PROCID", "LOCAL_RANK"))), None)


def _is_worker() -> bool:
    processes = sys.modules.get("multiprocessing.process")
    return processes is not None and processes.current_process().name != "MainProcess"
