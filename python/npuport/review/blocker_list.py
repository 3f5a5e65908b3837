"""Joins what the scan guessed, what a person edited and what a run saw into one list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from npuport.diagnostics import Diagnostic, Lang
from npuport.fs.project import language_at, text_of
from npuport.port.generated import is_used
from npuport.port.installing import unlisted_modules
from npuport.port.plan import Port
from npuport.review.unchecked import RUN_OUTSIDE_PYTHON
from npuport.scan import Blocker, PortedFile, Scan, with_statement

if TYPE_CHECKING:
    from npuport.verify import Verification

State = Literal["open", "adapted", "verified"]

_IMPACTS = ("high", "medium", "low")


@dataclass
class ListedBlocker:
    """A blocker or a piece of advice, and where it stands. Lines are the original's."""

    blocker: Blocker
    state: State
    by_hand: bool = False
    accepted: bool = False
    """It is open, and the baseline holds it."""
    observed: list[Diagnostic] = field(default_factory=list)
    """What a run found in this statement."""
    reached: bool | None = None
    """Whether a command ran it. None if that is not known, as after a run that failed earlier."""

    @property
    def finding(self) -> Diagnostic:
        return self.blocker.finding

    def as_json(self, lang: Lang) -> dict[str, Any]:
        blocker = self.blocker
        return {
            "id": blocker.id,
            **self.finding.as_dict(lang),
            "places": [
                {"file": place.file, "line": place.line, "end_line": place.end_line}
                for place in blocker.places
            ],
            "state": self.state,
            "category": blocker.category,
            "title": self.finding.title_in(lang),
            "gpu_api": blocker.gpu_api,
            "npu_replacement": blocker.npu_replacement,
            "steps": self.finding.steps_in(lang),
            "effort": blocker.effort,
            "impact": blocker.impact,
            "before": blocker.before,
            "after": blocker.after,
            "may_change_results": blocker.may_change_results,
            "by_hand": self.by_hand,
            "accepted": self.accepted,
            "reached": self.reached,
            "observed": [finding.message_in(lang) for finding in self.observed],
        }


