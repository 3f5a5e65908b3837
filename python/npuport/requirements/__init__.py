"""Reads the packages that a project declares, and plans its environment on an Ascend host.

`declarations` has the records; `pip_files`, `pyproject`, `poetry`, `pipenv`, `setuptools`, `conda`
and `locks` each read one format, and `reading` finds the files. `selection` combines what they
declare, `releases` chooses the torch release, and `writing` makes requirements-npu.txt.
Nothing here runs the project's code.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from npuport.fs.project import Project, Unreadable, read_source
from npuport.language import tr
from npuport.requirements.declarations import Declared, Package, parse
from npuport.requirements.reading import read_declarations
from npuport.requirements.releases import Releases, choose_releases
from npuport.requirements.selection import is_metadata

_Words = tuple[str, str, str]  # a name, its specifier, and the requirement as it was written


@dataclass(frozen=True)
class ProjectEnvironment:
    """What a project declares, and the releases that its port runs on."""

    declared: Declared
    releases: Releases

    def requirements_file(self, imported: Collection[str]) -> tuple[str, list[str]]:
        """requirements-npu.txt and its conflicts, given the libraries that the code imports."""
        from npuport.requirements.writing import write_requirements

        return write_requirements(self.declared, choose_releases(self.declared, imported), imported)

    def for_scan(self) -> Iterator[tuple[str, int, str, _Words]]:
        """Each named requirement once, with its file, line and use (src/bindings/environment.h)."""
        seen = set()
        for d in sorted(self.declared.declarations, key=lambda d: d.use == "optional"):
            key = (d.file, d.line, d.package.name)
            if d.package.name and d.use != "constraint" and key not in seen:
                seen.add(key)
                yield d.file, d.line, d.use, _words(d.package, d.text)

    @staticmethod
    def parse_argument(word: bytes) -> _Words | None:
        """An argument of a script's `pip install`; None unless it names a package."""
        text = word.decode(errors="replace")
        try:
            package = parse(text)
        except ValueError:
            return None
        return _words(package, text) if package.name else None


def read_environment(root: Path, project: Project) -> ProjectEnvironment:
    """Reads `project`, and adds to it the files that had to be read and what could not be."""
    others = set(project.other_files)
    reasons = {entry.file: entry.reason for entry in project.unreadable}
    loaded = {}

    def load(path: str) -> str:
        if path in reasons:
            raise ValueError(reasons[path])
        if path in others and path not in loaded:
            loaded[path] = read_source(root, path)
        if source := project.sources.get(path) or loaded.get(path):
            return source.text.decode(errors="replace")
        raise ValueError(tr("it is not among the project's files"))

    declared = read_declarations([*project.sources, *project.other_files], load)
    # The rules report a requirement in its file, whatever that is named.
    holding = {d.file for d in declared.declarations if d.use != "constraint"} & loaded.keys()
    project.sources |= {path: loaded[path] for path in sorted(holding)}
    project.other_files = [path for path in project.other_files if path not in holding]
    project.unreadable += (
        Unreadable(
            p.file,
            tr("line {line}: {reason}", line=p.line, reason=p.reason) if p.line else p.reason,
            scanned=not is_metadata(p.file),
        )
        for p in dict.fromkeys(declared.problems)
        if p.file not in reasons
    )
    return ProjectEnvironment(declared, choose_releases(declared))


def _words(package: Package, text: str) -> _Words:
    return package.name, str(package.specifier), text
