"""A project's port: ported files, added files and manifest, planned first and then written."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from npuport.diagnostics import Diagnostic, from_stored, to_stored
from npuport.fs.changes import Changes, mode_of
from npuport.port.fixes import FIXES, needed_fixes
from npuport.port.generated import GeneratedFile, not_to_commit, plan_generated_files
from npuport.port.git_exclude import exclude_from_git
from npuport.port.manifest import NAME, Manifest, digest, merged, ported_path
from npuport.port.ported_files import PlannedFile, choose_ported_files
from npuport.port.provenance import note_of
from npuport.port.run_findings import StoredRunFinding
from npuport.port.uses import Uses
from npuport.scan import Scan
from npuport.sharing import Cleaner


@dataclass(frozen=True)
class Port:
    root: Path
    ported_files: Mapping[str, PlannedFile]
    generated_files: Sequence[GeneratedFile]
    manifest: Manifest
    obsolete: Sequence[Path]
    not_to_commit: Sequence[str]

    def files(self) -> dict[str, bytes]:
        """What the project holds once the port is applied, where that differs from the original."""
        return {
            **{
                added.path: added.content
                for added in self.generated_files
                if added.owner != "project"
            },
            **{name: ported.file.content for name, ported in self.ported_files.items()},
        }

    def fingerprint(self) -> str:
        """A digest of the ported files, and of the added files that were edited by hand."""
        files = {name: ported.file.content for name, ported in self.ported_files.items()}
        files |= {
            added.path: added.content for added in self.generated_files if added.owner == "edited"
        }
        return digest(repr(sorted((name, digest(text)) for name, text in files.items())).encode())

    def with_verdict(self, *, failed: bool) -> "Port":
        """This port, with a manifest that says whether it failed its verification."""
        return replace(
            self, manifest=replace(self.manifest, failed=self.fingerprint() if failed else None)
        )

    def in_original(self, finding: Diagnostic) -> Diagnostic:
        """A finding in a ported file, moved to the lines of the original."""
        if finding.file not in self.ported_files:
            return finding
        line_of = self.ported_files[finding.file].file.original_line
        first = line_of(finding.line)
        return finding.replace(line=first, end_line=max(first, line_of(finding.end_line)))

    def lines_that_ran(self, name: str, reached: Mapping[str, Collection[int]]) -> set[int]:
        """The original's lines for those of this file that a run of the port reached."""
        lines = reached.get(name, ())
        ported = self.ported_files.get(name)
        return set(map(ported.file.original_line, lines) if ported else lines)

    def write(self) -> None:
        """Write all of it, or nothing. Originals and hand edits are not touched."""
        changes = Changes(self.root)
        for name, ported in self.ported_files.items():
            if not ported.by_hand:
                mode = mode_of(self.root / name) | 0o200
                changes.write(
                    ported_path(self.root, name), ported.file.content, mode, note_of(ported.origin)
                )
        for added in self.generated_files:
            if added.owner == "npuport":
                mode_bits = 0o755 if added.executable else None
                changes.write(self.root / added.path, added.content, mode_bits)
        for path in self.obsolete:
            changes.remove(path)
        # Last, so that it never vouches for a ported file that is still the old one.
        changes.write(self.root / NAME, self.manifest.to_bytes())
        changes.commit()
        if self.manifest.applied:
            exclude_from_git(self.root, self.not_to_commit)

    def write_manifest(self) -> None:
        """Write the manifest alone, since the other files may have been edited meanwhile."""
        changes = Changes(self.root)
        changes.write(self.root / NAME, self.manifest.to_bytes())
        changes.commit()


def plan_port(
    root: Path,
    manifest: Manifest,
    found: Scan,
    run_findings: Sequence[Diagnostic] = (),
    *,
    outline: bool = False,
) -> Port:
    """The port that follows from a scan with these `run_findings`, given what is on disk.

    In an `outline`, which is not for writing, an added file that is not there yet is empty.
    """
    choice = choose_ported_files(root, manifest, found)
    ported_files = choice.standing
    pending = merged(found.adapters, _still_named(manifest.pending_adapters, ported_files))
    uses = Uses(
        root,
        {*found.files, *manifest.applied} - manifest.generated.keys(),
        {name: ported.file.content for name, ported in ported_files.items()},
    )
    # An applied port keeps its fixes, since the runs that showed some of them are forgotten.
    kept_fixes = FIXES.keys() & manifest.fixes if manifest.applied else set()
    fixes = needed_fixes(uses, found.chip, run_findings) | kept_fixes
    manifest = replace(manifest, fixes=sorted(fixes))
    generated_files = plan_generated_files(
        root, manifest, found, merged(manifest.adapters, pending), uses, outline=outline
    )
    generated = {
        added.path: digest(added.content)
        if added.owner == "npuport"
        else manifest.generated.get(added.path, "")
        for added in generated_files
        if added.owner != "project"
    }
    new_manifest = replace(
        manifest,
        ported_files={name: ported.origin for name, ported in ported_files.items()},
        left_out=choice.left_out,
        generated=generated,
        pending_adapters=pending,
        run_findings=_stored(root, manifest, run_findings),
    )
    local = [] if outline else not_to_commit(new_manifest, uses)
    port = Port(root, ported_files, generated_files, new_manifest, choice.obsolete, local)
    return port.with_verdict(failed=manifest.failed == port.fingerprint())


def standing_run_findings(root: Path, manifest: Manifest) -> list[Diagnostic]:
    """What earlier runs found in files that have not changed since."""
    findings = ((from_stored(one.finding), one.original) for one in manifest.run_findings)
    return [
        finding
        for finding, original in findings
        if (path := root / finding.file).is_file() and digest(path.read_bytes()) == original
    ]


def _stored(
    root: Path, manifest: Manifest, findings: Sequence[Diagnostic]
) -> list[StoredRunFinding]:
    """A run's findings for the manifest, with no credential and no folder of this machine."""
    if not findings:
        return []
    cleaner = Cleaner(root, typed=manifest.commands)
    return [
        StoredRunFinding(
            digest((root / finding.file).read_bytes()),
            to_stored(cleaner.finding(finding, cleaner.output)),
        )
        for finding in findings
    ]


def _still_named(
    adapters: Mapping[str, Sequence[str]], ported_files: Mapping[str, PlannedFile]
) -> dict[str, list[str]]:
    """The adapters of the last review that a ported file edited by hand may still be using."""
    words = {
        word.decode()
        for ported in ported_files.values()
        if ported.by_hand
        for word in re.findall(rb"\w+", ported.file.content)
    }
    used = {folder: sorted(words.intersection(names)) for folder, names in adapters.items()}
    return {folder: names for folder, names in used.items() if names}
