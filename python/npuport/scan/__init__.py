"""Scans a project for what ties it to CUDA, and rewrites it in memory.

Nothing here writes a file, runs the project's code or imports torch. Paths are relative to the
project's root, with forward slashes.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import tree_sitter_bash
import tree_sitter_json
import tree_sitter_python
import tree_sitter_toml

from npuport import diagnostics
from npuport._native import scan as native
from npuport._native.scan import Dependency as Dependency
from npuport._native.scan import Inventory
from npuport.chips import Chip, all_chips
from npuport.diagnostics import Diagnostic, Lang, Rule, find_rule
from npuport.fs.project import Unreadable, read_project, text_of
from npuport.language import tr, translatable
from npuport.requirements import ProjectEnvironment, read_environment
from npuport.scan.configs import Entry, read_ini

Category = Literal[
    "operators", "weights", "performance", "memory", "boundary", "concurrency", "configuration"
]

_NOT_UTF8 = translatable(
    "not UTF-8, and declares no encoding; it is ported, but quoted with � in places"
)

_BUILDERS = ("CUDAExtension", "load", "load_inline")  # Each call makes an extension of its own.

_rule = cache(find_rule)


@dataclass(frozen=True)
class Blocker:
    """A diagnostic with its statement. Advice has the same form."""

    finding: Diagnostic
    id: int = 0  # from 1, within its list
    state: Literal["open", "adapted"] = "open"
    before: str = ""
    after: str = ""  # empty where nothing was rewritten
    may_change_results: bool = False
    others: Sequence["Blocker"] = ()  # the later statements that the same fix settles

    @property
    def statements(self) -> list["Blocker"]:
        """A blocker for each of its places, in the file's order."""
        return [replace(self, others=()), *self.others] if self.others else [self]

    @property
    def places(self) -> list[Diagnostic]:
        return [self.finding, *(other.finding for other in self.others)]

    @property
    def category(self) -> str:
        return _rule(self.finding.rule).category

    @property
    def impact(self) -> str:
        return _rule(self.finding.rule).impact

    @property
    def effort(self) -> float:
        return _rule(self.finding.rule).effort

    @property
    def gpu_api(self) -> str:
        return self.finding.field("api")

    @property
    def npu_replacement(self) -> str:
        return self.finding.field("replacement")


@dataclass(frozen=True)
class PortedFile:
    """The port of one file."""

    content: bytes
    original_lines: Sequence[int]  # for each line, from the first, its line in the original

    def original_line(self, line: int) -> int:
        """The original's line for a line of the ported file, both counted from 1."""
        return self.original_lines[min(max(line, 1), len(self.original_lines)) - 1]


@dataclass(frozen=True)
class Scan:
    inventory: Inventory
    blockers: Sequence[Blocker]  # by impact, then by effort
    advice: Sequence[Blocker]
    guarded: Sequence[Diagnostic]  # CUDA code that the project already keeps from other devices
    broken: Sequence[Diagnostic]  # what fails on any device, before any port
    unreadable: Sequence[Unreadable]
    ported_files: Mapping[str, PortedFile]  # by the original's path
    compat_folders: Sequence[str]  # where the ported files expect an npu_compat.py; "." is the root
    adapters: Mapping[str, Sequence[str]]  # likewise for npu_ops.py, with the names they use
    needs_headers: bool  # whether a ported file includes one of the C++ headers in npu_include/
    files: Collection[str]  # every file that was not left out, read or not
    environment: ProjectEnvironment
    chip: Chip
    doubtful: Collection[str] = ()  # the unread or unparsed files that may hide a blocker

    @property
    def requirements_file(self) -> str:
        return self._requirements[0]

    @property
    def conflicts(self) -> Sequence[str]:
        """Among the requirements, or with the port's torch."""
        return self._requirements[1] if self.environment.declared.declarations else ()

    @cached_property
    def _requirements(self) -> tuple[str, list[str]]:
        imported = {library.name for library in self.inventory.dependencies if library.importers}
        return self.environment.requirements_file(imported)

    def unparsed(self, lang: Lang = "en") -> dict[str, str]:
        """The files that could not be read or parsed, each with the reason."""
        reasons = {entry.file: entry.reason for entry in self.unreadable if not entry.scanned}
        return reasons | {
            f.file: f.message_in(lang) for f in self.broken if f.rule == "syntax-error"
        }


