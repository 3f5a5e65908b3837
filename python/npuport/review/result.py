"""What was asked of a review, and what came of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from npuport.chips import Chip
from npuport.diagnostics import Lang
from npuport.port.plan import Port
from npuport.review.blocker_list import BlockerList, ListedBlocker, State
from npuport.review.proposals import Proposal
from npuport.review.suspects import Suspect
from npuport.review.unchecked import Edit
from npuport.scan import Scan

if TYPE_CHECKING:
    from npuport.verify import Verification

JSON_FORMAT = 1


@dataclass(frozen=True)
class Request:
    """The options of `npuport review`."""

    source: str
    chip: Chip
    lang: Lang = "en"
    commands: Sequence[str] = ()
    steps: int | None = None
    timeout: int | None = None
    scan_only: bool = False
    emulate: bool = False
    compile_kernels: bool = False
    fuse: bool = False
    exclude: Sequence[str] = ()
    tiny: bool = False
    outline: bool = False
    """Nothing will be written or printed of the files that the port adds, but for their names."""


@dataclass(frozen=True)
class ReviewResult:
    request: Request
    scan: Scan
    port: Port
    blocker_list: BlockerList
    verification: "Verification | None"
    unscanned: Sequence[str] = ()
    """The source files and folders that the scan skipped."""
    unreached_edits: Sequence[Edit] = ()
    """The hand edits that no command ran."""
    proposals: Sequence[Proposal] = ()
    """Commands to try, where none was given."""
    suspects: Sequence[Suspect] = ()
    """They quote source code, so only a shareable result has them."""

    def blockers(self, *states: State) -> list[ListedBlocker]:
        return [entry for entry in self.blocker_list.blockers if entry.state in states]

    @property
    def reach(self) -> tuple[int, int]:
        """How many of the port's changes the commands reached, and how many there are."""
        changes = self.blockers("adapted", "verified")
        return sum(bool(entry.reached) for entry in changes), len(changes)

    @property
    def _has_gaps(self) -> bool:
        run = self.verification
        return bool(self.unscanned or self.unreached_edits or (run and run.uncompared))

    @property
    def verdict(self) -> str:
        """The status in finer steps; each has its sentence in the report."""
        run = self.verification
        if run is None:
            if self.unscanned and all(entry.accepted for entry in self.blockers("open")):
                return "unscanned"
            if self.request.scan_only:
                return "scanned"
            return "open" if self.blockers("open") else "unverified"
        from npuport.verify import Cause

        causes = {failure.cause for failure in run.failures}
        # A missing operator also ends the command, which is then no fault of the port's.
        if Cause.NOT_EMULATED in causes and causes.isdisjoint({Cause.DIVERGED, Cause.REJECTED}):
            return "not-emulated"
        if not run.passed:
            return "failed"
        if not run.verified:
            return "self-consistent"
        if self.blockers("open"):
            return "verified-open"
        return "incomplete" if self._has_gaps else "verified"

    @property
    def status(self) -> Literal["full", "partial", "failed"]:
        if self.verdict == "verified":
            return "full"
        return "failed" if self.verdict == "failed" else "partial"

    @property
    def _check_failed(self) -> bool:
        return self.verification is not None and not self.verification.passed

    @property
    def is_ready(self) -> bool:
        """Whether nothing speaks against applying the port."""
        return not (self._check_failed or self._has_gaps or self.blockers("open"))

    @property
    def exit_code(self) -> int:
        unproved = self._has_gaps or (self.verification and not self.verification.verified)
        return int(unproved or any(not entry.accepted for entry in self.blockers("open")))

    def as_json(self) -> dict[str, Any]:
        lang = self.request.lang
        return {
            "format": JSON_FORMAT,
            "status": self.status,
            "commands": list(self.request.commands),
            "proposals": [asdict(proposal) for proposal in self.proposals],
            "changes": {"reached": self.reach[0], "total": self.reach[1]},
            "unreached_edits": [asdict(edit) for edit in self.unreached_edits],
            "unscanned": list(self.unscanned),
            "chip": self.request.chip.name,
            "blockers": [entry.as_json(lang) for entry in self.blocker_list.blockers],
            "advice": [entry.as_json(lang) for entry in self.blocker_list.advice],
            "verification": self.verification and self.verification.as_json(),
            "guarded": [finding.as_dict(lang) for finding in self.scan.guarded],
            "broken": [finding.as_dict(lang) for finding in self.scan.broken],
            "unreadable": [asdict(entry) for entry in self.scan.unreadable],
            "not_emulated": [finding.as_dict(lang) for finding in self.blocker_list.not_emulated],
        }
