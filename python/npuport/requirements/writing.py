"""requirements-npu.txt: the project's own environment, moved as little as an Ascend host allows.

Whatever is changed, added or left out has a comment that says why.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from packaging.specifiers import SpecifierSet

from npuport._native.scan import find_package
from npuport.chips import rows
from npuport.requirements import pythons
from npuport.requirements.declarations import Declaration, Declared, Package
from npuport.requirements.reading import MARK, depth, is_for_docs
from npuport.requirements.releases import FAMILY, Releases, fits, public
from npuport.requirements.selection import (
    combine,
    has_environment,
    local_path,
    main_declarations,
    main_depth,
    needs_of,
)

_CUDA_INDEX = re.compile(r"(pytorch.*/)(?:cu\d+|rocm[\d.]+)(?=/|$)")
_NEEDS_QUOTES = re.compile(r"""[ "'\\]""")
_IMPORTED_BY_TORCH_NPU = ("numpy", "pyyaml")


def write_requirements(
    declared: Declared, releases: Releases, imported: Collection[str]
) -> tuple[str, list[str]]:
    """The file's text, and its comments on what cannot be installed as the project has it.

    `imported` names the third-party libraries that the code imports.
    """
    environment = _Environment(declared, releases, imported)
    return environment.text(), environment.conflicts


def _library(name: str) -> Mapping[str, str] | None:
    """Its row of libraries.tsv."""
    return _libraries().get(find_package(name))


@cache
def _libraries() -> dict[str, dict[str, str]]:
    return {row["name"]: row for row in rows("scan/libraries")}


def _installed_for(name: str) -> list[str]:
    """The packages that an Ascend host installs for this one."""
    library = _library(name)
    if library and (library["install"] or library["verdict"] not in ("works", "partial")):
        return library["install"].split()
    return [name]


def _key(name: str) -> str:
    """The name under which the scan counts a package's imports."""
    library = _library(name)
    return library["name"] if library else name