def scan(
    root: Path,
    chip: Chip | None = None,
    *,
    lang: Lang = "en",
    exclude: Iterable[str] = (),
    skip: Collection[str] = (),
    overlay: Mapping[str, bytes] | None = None,
    findings: Sequence[Diagnostic] = (),
    fixes: Collection[str] = (),
    fuse: bool = False,
) -> Scan:
    """Scans the folder `root` for a port to `chip`.

    `exclude` holds patterns as in .gitignore, and `skip` exact paths. `overlay` gives the bytes
    to read in the place of some files. `findings` are what a run of an earlier port found, placed
    in the originals; the rewrite fixes those that it can. `fixes` are the run-time fixes that
    the port has already. `fuse` also rewrites hand-written forms of fused operators.
    """
    project = read_project(root, exclude=exclude, skip=skip, overlay=overlay or {})
    environment = read_environment(root, project)
    found = native.scan_project(
        [(path, source.text) for path, source in project.sources.items()],
        tuple(project.other_files),
        grammars=_grammars(),
        chip=chip or all_chips()[0],
        lang=lang,
        findings=findings,
        environment=environment,
        read_config=_read_config,
        fixes=list(fixes),
        fuse=fuse,
    )
    unparsed = [Unreadable(path, *gap) for path, gap in found.unreadable.items()]
    # A file that has stopped the reader of requirements needs no second reason.
    refused = {entry.file for entry in project.unreadable if not entry.scanned}
    unparsed = [entry for entry in unparsed if entry.file not in refused]
    listed = found.findings
    garbled = {each.finding.file for each in listed if "\ufffd" in each.before}
    garbled = {path for path in garbled if not project.sources[path].is_decoded}
    unparsed += [Unreadable(path, tr(_NOT_UTF8), scanned=True) for path in garbled]
    broken = [each.finding for each in listed if each.verdict == "broken"]
    return Scan(
        inventory=found.inventory,
        blockers=_numbered(each for each in listed if each.verdict in ("open", "adapted")),
        advice=_numbered(each for each in listed if each.verdict == "advice"),
        guarded=[each.finding for each in listed if each.verdict == "guarded"],
        broken=broken,
        unreadable=sorted(project.unreadable + unparsed),
        ported_files={
            path: PortedFile(project.sources[path].encode(ported.text), ported.original_lines)
            for path, ported in found.ported_files.items()
        },
        compat_folders=[folder or "." for folder in found.compat_folders],
        adapters={folder or ".": names for folder, names in found.adapters.items()},
        needs_headers=found.needs_headers,
        files={*project.sources, *project.other_files},
        environment=environment,
        doubtful={
            *(path for path, (_, is_harmless) in found.unreadable.items() if not is_harmless),
            *(finding.file for finding in broken if finding.rule == "syntax-error"),
            # A JSON file that is too large or binary is data.
            *(
                p
                for p in refused - project.sources.keys()
                if native.language_of(p) not in ("", "JSON")
            ),
        },
        chip=chip or all_chips()[0],
    )


def rules(lang: Lang = "en") -> dict[str, Rule]:
    """The scan's rules, by name."""
    return {name: rule for name, rule in diagnostics.rules(lang).items() if rule.source == "scan"}


def with_statement(root: Path, finding: Diagnostic) -> Blocker:
    """A run's finding, widened to the Python statement that holds its line, with that text."""
    try:
        data = (root / finding.file).read_bytes()
        if native.language_of(finding.file, data) != "Python":
            return Blocker(finding)
        source = text_of(finding.file, data)
    except (OSError, ValueError):
        return Blocker(finding)
    line, end_line, text = native.statement_at(source, finding.line, _grammars())
    return Blocker(finding.replace(line=line, end_line=end_line), before=text)


def _read_config(language: str, text: bytes) -> tuple[list[Entry], str]:
    if language != "YAML":
        return read_ini(text)
    from npuport.scan.yaml_config import read_yaml  # Most projects need not wait for PyYAML.

    return read_yaml(text)


def _numbered(found: Iterable[native.Blocker]) -> list[Blocker]:
    """One blocker for each thing to fix."""
    groups: dict[object, list[Blocker]] = {}
    for index, each in enumerate(found):
        finding = each.finding
        state: Literal["open", "adapted"] = "adapted" if each.verdict == "adapted" else "open"
        number = len(groups) + 1
        shared = _shared_fix(finding, groups) if state == "open" else None
        group = groups.setdefault(shared or index, [])
        texts = each.before, each.after
        group.append(
            Blocker(finding, 0 if group else number, state, *texts, each.may_change_results)
        )
    return [
        replace(first, others=tuple(rest)) if rest else first for first, *rest in groups.values()
    ]


def _shared_fix(finding: Diagnostic, known: Collection[object]) -> tuple[str, str, str] | None:
    """Its rule, file and module, if it is one of the uses that replacing that module settles."""
    rule = finding.rule
    if rule not in ("cuda-library", "cuda-extension"):
        return None
    parts = finding.field("api").partition(",")[0].split(".")
    if rule == "cuda-library":
        return rule, finding.file, parts[0]
    if parts[-1] in _BUILDERS:
        return None
    # A package may hold several extensions. The import of each comes before its calls.
    keys = [(rule, finding.file, ".".join(parts[:end])) for end in range(1, len(parts) + 1)]
    return next((key for key in keys if key in known), keys[-1])


@cache
def _grammars() -> dict[str, object]:
    return {
        "bash": tree_sitter_bash.language(),
        "json": tree_sitter_json.language(),
        "python": tree_sitter_python.language(),
        "toml": tree_sitter_toml.language(),
    }
