"""What a review shows in the terminal: its progress, then a summary."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from npuport.language import plural
from npuport.report import progress, verdict
from npuport.report.escaping import visible
from npuport.report.translations import messages, percent
from npuport.review import source
from npuport.review.job import Progress
from npuport.review.result import ReviewResult

_COLOURS = {"full": "green", "partial": "yellow", "failed": "red"}
_LISTED = 5


@contextmanager
def progress_display(lang: str) -> Iterator[Progress]:
    names = messages(lang)["steps"]
    with progress.steps() as start:
        yield lambda step: start(names[step])


def show_summary(outcome: ReviewResult, report: Path | None, *, stderr: bool = False) -> None:
    """In a log no line is wrapped, so that a path stays whole."""
    status = messages(outcome.request.lang)["status"][outcome.status]
    headline = verdict.headline(outcome)
    rows = [(label, visible(value)) for label, value in _rows(outcome, report)]
    if progress.is_log(stream := sys.stderr if stderr else sys.stdout):
        width = max(_width(label) for label, _ in rows)
        lines = (f"  {label}{' ' * (width - _width(label))}  {value}" for label, value in rows)
        print("", f"{status}  {headline}", "", *map(str.rstrip, lines), sep="\n", file=stream)
        return
    from npuport.report import console

    screen = console.plain_console(stderr=stderr)
    console.print_headline(screen, status, _COLOURS[outcome.status], headline)
    console.print_rows(screen, rows)


def _width(label: str) -> int:
    if label.isascii():
        return len(label)
    from rich.cells import cell_len

    return cell_len(label)


def _rows(outcome: ReviewResult, report: Path | None) -> list[tuple[str, str]]:
    labels = messages(outcome.request.lang)["terminal"]
    rows = [*_port_rows(outcome, report), *_run_rows(outcome, report)]
    if report:
        rows.append((labels["report"], report.name))
    if outcome.port.ported_files and not outcome.request.scan_only and outcome.is_ready:
        rows.append((labels["next"], f"npuport apply {shlex.quote(_folder(outcome))}"))
    return rows


def _port_rows(outcome: ReviewResult, report: Path | None) -> Iterator[tuple[str, str]]:
    lang, scan, port = outcome.request.lang, outcome.scan, outcome.port
    table = messages(lang)
    labels = table["terminal"]
    more = labels["more"] if report else None
    files, lines = scan.inventory.files, scan.inventory.lines
    yield labels["scanned"], labels["size"].format(files=files, s=plural(files), lines=lines)
    skipped = [f"{entry.file}: {entry.reason}" for entry in scan.unreadable]
    skipped += [
        f"{f.file}:{f.line}: {f.message_in(lang)}" for f in scan.broken if f.rule == "syntax-error"
    ]
    yield from _listed(labels["skipped"], skipped, more)

    counts = [
        f"{len(entries)} {table['state_word'][state]}"
        for state in ("verified", "adapted", "open")
        if (entries := outcome.blockers(state))
    ]
    yield labels["blockers"], labels["comma"].join(counts) or labels["none"]
    still_open = [
        f"{f.file}:{f.line}  {f.title_in(lang)} [{f.rule}]"
        + ("" if reached is None else f" ({table['reach']['yes' if reached else 'no']})")
        for f, reached in (
            (e.finding, e.reached) for e in outcome.blockers("open") if not e.accepted
        )
    ]
    if accepted := len(outcome.blockers("open")) - len(still_open):
        yield labels["baseline"], labels["accepted"].format(count=accepted, new=len(still_open))
    yield from _listed(labels["open"], still_open, more)

    if not outcome.request.scan_only:
        added = [added for added in port.generated_files if added.owner != "project"]
        ported_files = len(port.ported_files)
        yield (
            labels["port"],
            labels["files"].format(
                ported_files=ported_files, s=plural(ported_files), added=len(added)
            ),
        )
    kept = [f"{name}.npu" for name, ported in port.ported_files.items() if ported.by_hand]
    kept += [added.path for added in port.generated_files if added.owner == "edited"]
    yield from _listed(labels["kept"], kept, more)


def _run_rows(outcome: ReviewResult, report: Path | None) -> Iterator[tuple[str, str]]:
    run, table = outcome.verification, messages(outcome.request.lang)
    if run is None:
        return
    from npuport.report.error_summary import error_summary

    labels = table["terminal"]
    device = table["device"][run.device].format(chip=outcome.request.chip.soc)
    yield labels["run"], labels["launches"].format(launches=run.launches, device=device)
    if run.max_diff is not None:
        reference = table["reference"][run.reference]
        yield labels["compared"], labels["values"].format(count=run.compared, reference=reference)
        yield "", labels["largest"].format(diff=percent(run.max_diff))
        if count := run.files_compared:
            yield "", labels["written"].format(count=count, s=plural(count))
    for failure in run.failures:
        stage = table["stage"][failure.stage]
        yield labels["failed"], table["cause"][failure.cause].format(stage=stage)
        if outcome.request.commands[1:]:
            yield "", failure.command
        yield from (("", line) for line in error_summary(failure, outcome))
    if divergence := run.divergence:
        place = f" ({divergence.file}:{divergence.line})" if divergence.file else ""
        yield labels["first_divergence"], divergence.difference.name + place
        if (divergence.difference.kind, divergence.how) == ("file", "missing"):
            yield "", table["divergence"]["unwritten"]
    raised = [f"{error.file}:{error.line}  {error.error}" for error in run.raised]
    yield from _listed(labels["raised"], raised, labels["more"] if report else None)
    unchecked = verdict.unchecked(outcome)
    yield from _listed(labels["unchecked"], unchecked, labels["more"] if report else None)
    gaps = [
        finding.message_in(outcome.request.lang) for finding in outcome.blocker_list.not_emulated
    ]
    yield from _listed(labels["not_emulated"], gaps, labels["more"] if report else None)


def _listed(label: str, items: list[str], more: str | None) -> Iterator[tuple[str, str]]:
    """The first few items, and `more` for the rest. With no report to refer to, all of them."""
    for index, item in enumerate(items[:_LISTED] if more else items):
        yield "" if index else label, item
    if more and len(items) > _LISTED:
        yield "", more.format(count=len(items) - _LISTED)


def _folder(outcome: ReviewResult) -> str:
    """The shorter of the project's relative path and the one that the user typed."""
    typed, relative = outcome.request.source, os.path.relpath(outcome.port.root)
    return relative if source.is_url(typed) else min(relative, typed, key=len)
