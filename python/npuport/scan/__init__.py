"""Scans a project for what ties it to CUDA, and rewrites it in memory.

Nothing here writes a file, runs the project's code or imports torch. Paths are relative to the
project's root, with forward slashes.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import tree_sitter_bash
import tree_sitter_json
import tree_sitter_python
import tree_sitter_toml
import tree_sitter_yaml

from npuport._native import scan as native
from npuport.chips import Chip, Finding, all_chips
from npuport.fs.project import Unreadable, read_project

Lang = Literal["en", "zh"]
Category = Literal[
    "operators", "weights", "performance", "memory", "boundary", "concurrency", "configuration"
]
Impact = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Rule:
    """A rule's documentation, in one language."""

    name: str
    kind: Literal["blocker", "advice", "guarded", "broken"]
    category: Category
    impact: Impact
    effort: float  # person-days for one finding, done by hand
    title: str
    problem: str
    steps: Sequence[str]
    before: str  # an example
    after: str  # the example's port; empty where the rule rewrites nothing
    example_file: str
    example_chip: str


@dataclass(frozen=True)
class Blocker:
    """What one rule found in one statement. Advice has the same form."""

    id: int  # from 1, within its list
    finding: Finding
    state: Literal["open", "adapted"]
    category: Category
    title: str
    gpu_api: str
    npu_replacement: str
    steps: Sequence[str]
    effort: float
    impact: Impact
    before: str
    after: str  # empty where nothing was rewritten
    may_change_results: bool


@dataclass(frozen=True)
class PortedFile:
    """The port of one file."""

    content: bytes
    original_lines: Sequence[int]  # for each line, from the first, its line in the original

    def original_line(self, line: int) -> int:
        """The original's line for a line of the ported file, both counted from 1."""
        return self.original_lines[min(max(line, 1), len(self.original_lines)) - 1]


@dataclass(frozen=True)
class Language:
    name: str  # "Python", "CUDA", "C++", "Shell", ..., "Other"
    files: int
    lines: int


@dataclass(frozen=True)
class EntryPoint:
    file: str
    kind: Literal["script", "console-script", "shell", "notebook"]
    command: str


@dataclass(frozen=True)
class Dependency:
    """A third-party library that the project declares or imports."""

    name: str
    version: str  # the project's own specifier, such as ">=2.1"; empty where it gives none
    declared_in: str  # empty where it is only imported
    importers: int  # how many files import it
    verdict: Literal["works", "adapted", "replace", "partial", "cuda-only", "unknown"]
    replacement: str
    note: str
    source: str
    requirement: str  # its line in an NPU host's requirements; empty to leave it out


@dataclass(frozen=True)
class Module:
    """A core module, and what it holds."""

    file: str
    lines: int
    summary: str  # its docstring's first line
    roles: Sequence[str]  # such as "model" or "training loop", in the scan's language
    classes: Sequence[str]
    functions: Sequence[str]
    importers: int


@dataclass(frozen=True)
class Inventory:
    files: int
    lines: int
    languages: Sequence[Language]
    entry_points: Sequence[EntryPoint]
    configs: Sequence[str]
    dependencies: Sequence[Dependency]
    modules: Sequence[Module]


@dataclass(frozen=True)
class Scan:
    inventory: Inventory
    blockers: Sequence[Blocker]  # by impact, then by effort
    advice: Sequence[Blocker]
    guarded: Sequence[Finding]  # CUDA code that the project already keeps from other devices
    broken: Sequence[Finding]  # what fails on any device, before any port
    unreadable: Sequence[Unreadable]
    ported_files: Mapping[str, PortedFile]  # by the original's path
    compat_folders: Sequence[str]  # where the ported files expect an npu_compat.py; "." is the root
    adapters: Mapping[str, Sequence[str]]  # likewise for npu_ops.py, with the names they use
    needs_headers: bool  # whether a ported file includes one of the C++ headers in npu_include/
    files: Collection[str]  # every file that was not left out, read or not

    def unparsed(self) -> dict[str, str]:
        """The files that could not be read or parsed, each with the reason."""
        reasons = {entry.file: entry.reason for entry in self.unreadable}
        return reasons | {f.file: f.message for f in self.broken if f.rule == "syntax-error"}


def scan(
    root: Path,
    chip: Chip | None = None,
    *,
    lang: Lang = "en",
    exclude: Iterable[str] = (),
    skip: Collection[str] = (),
    overlay: Mapping[str, bytes] | None = None,
    findings: Sequence[Finding] = (),
) -> Scan:
    """Scans the folder `root` for a port to `chip`.

    `exclude` holds patterns as in .gitignore, and `skip` exact paths. `overlay` gives the bytes
    to read in the place of some files. `findings` are what a run of an earlier port found, placed
    in the originals; the rewrite fixes those that it can.
    """
    project = read_project(root, exclude=exclude, skip=skip, overlay=overlay or {})
    found = native.scan_project(
        [(path, source.text) for path, source in project.sources.items()],
        project.other_files,
        grammars=_grammars(),
        chip=chip or all_chips()[0],
        lang=lang,
        findings=findings,
    )
    unparsed = [Unreadable(path, reason) for path, reason in found["unreadable"]]
    return Scan(
        inventory=_inventory(**found["inventory"]),
        blockers=[Blocker(**fields) for fields in found["blockers"]],
        advice=[Blocker(**fields) for fields in found["advice"]],
        guarded=found["guarded"],
        broken=found["broken"],
        unreadable=sorted(project.unreadable + unparsed),
        ported_files={
            path: PortedFile(project.sources[path].encode(text), lines)
            for path, text, lines in found["ported_files"]
        },
        compat_folders=found["compat_folders"],
        adapters=found["adapters"],
        needs_headers=found["needs_headers"],
        files={*project.sources, *project.other_files},
    )


def rules(lang: Lang = "en") -> dict[str, Rule]:
    """The scan's rules, by name."""
    return {fields["name"]: Rule(**fields) for fields in native.rules(lang)}


def _inventory(
    languages: list[dict[str, Any]],
    entry_points: list[dict[str, Any]],
    configs: list[str],
    dependencies: list[dict[str, Any]],
    modules: list[dict[str, Any]],
) -> Inventory:
    return Inventory(
        files=sum(language["files"] for language in languages),
        lines=sum(language["lines"] for language in languages),
        languages=[Language(**fields) for fields in languages],
        entry_points=[EntryPoint(**fields) for fields in entry_points],
        configs=configs,
        dependencies=[Dependency(**fields) for fields in dependencies],
        modules=[Module(**fields) for fields in modules],
    )


@cache
def _grammars() -> dict[str, object]:
    return {
        "bash": tree_sitter_bash.language(),
        "json": tree_sitter_json.language(),
        "python": tree_sitter_python.language(),
        "toml": tree_sitter_toml.language(),
        "yaml": tree_sitter_yaml.language(),
    }
