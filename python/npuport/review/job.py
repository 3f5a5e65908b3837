"""The order of a review's steps: scan, port, run, and further rewrites that a run calls for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from npuport.diagnostics import Diagnostic
from npuport.fs.changes import exclusive
from npuport.fs.locks import folder_lock
from npuport.port.generated import places
from npuport.port.manifest import NAME, Manifest
from npuport.port.plan import Port, plan_port, standing_run_findings
from npuport.review.blocker_list import BlockerList
from npuport.review.proposals import propose
from npuport.review.result import Request, ReviewResult
from npuport.review.unchecked import unreached_edits, unscanned_sources
from npuport.scan import Scan, scan

if TYPE_CHECKING:  # A scan alone does not wait for what only a run needs.
    from npuport.verify import Verification

_MOST_REWRITES = 8

Progress = Callable[[str], None]
"""Told the name of each step as it starts: a key of `[steps]` in the messages."""


def review(root: Path, request: Request, progress: Progress = lambda step: None) -> ReviewResult:
    """Review the project in `root`, and write its port unless the request is for a scan only."""
    with folder_lock(root, shared=True) if request.scan_only else exclusive(root):
        return _Job(root, request, progress).run()


@dataclass(frozen=True)
class _Job:
    root: Path
    request: Request
    progress: Progress

    def run(self) -> ReviewResult:
        manifest = replace(Manifest.load(self.root), exclude=list(self.request.exclude))
        if self.request.commands:
            manifest = replace(
                manifest,
                commands=list(self.request.commands),
                command_masked=False,
                steps=self.request.steps,
                tiny=self.request.tiny,
            )
        run_findings = standing_run_findings(self.root, manifest)
        self.progress("scan")
        found = self._scan(manifest, run_findings)
        port = plan_port(self.root, manifest, found, run_findings, outline=self.request.outline)
        if not self.request.scan_only:
            self.progress("write")
            port.write()

        verification = self._verify(found, port)
        for _ in range(_MOST_REWRITES):
            further = verification and self._rewrite_further(
                found, port, run_findings, verification
            )
            if not further:
                break
            found, port, run_findings = further
            self.progress("rewrite")
            port.write()
            verification = self._verify(found, port)

        blocker_list = BlockerList(
            found, port, written=not self.request.scan_only, lang=self.request.lang
        )
        if edited := {name: p.file.content for name, p in port.ported_files.items() if p.by_hand}:
            blocker_list.weigh_hand_edits(self._scan(port.manifest, overlay=edited))
        if verification:
            from npuport.review.corrections import missed_by_the_scan

            blocker_list.merge(map(port.in_original, verification.findings))
            blocker_list.merge(missed_by_the_scan(found, verification))
            blocker_list.mark_reached(verification)
        blocker_list.close()
        outcome = ReviewResult(
            self.request,
            found,
            port,
            blocker_list,
            verification,
            unscanned_sources(self.root, found),
        )
        if not verification:
            outcome = replace(outcome, proposals=propose(self.root, found))
        elif verification.passed:
            outcome = replace(
                outcome, unreached_edits=unreached_edits(found, port, verification.reached)
            )
        if verification and (verification.passed or outcome.status == "failed"):
            port.with_verdict(failed=not verification.passed).write_manifest()
        return outcome

    def _scan(
        self,
        manifest: Manifest,
        run_findings: Sequence[Diagnostic] = (),
        overlay: Mapping[str, bytes] | None = None,
    ) -> Scan:
        return scan(
            self.root,
            self.request.chip,
            lang=self.request.lang,
            exclude=self.request.exclude,
            skip={NAME, *places(self.root, manifest).values()},
            findings=run_findings,
            overlay=overlay or {},
            fixes=manifest.fixes if manifest.applied or overlay else (),
            fuse=self.request.fuse and not overlay,
        )

    def _verify(self, found: Scan, port: Port) -> "Verification | None":
        if not self.request.commands:
            return None
        from npuport.review import triton_kernels
        from npuport.verify import combining, harness

        triton_kernels.fetch_if_needed(found)
        blocked = {blocker.finding.file for blocker in found.blockers} - port.ported_files.keys()
        run = partial(
            harness.verify,
            self.root,
            port.files(),
            watched=sorted(blocked),
            on_cpu_too=True,
            chip=self.request.chip.soc,
            steps=self.request.steps,
            tiny=self.request.tiny,
            timeout=self.request.timeout,
            emulate=self.request.emulate,
            compile_kernels=self.request.compile_kernels,
            progress=self.progress,
        )
        return combining.combined([run(command) for command in self.request.commands])

    def _rewrite_further(
        self,
        found: Scan,
        port: Port,
        run_findings: list[Diagnostic],
        verification: "Verification",
    ) -> tuple[Scan, Port, list[Diagnostic]] | None:
        """The scan and the port that know of the run's findings, if that changes a ported file."""
        from npuport.review import corrections

        news = [
            *map(port.in_original, verification.findings),
            *corrections.missed_by_the_scan(found, verification),
            *corrections.calling_for_fixes(port, verification),
        ]
        # float64 on the host is slow, so it is for what no edit deals with.
        float64 = list(corrections.calling_for_float64(found, port, verification))
        for tried in (news, news + float64) if float64 else (news,):
            if new := self._new_among(tried, run_findings):
                rescan = self._scan(port.manifest, run_findings + new)
                further = plan_port(self.root, port.manifest, rescan, run_findings + new)
                if further.files() != port.files():
                    return rescan, further, run_findings + new
        return None

    def _new_among(self, findings: list[Diagnostic], old: list[Diagnostic]) -> list[Diagnostic]:
        """Those that are in the project's own files, and that no earlier run has made."""
        from npuport.emulator import is_not_emulated

        known = [(one.rule, one.file, one.line, one.fields) for one in old]
        return [
            finding
            for finding in findings
            if not is_not_emulated(finding)
            and not Path(finding.file).is_absolute()
            and (self.root / finding.file).is_file()
            and (finding.rule, finding.file, finding.line, finding.fields) not in known
        ]