class _Environment:
    def __init__(self, declared: Declared, releases: Releases, imported: Collection[str]) -> None:
        self.declared = declared
        self.releases = releases
        self.imported = imported
        self.main = main_declarations(declared)
        self.lines: dict[str, list[str]] = {}  # by package, each with its comments
        self.notes: list[str] = []
        self.by_name: dict[str, list[Declaration]] = defaultdict(list)
        self.newest_pythons: dict[str, str] = {}  # by the pin or the file that rules out later ones
        self.wanted: dict[str, str] = {}  # a package, and why, if the project does not say so
        self.offered: dict[str, str] = {}  # likewise, for those that it does without
        self.conflicts: list[str] = []

    def text(self) -> str:
        self._want_declared()
        self._want_imported()
        self._want_locked()
        for name, reason in self.wanted.items():
            if name not in FAMILY:
                self._add(name, reason)
        if self.releases.vllm:
            self._pin_vllm(self.releases.vllm["release"])
        family = list(self._family())
        options = [_commented(*option) for option in dict(self._options()).items()]
        lines = [line for name in sorted(self.lines) for line in self.lines[name]]
        python_notes = list(self._python_notes())
        self.conflicts += python_notes
        offers = self._offers()
        self._note_unread()
        sections = (
            [
                f"# What this project needs on an Ascend host, beside CANN. {MARK}.",
                "# First install the CPU builds of torch and its companions, from PyTorch's index:",
                "# torch_npu depends on them, and cannot load beside a CUDA build.",
                "# Its wheels are for Python {python} to {last-python}.".format_map(
                    self.releases.target
                ),
                *map(_comment, python_notes),
                *options,
            ],
            family,
            lines,
            offers,
            [_comment(note) for note in dict.fromkeys(self.notes)],
        )
        return "\n\n".join("\n".join(section) for section in sections if section) + "\n"

    def _want_declared(self) -> None:
        not_for_pip = []
        for_pip = {d.package.name for d in self.declared.declarations if d.use != "conda"}
        for declaration in self.main:
            package = declaration.package
            name = package.name or package.location
            is_known = name in FAMILY or name in for_pip or name in self.imported or _library(name)
            if declaration.use == "conda" and not is_known:
                not_for_pip.append(declaration.text)
                continue
            self.by_name[name].append(declaration)
            if declaration.use != "constraint":
                self.wanted[name] = ""
        if not_for_pip:
            self.notes.append(
                "Left out, since conda's names are not pip's and no import has these: "
                + ", ".join(not_for_pip)
            )

    def _want_imported(self) -> None:
        """What the code imports, though the project's own environment lacks it."""
        covered = {_key(name) for name in self.wanted}
        elsewhere: dict[str, Declaration] = {}
        for_docs: dict[str, Declaration] = {}
        for declaration in self.declared.declarations:
            if declaration.use != "constraint":
                kind = for_docs if is_for_docs(declaration.entry) else elsewhere
                kind.setdefault(_key(declaration.package.name), declaration)
        undeclared = []
        optional = self.offered if has_environment(self.declared) else self.wanted
        for name in sorted(set(self.imported) - covered):
            library = _library(name)
            if found := elsewhere.get(name):
                self.by_name[found.package.name].insert(0, replace(found, use="needed"))
                reasons = self.wanted if name in (*FAMILY, *_IMPORTED_BY_TORCH_NPU) else optional
                reasons[found.package.name] = f"imported, and declared in {found.place}"
            elif library or name in FAMILY:
                # Such a one is mostly built from source, or decides the release of torch.
                is_demanding = library and library["verdict"] == "partial"
                (optional if is_demanding else self.wanted)[name] = "imported, but not declared"
            elif found := for_docs.get(name):
                self.notes.append(
                    f"Left out, since only the docs declare it: {name} ({found.place})."
                )
            else:
                undeclared.append(name)
        for name in _IMPORTED_BY_TORCH_NPU:
            self.wanted.setdefault(name, "torch_npu imports it")
        if undeclared:
            self.notes.append(
                "Imported, but no package of this name is declared: " + ", ".join(undeclared)
            )

    def _want_locked(self) -> None:
        """What the lock file has for the packages that stay as they are."""
        pending = list(self.wanted)
        while pending:
            name = pending.pop()
            if name not in _installed_for(name) or (name in FAMILY and self.releases.moved):
                continue
            for needed in sorted(self.declared.locked_needs.get(name, set()) - self.wanted.keys()):
                if needed in self.by_name and needed in _installed_for(needed):
                    self.wanted[needed] = f"locked, for {name}"
                    pending.append(needed)

    def _add(self, name: str, reason: str) -> None:
        declarations = self.by_name[name]
        library, installed = _library(name), _installed_for(name)
        for other in installed:
            if other != name and other not in self.wanted and other not in FAMILY:
                why = "goes with" if name in installed else "in the place of"
                self.lines[other] = [_commented(Package(other), f"{why} {name}")]
        if library and name not in installed:
            if library["verdict"] != "partial":
                place = f" ({declarations[0].place})" if declarations else ""
                instead = f" Use {library['replacement']}." if library["replacement"] else ""
                self.notes.append(f"Left out, since it needs CUDA: {name}{place}.{instead}")
            return
        if library and library["note"]:
            self.notes.append(f"{name}: {library['note']}")
        self.lines[name] = [
            line for package in self._combined(name) for line in self._adjusted(package, reason)
        ]

    def _offers(self) -> list[str]:
        """Lines that are commented out: extras often exclude one another, or an Ascend host."""
        installed = set(self.lines)
        for name, reason in self.offered.items():
            if name not in self.wanted:
                self._add(name, reason)
        offered = sorted(self.lines.keys() - installed)
        lines = [f"# {line}" for name in offered for line in self.lines[name]]
        return ["# Optional. Uncomment those that your work needs.", *lines] if lines else []

    def _pin_vllm(self, release: str) -> None:
        own = [d.package for d in self.by_name["vllm"]]
        moved = [
            str(p.specifier) or "a URL" for p in own if p.location or release not in p.specifier
        ]
        reason = "a release that vllm-ascend has" + "".join(f"; the project has {m}" for m in moved)
        extras = frozenset(extra for package in own for extra in package.extras)
        self.lines["vllm"] = [
            _comment(
                "vLLM's wheels pin another torch. Before pip: export VLLM_TARGET_DEVICE=empty"
            ),
            "--no-binary vllm",
            _commented(Package("vllm", SpecifierSet(f"=={release}"), extras), reason),
        ]
        self.lines["vllm-ascend"] = [_commented(f"vllm-ascend=={release}", "goes with vllm")]

    def _combined(self, name: str) -> list[Package]:
        declarations = [replace(d, package=self._rebased(d)) for d in self.by_name[name]]
        if all(d.use == "constraint" for d in declarations):
            # Nothing asks for it by name, so its pins only say which release to take.
            forks = [replace(d, use="needed") for d in declarations]
            if name in _IMPORTED_BY_TORCH_NPU or name in self.imported or not forks:
                forks.insert(0, Declaration(Package(name), "needed", "", 0, name, ""))
            declarations = forks
        packages, contradicting = combine(declarations)
        for d in contradicting:
            pin = f"{name}{d.package.specifier} ({d.place})"
            self.notes.append(f"Left out, since it contradicts a line above: {pin}.")
            if name in self.wanted:
                self.conflicts.append(f"{pin} contradicts an earlier pin, and is left out.")
        return packages

    def _rebased(self, declaration: Declaration) -> Package:
        package = declaration.package
        if not package.is_local or package.location.startswith(("/", "~", "$")):
            return package
        path = local_path(declaration)
        return replace(package, location=path if path.startswith(".") else f"./{path}")

    def _adjusted(self, package: Package, reason: str) -> Iterator[str]:
        if package.is_local and (clashes := self._clashes_of(package)):
            self.notes.append(
                f"Left out, since it would install {', '.join(clashes)}."
                f" Afterwards run: pip install --no-deps {replace(package, marker='')}"
            )
            return
        reasons = [reason]
        if package.unreadable_version:
            reasons.append(f"pip cannot read the project's version, {package.unreadable_version}")
        if re.search(r"\+\w*cu\d", str(package.specifier)):
            reasons.append(f"not the project's CUDA build, {package.specifier}")
            package = replace(public(package), location="")
        oldest, fitting_pythons = self.releases.target["python"], pythons.with_wheels(package)
        if oldest not in fitting_pythons:
            reasons.append(
                f"the project's {package.specifier} has no wheel for a Python that torch"
                f" {self.releases.torch} runs on"
            )
            first = pythons.first_wheel(package.name, oldest)
            package = replace(package, specifier=SpecifierSet(f">={first}"))
        elif fitting_pythons[-1] != pythons.PYTHONS[-1]:
            self.newest_pythons[str(package)] = fitting_pythons[-1]
        if package.name == "numpy" and (bound := self.releases.target["numpy"]):
            both = package.specifier & bound
            if not (package.specifier & bound.replace("<", ">=")).is_unsatisfiable():
                needer = "vllm-ascend" if self.releases.vllm else f"torch {self.releases.torch}"
                reasons.append(f"{needer} needs numpy{bound}")
                fitting = SpecifierSet(bound) if both.is_unsatisfiable() else both
                package = replace(package, specifier=fitting)
        yield _commented(package, "; ".join(filter(None, reasons)))

    def _python_notes(self) -> Iterator[str]:
        level, oldest = main_depth(self.declared), self.releases.target["python"]
        if (last := self.releases.target["last-python"]) in pythons.PYTHONS[:-1]:
            self.newest_pythons[f"torch_npu {self.releases.target['torch-npu']}"] = last
        for file, specifier in self.declared.pythons.items():
            allowed = pythons.allowed_by(specifier)
            if depth(file) != level or pythons.PYTHONS[-1] in allowed:
                continue
            if oldest in allowed:
                self.newest_pythons[f"{file}'s requires-python"] = allowed[-1]
            else:
                yield (
                    f"Conflict: {file} asks for Python {specifier},"
                    f" and this torch for {oldest} or later."
                )
        if self.newest_pythons:
            newest = min(self.newest_pythons.values(), key=pythons.PYTHONS.index)
            causes = ", ".join(cause for cause, p in self.newest_pythons.items() if p == newest)
            yield f"Use a Python no later than {newest}, because of {causes}."

    def _clashes_of(self, local: Package) -> list[str]:
        """What a local package's own metadata asks for, and this file does not install."""
        needs = needs_of(Declaration(local, "needed", "", 0, "", ""), self.declared)
        return [f"{d.package.name}{d.package.specifier}" for d in needs if self._changes(d.package)]

    def _changes(self, package: Package) -> bool:
        if package.name == "vllm" and self.releases.vllm:
            return self.releases.vllm["release"] not in package.specifier
        if package.name in FAMILY:
            return public(package) != package or not fits(self.releases.target, package)
        return package.name not in _installed_for(package.name)

    def _family(self) -> Iterator[str]:
        target = self.releases.target
        if vllm := self.releases.vllm:
            yield _comment(f"vllm-ascend {vllm['release']} pins torch {target['torch']}.")
        elif self.releases.moved:
            yield _comment(
                f"torch moves to {target['torch']}, the nearest release that torch_npu has."
                " torchvision and torchaudio move with it."
            )
            yield _comment(
                "Check the pins below for other packages that were built for the old torch."
            )
        elif self.releases.source is None:
            yield _comment(
                "The project pins no torch, so this is the release npuport is tested on."
            )
        replacements = {other for name in self.wanted for other in _installed_for(name)}
        for name in FAMILY:
            if name not in (*replacements, "torch", "torch-npu"):
                continue
            own = [d.package for d in self.by_name[name]]
            specifier = SpecifierSet(f"=={target[name]}" + ".*" * (name == "torch-npu"))
            if name == "torch-npu":
                # Each of its post-releases goes with a release of CANN, which the project may know.
                specifier = next((p.specifier for p in own if _is_pin(p, target)), specifier)
            changed = [p for p in own if p.location or self._changes(p)]
            if name == "torch-npu" and vllm:
                specifier = SpecifierSet(f"=={vllm[name]}")
                changed = [p for p in own if vllm[name] not in p.specifier]
            was = ", ".join(dict.fromkeys(str(p.specifier) or "a URL" for p in changed))
            extras = frozenset(extra for package in own for extra in package.extras)
            reason = f"the project has {was}" if was else self.wanted.get(name, "")
            yield _commented(
                Package(name, specifier, extras), "" if name == "torch" and not was else reason
            )

    def _options(self) -> Iterator[tuple[str, str]]:
        level = main_depth(self.declared)
        index = ""
        for option in self.declared.options:
            if option.use == "optional" or depth(option.entry) != level:
                continue
            flag, value = option.flag, _CUDA_INDEX.sub(r"\1cpu", option.value)
            if flag == "--constraint" and "://" not in value and self._is_overruled(value):
                self.notes.append(
                    f"{value} holds only for the packages above, since some of its pins change."
                )
                continue
            if flag == "--index-url":
                # pip would heed only the last, and torch's index lacks most packages.
                index = index or (value if value == option.value else "")
                flag = flag if value == index else "--extra-index-url"
            line = f"{flag} {shlex.quote(value) if _NEEDS_QUOTES.search(value) else value}"
            yield line.strip(), "" if value == option.value else "in the place of CUDA builds"

    def _is_overruled(self, constraints: str) -> bool:
        """Whether a constraints file would contradict this one. Its hashes would do so too."""
        pins = [d for d in self.main if d.file == constraints]
        return any(
            note.startswith(f"{constraints}: hashes") for _, note in self.declared.notes
        ) or any(
            (d.package.name in (*FAMILY, "vllm") and self._changes(d.package))
            or public(d.package) != d.package
            or d in combine(self.by_name[d.package.name])[1]
            for d in pins
        )

    def _note_unread(self) -> None:
        level = main_depth(self.declared)
        self.notes += (note for entry, note in self.declared.notes if depth(entry) <= level)
        for problem in self.declared.problems:
            place = f"{problem.file}:{problem.line}" if problem.line else problem.file
            self.notes.append(f"Not read: {place}: {problem.reason}")
        used = {d.entry for d in self.main} | {d.file for d in self.main}
        others = sorted({d.entry for d in self.declared.declarations} - used)
        if others:
            self.notes.append("Used only for what the code imports: " + ", ".join(others))


def _is_pin(package: Package, target: Mapping[str, str]) -> bool:
    return any(s.operator == "==" for s in package.specifier) and fits(target, package)


def _commented(line: Package | str, reason: str) -> str:
    return f"{line}  {_comment(reason)}" if reason else str(line)


def _comment(text: str) -> str:
    """The project's text stays a comment, whatever it holds."""
    return "# " + "".join(c if c.isprintable() else " " for c in text).rstrip("\\ ")
