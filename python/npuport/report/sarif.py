"""A review as SARIF 2.1.0, which code hosts show as annotations."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from npuport import __version__
from npuport.diagnostics import Lang, find_rule
from npuport.report.translations import messages
from npuport.review.baseline import Key
from npuport.review.blocker_list import ListedBlocker
from npuport.review.result import ReviewResult

Json = dict[str, Any]

# SARIF 3.14.14 lets a base go without its URI, which would name the user's folders.
_SRCROOT = "The git checkout that holds the project, or else the project."
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def render(outcome: ReviewResult, keys: Sequence[Key]) -> bytes:
    """`keys` are those of the blockers and then the advice, taken before any masking."""
    root, blocker_list = outcome.port.root, outcome.blocker_list
    checkout = next(
        (folder for folder in (root, *root.parents) if (folder / ".git").exists()), root
    )
    entries, lang = [*blocker_list.blockers, *blocker_list.advice], outcome.request.lang
    copies: Counter[Key] = Counter()
    results = []
    for key, entry in sorted(
        zip(keys, entries, strict=True), key=lambda row: (row[0].file, row[1].finding.line)
    ):
        finding = entry.finding
        copies[key] += 1
        results.append(
            {
                "ruleId": finding.rule,
                "level": _level(entry),
                "message": _message(
                    f"{finding.message_in(lang)} {finding.remedy_in(lang)}".strip()
                ),
                **_located(root, checkout, finding.file, finding.line, finding.end_line),
                **_related(root, checkout, entry),
                "partialFingerprints": {"statement/v1": f"{key.fingerprint}:{copies[key]}"},
                "suppressions": [{"kind": "external"}] if entry.accepted else [],
                "properties": {"severity": finding.severity},
            }
        )
    driver = {
        "name": "npuport",
        "version": __version__,
        "rules": _rules(entries, lang),
    }
    invocation = {
        "executionSuccessful": True,
        "toolExecutionNotifications": list(_notifications(outcome, checkout)),
    }
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {"SRCROOT": {"description": {"text": _SRCROOT}}},
        "invocations": [invocation],
        "results": results,
    }
    # An earlier output is known by its first two keys.
    log = {"version": "2.1.0", "runs": [run], "$schema": _SCHEMA}
    return json.dumps(log, indent=2).encode() + b"\n"


def _level(entry: ListedBlocker) -> str:
    # GitHub reads no suppressions, and fails a pull request's check on an error.
    if entry.finding.severity == "advice" or entry.accepted:
        return "note"
    return "error" if entry.state == "open" else "warning"


def _message(text: str) -> Json:
    """In SARIF, square brackets make a link, and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _located(root: Path, checkout: Path, file: str, line: int = 0, end_line: int = 0) -> Json:
    if not file:
        return {}
    uri = quote(os.fsencode(os.path.relpath(root / file, checkout)))
    place: Json = {"artifactLocation": {"uri": uri, "uriBaseId": "SRCROOT"}}
    if line > 0:
        place["region"] = {"startLine": line, "endLine": max(line, end_line)}
    return {"locations": [{"physicalLocation": place}]}


def _related(root: Path, checkout: Path, entry: ListedBlocker) -> Json:
    """Its further places. Of several `locations`, GitHub would show only the first."""
    related = [
        {"id": number, **location}
        for number, place in enumerate(entry.blocker.places[1:], start=1)
        for location in _located(root, checkout, place.file, place.line, place.end_line)[
            "locations"
        ]
    ]
    return {"relatedLocations": related} if related else {}


def _rules(entries: list[ListedBlocker], lang: Lang) -> list[Json]:
    names = sorted({entry.finding.rule for entry in entries})
    return [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": rule.problem},
            "help": {"text": "\n".join(rule.steps)},
        }
        for rule in (find_rule(name, lang) for name in names)
    ]


def _notifications(outcome: ReviewResult, checkout: Path) -> Iterator[Json]:
    root, labels = outcome.port.root, messages(outcome.request.lang)
    notes = [(entry.reason, entry.file, 0) for entry in outcome.scan.unreadable]
    notes += [(f.message_in(outcome.request.lang), f.file, f.line) for f in outcome.scan.broken]
    for text, file, line in notes:
        yield {
            "level": "warning",
            "message": _message(text),
            **_located(root, checkout, file, line),
        }
    for failure in outcome.verification.failures if outcome.verification else ():
        text = labels["cause"][failure.cause].format(stage=labels["stage"][failure.stage])
        yield {"level": "error", "message": _message(text)}
