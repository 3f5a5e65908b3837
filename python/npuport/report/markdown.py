"""The text of the Markdown report."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, get_args

import jinja2

from npuport import __version__
from npuport.diagnostics import Diagnostic
from npuport.redact import MASK
from npuport.report import TEMPLATES, blocker_text, escaping, verdict
from npuport.report.compiled import CompiledTemplates
from npuport.report.translations import messages, percent
from npuport.review import source
from npuport.review.blocker_list import BlockerList, ListedBlocker
from npuport.review.result import ReviewResult
from npuport.scan import Category

if TYPE_CHECKING:
    from npuport.verify import Difference, Divergence, Note, Raised

# The relative difference that a port is customarily held to.
ACCEPTANCE_LINE = 0.001


def render(outcome: ReviewResult, now: datetime) -> bytes:
    lang = outcome.request.lang
    translate = _Translator(lang)
    blockers = blocker_text.BlockerText(lang, translate)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "markdown"),
        finalize=escaping.escape,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        bytecode_cache=CompiledTemplates(),
        optimized=False,  # It would fold a filter's result into what is kept.
    )
    environment.filters.update(
        code=escaping.code,
        codes=escaping.codes,
        prose=escaping.prose,
        cell=escaping.cell,
        block=escaping.block,
        change=escaping.change,
        percent=percent,
        message=lambda finding: escaping.prose(finding.message_in(lang)),
        row=blockers.row,
        section=blockers.section,
        place=translate.place,
        number=blocker_text.number,
    )
    request, run = outcome.request, outcome.verification
    paths = {added.role: added.path for added in outcome.port.generated_files}
    text = environment.get_template("main.md.j2").render(
        t=translate,
        lang=lang,
        remark=translate.remark,
        now=now,
        version=__version__,
        outcome=outcome,
        headline=verdict.headline(outcome),
        request=request,
        source=_source(outcome),
        scan=outcome.scan,
        port=outcome.port,
        paths=paths,
        blocker_list=outcome.blocker_list,
        categories=_by_category(outcome.blocker_list),
        impacts=Counter((e.state, e.blocker.impact) for e in outcome.blocker_list.blockers),
        run=run,
        checks=_checks(outcome),
        largest=_largest(run.differences) if run else [],
        proposed=verdict.proposed_reviews(outcome, "."),
        guide=_guide(outcome, paths, translate),
    )
    return f"{text}\n".encode()


def _by_category(listed: BlockerList) -> dict[str, tuple[list[ListedBlocker], list[ListedBlocker]]]:
    """The blockers and the advice of each."""
    groups: dict[str, tuple[list[ListedBlocker], list[ListedBlocker]]]
    groups = {category: ([], []) for category in get_args(Category)}
    for side, entries in enumerate((listed.blockers, listed.advice)):
        for entry in entries:
            groups[entry.blocker.category][side].append(entry)
    return groups


def _source(outcome: ReviewResult) -> str:
    """The project as the user named it; by its folder's name where they typed only dots."""
    typed = outcome.request.source
    if source.is_url(typed):
        return source.without_credentials(typed)
    return typed if typed.strip("./") else outcome.port.root.name


class _Translator:
    """Messages as Markdown. They are our own markup; the values put into them are escaped."""

    def __init__(self, lang: str) -> None:
        self._table = messages(lang)

    def __call__(self, key: str, /, **values: object) -> escaping.Markdown:
        section, _, name = key.partition(".")
        for field, value in values.items():
            values[field] = escaping.escape(value)
        return escaping.Markdown(self._table[section][name].format_map(values))

    def place(self, where: Diagnostic | Divergence | Raised) -> escaping.Markdown:
        if not where.file:
            return self("report.no_place")
        return escaping.code(f"{where.file}:{where.line}")

    def remark(self, note: Note) -> escaping.Markdown:
        values: dict[str, object] = {
            field: escaping.code(value) if isinstance(value, str) else value
            for field, value in note.values.items()
        }
        if "max_diff" in values:
            values["max_diff"] = percent(float(note.values["max_diff"]))
        return self(f"remark.{note.code}", **values)


def _guide(outcome: ReviewResult, paths: Mapping[str, str], translate: _Translator) -> str:
    """The commands that take this port to a card."""
    command = next(iter(outcome.port.manifest.commands), None)
    scripts = [
        entry.file for entry in outcome.scan.inventory.entry_points if entry.kind == "script"
    ]
    words = ["bash", "-c", command] if command else scripts[:1] or ["SCRIPT"]
    runner = f"python3 {paths['run_npu.py']}"
    steps = {
        "install": f"pip install -r {paths['requirements-npu.txt']}",
        "check": f"bash {paths['build_npu.sh']} && bash {paths['verify_npu.sh']}",
        "try": f"{runner} {shlex.join(words)}",
        "infer": f"{runner} --model MODEL --input INPUT",
        "apply": "npuport apply .",
    }
    if command and MASK in command:
        # Commented out, so that pasting the guide cannot run it with *** for a credential.
        lines = steps["try"].splitlines()
        steps["try"] = "\n".join(f"# {line}" for line in [translate("guide.masked"), *lines])
    return "\n".join(f"# {translate(f'guide.{step}')}\n{line}" for step, line in steps.items())


def _checks(outcome: ReviewResult) -> dict[str, bool]:
    """The report's tick boxes. Each is ticked on the evidence of this review's run alone."""
    if (run := outcome.verification) is None:
        return defaultdict(bool)
    from npuport.verify import Cause

    launched = run.launches > 0
    causes = {failure.cause for failure in run.failures}
    ended = launched and causes <= {Cause.DIVERGED, Cause.NOTHING_COMPARED, Cause.UNREPEATABLE}
    agreed = launched and run.verified
    kinds = {difference.kind for difference in run.differences}
    return {
        "driver": launched and run.device == "npu",
        "cann": launched and run.device == "npu",
        "torch_npu": launched,
        "imports": ended,
        "device": launched,
        "forward": agreed and "output" in kinds,
        "backward": agreed and "gradient" in kinds,
        "weights": any(e.blocker.category == "weights" for e in outcome.blockers("verified")),
        "agreed": agreed,
        "line": agreed and run.max_diff is not None and run.max_diff < ACCEPTANCE_LINE,
    }


def _largest(differences: Sequence[Difference], count: int = 5) -> list[Difference]:
    """The worst differences, each module or weight once."""
    worst: dict[str, Difference] = {}
    for difference in sorted(differences, key=lambda d: -d.error):
        if difference.error > 0:
            worst.setdefault(difference.name, difference)
    return list(worst.values())[:count]