class BlockerList:
    """The blockers and the advice of one review."""

    def __init__(self, found: Scan, port: Port, *, written: bool, lang: Lang) -> None:
        """Unless the port was `written`, only the ported files that were on disk already count."""
        self._port = port
        self._lang = lang
        self.blockers = [self._entry(blocker, written) for blocker in found.blockers]
        self.advice = [self._entry(blocker, written) for blocker in found.advice]
        self.not_emulated: list[Diagnostic] = []
        """Gaps in the emulator. They are ours, so they are never among the blockers."""
        self._about_files: list[ListedBlocker] = []
        for name, ported in port.ported_files.items():
            if ported.stale:
                self._add_own("stale-twin", name)
        for added in port.generated_files:
            if added.owner == "project" and is_used(added, found):
                self._add_own("name-taken", added.path)
        if place := unlisted_modules(port):
            self._add_own("unlisted-modules", *place)

    def weigh_hand_edits(self, rescan: Scan) -> None:
        """Settle the blockers of each ported file edited by hand, by a scan of that file."""
        unreadable = rescan.unparsed(self._lang)
        listed, rescanned = defaultdict(list), defaultdict(list)
        for entry in self.blockers:
            listed[entry.finding.file].append(entry)
        for blocker in (each for whole in rescan.blockers for each in whole.statements):
            finding = self._port.in_original(blocker.finding)
            rescanned[finding.file].append(replace(blocker, finding=finding, after=""))
        for name, ported in self._port.ported_files.items():
            if not ported.by_hand:
                continue
            known = {place for entry in listed[name] for place in _places(entry.blocker)}
            left = {place for blocker in rescanned[name] for place in _places(blocker)}
            is_needed = listed[name] and name not in unreadable
            lines = _lines_by_original(name, ported.file) if is_needed else {}
            for entry in listed[name]:
                remains = name in unreadable or not left.isdisjoint(_places(entry.blocker))
                after = "" if remains else _statement(entry.finding, lines)
                entry.by_hand = not remains and after.split() != entry.blocker.after.split()
                entry.blocker = replace(entry.blocker, after=after)
                entry.state = "open" if remains else "adapted"
            self.blockers += [
                ListedBlocker(blocker, "open")
                for blocker in rescanned[name]
                if known.isdisjoint(_places(blocker))
            ]
            if name in unreadable:
                self._add_own("broken-twin", name, reason=unreadable[name])

    def merge(self, findings: Iterable[Diagnostic]) -> None:
        """Add a run's findings, at the original's lines. One joins an open entry that holds it."""
        from npuport.emulator import is_not_emulated

        for finding in sorted(findings, key=_order):
            if is_not_emulated(finding):
                _note(self.not_emulated, finding)
                continue
            is_harmless = finding.rule == "silent-float32" and any(
                e.finding.rule == "device-float64" and _overlap(e.finding, finding)
                for e in self.advice  # There the scan has seen that the tensor only counts.
            )
            if is_harmless:
                finding = finding.replace(severity="advice")
            entries = self.advice if finding.severity == "advice" else self.blockers
            entry = next(
                (e for e in entries if e.state == "open" and _holds(e.blocker, finding)), None
            )
            if entry is None:
                entry = ListedBlocker(with_statement(self._port.root, finding), "open")
                entries.append(entry)
            _note(entry.observed, finding)

    def mark_reached(self, run: "Verification") -> None:
        """Say of each blocker whether it ran, and promote what a verified run reached."""
        from npuport.review import triton_kernels

        ran = {name: self._port.lines_that_ran(name, run.reached) for name in run.reached}
        for entry in self.blockers:
            place = entry.finding
            lines = {line for _, line in _places(entry.blocker)}
            if entry.blocker.gpu_api.startswith("@triton.jit") and not entry.by_hand:
                lines = set(triton_kernels.body_lines(self._port.root, place.file, lines))
            is_followed = (
                place.file in self._port.ported_files
                or language_at(self._port.root, place.file) not in RUN_OUTSIDE_PYTHON
            )
            if entry.blocker.gpu_api.startswith("torch.float8_") and not run.used_float8:
                lines = set()  # A line may name it for a case that this run is not.
            if entry.observed or not ran.get(place.file, set()).isdisjoint(lines):
                entry.reached = True
            elif run.passed and is_followed:
                entry.reached = False
            if entry.reached and entry.state == "adapted" and run.verified:
                entry.state = "verified"

    def close(self) -> None:
        """Sort and number both lists: by impact, then by effort."""
        self.blockers += self._about_files
        for entries in (self.blockers, self.advice):
            entries.sort(key=lambda e: (_IMPACTS.index(e.blocker.impact), -e.blocker.effort))
            for number, entry in enumerate(entries, start=1):
                if entry.blocker.id != number:
                    entry.blocker = replace(entry.blocker, id=number)

    def _entry(self, blocker: Blocker, written: bool) -> ListedBlocker:
        ported = self._port.ported_files.get(blocker.finding.file)
        in_effect = written or (ported is not None and ported.on_disk)
        if blocker.after and ported is None:  # A file of the project's own is named FILE.npu.
            in_effect = False
        return ListedBlocker(blocker, blocker.state if in_effect else "open")

    def _add_own(self, rule: str, file: str, line: int = 1, /, **fields: str) -> None:
        """Add a blocker that is about the port's files, and not about the project's code."""
        finding = Diagnostic(rule, file, line, line, fields)
        self._about_files.append(ListedBlocker(Blocker(finding), "open"))


def _order(finding: Diagnostic) -> tuple[str, int, str, str]:
    return finding.file, finding.line, finding.rule, repr(finding.fields)


def _overlap(a: Diagnostic, b: Diagnostic) -> bool:
    return a.file == b.file and a.line <= max(b.line, b.end_line) and b.line <= a.end_line


def _holds(blocker: Blocker, finding: Diagnostic) -> bool:
    return any(_overlap(place, finding) for place in blocker.places)


def _places(blocker: Blocker) -> list[tuple[str, int]]:
    """Its rule with each of its lines. Findings of a file that share one are the same blocker."""
    return [
        (place.rule, line)
        for place in blocker.places
        for line in range(place.line, max(place.line, place.end_line) + 1)
    ]


def _note(findings: list[Diagnostic], finding: Diagnostic) -> None:
    if all((known.rule, known.fields) != (finding.rule, finding.fields) for known in findings):
        findings.append(finding)


def _lines_by_original(name: str, ported_file: PortedFile) -> dict[int, list[str]]:
    lines = defaultdict(list)
    for number, line in enumerate(text_of(name, ported_file.content).split("\n"), start=1):
        lines[ported_file.original_line(number)].append(line.rstrip("\r"))
    return lines


def _statement(place: Diagnostic, lines: Mapping[int, list[str]]) -> str:
    """The ported file's text for some lines of the original."""
    numbers = range(place.line, place.end_line + 1)
    return "\n".join(line for number in numbers for line in lines.get(number, ())).rstrip()
