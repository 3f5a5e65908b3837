"""What a project's files declare, in one form for all formats."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import parse_qs, unquote

# The rest of `packaging` is imported where it is used: a project may declare nothing.
from packaging.specifiers import SpecifierSet

from npuport.language import tr

Use = Literal["needed", "conda", "constraint", "optional"]
"""`conda`: needed, but under conda's name. `constraint`: a pin that itself installs nothing."""

_URL = re.compile(r"[a-z][a-z0-9+]*://|file:", re.IGNORECASE)
_PATH = re.compile(r"[./~]|\$\{|[\w.-]+/|[\w.+-]+\.(?:whl|zip|tar\.gz)(?:$|[\[;\s])")


@dataclass(frozen=True)
class Package:
    """One requirement, as pip understands it."""

    name: str  # normalised; empty for a path or a URL that does not tell it
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    marker: str = ""
    location: str = ""  # a URL or a path, which pip installs in the place of a release
    editable: bool = False
    unnamed: bool = False  # whether the location was given alone, and so is written alone
    unreadable_version: str = ""  # a version of conda's that pip has no words for

    @property
    def is_local(self) -> bool:
        return bool(self.location) and not _URL.match(self.location)

    def __str__(self) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        if not self.location:
            text = f"{self.name}{extras}{self.specifier}"
        elif self.is_local or self.editable or self.unnamed:
            text = self.location + extras
            if self.editable:
                text = f'-e "{text}"' if " " in text else f"-e {text}"
        else:
            text = f"{self.name}{extras} @ {self.location}"
        return f"{text} ; {self.marker}" if self.marker else text

    def where(self, *markers: str) -> "Package":
        """This requirement, only where all of `markers` hold too."""
        from packaging.markers import Marker

        parts = [part for part in dict.fromkeys((self.marker, *markers)) if part]
        joined = " and ".join(f"({part})" if " or " in part else part for part in parts)
        return replace(self, marker=str(Marker(joined)) if parts else "")


def parse(text: str) -> Package:
    """A PEP 508 requirement, or a path or a URL as pip takes it. ValueError if it is neither."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    text = text.strip()
    if not text.replace("\t", " ").isprintable():
        raise ValueError(tr("a control character in a requirement"))
    if not (_URL.match(text) or _PATH.match(text)):
        found = Requirement(text)
        return Package(
            canonicalize_name(found.name),
            found.specifier or _wheel(found.url or "").specifier,
            frozenset(found.extras),
            str(found.marker or ""),
            found.url or "",
        )
    location, _, marker = text.partition("; " if _URL.match(text) else ";")
    location, extras = location.strip(), ""
    if not _URL.match(text) and (split := re.fullmatch(r"(.+)\[([\w\s,.-]*)\]", location)):
        location, extras = split.groups()
    named = _wheel(location)
    if _URL.match(text) and not named.name:
        address, _, fragment = location.partition("#")
        [egg, *_] = parse_qs(fragment).get("egg", [address.partition(".git")[0].split("/")[-1]])
        name = re.split(r"[@\[=]", egg)[0]
        # The name is a guess, good for a verdict: pip gets the URL alone.
        named = Package(canonicalize_name(name) if address.startswith("git+") or fragment else "")
    wanted = frozenset(re.findall(r"[\w.-]+", extras))
    return replace(named, extras=wanted, location=location, unnamed=True).where(marker.strip())


def _wheel(location: str) -> Package:
    from packaging.utils import parse_wheel_filename

    file = unquote(re.split("[#?]", location)[0]).split("/")[-1]
    try:
        name, version, _, _ = parse_wheel_filename(file)
    except ValueError:
        return Package("")
    return Package(name, SpecifierSet(f"=={version}"))


def from_source(package: Package, table: Mapping[str, Any]) -> Package:
    """`package`, from the repository, URL or path that a table of Poetry, uv or Pipenv names."""
    if "git" in table:
        url = re.sub(r"^([\w-]+@[\w.-]+):", r"ssh://\1/", table["git"].removeprefix("git+"))
        revisions = (table[key] for key in ("rev", "ref", "tag", "branch") if key in table)
        location = f"git+{url}" + next((f"@{revision}" for revision in revisions), "")
        if "subdirectory" in table:
            location += f"#subdirectory={table['subdirectory']}"
    elif not (location := table.get("url") or table.get("file") or table.get("path", "")):
        return package
    elif not (_URL.match(location) or location.startswith((".", "/"))):
        location = f"./{location}"
    found = parse(location)
    return replace(
        package,
        specifier=found.specifier,
        location=found.location,
        editable=found.is_local and bool(table.get("editable") or table.get("develop")),
    )


@dataclass(frozen=True)
class Declaration:
    package: Package
    use: Use
    file: str
    line: int
    text: str  # as the file has it
    entry: str  # the file that a user installs from: this one, or one that includes it
    extra: str = ""  # the extra of the project's own package that asks for it

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Option:
    """An option of pip's that holds for a whole file, such as an index."""

    flag: str
    value: str
    use: Use
    entry: str


@dataclass(frozen=True)
class Problem:
    """A file or a line that could not be read, so that what it declares is unknown."""

    file: str
    line: int  # 0 for the whole file
    reason: str


@dataclass
class Declared:
    """All that a project declares."""

    declarations: list[Declaration] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """An entry, and what in it a requirements file cannot express."""
    pythons: dict[str, SpecifierSet] = field(default_factory=dict)
    """The `requires-python` of each file that has one."""
    locked_needs: dict[str, set[str]] = field(default_factory=dict)
    """What each package always depends on, by the project's lock files."""
    included: set[tuple[str, str, Use]] = field(default_factory=set)
    """Each entry, a file that it includes, and as what."""


@dataclass(frozen=True)
class SourceFile:
    """One file that is being read, and where its reader reports."""

    path: str
    text: str
    entry: str
    use: Use
    declared: Declared
    load: Callable[[str], str]
    """Another file's text. ValueError, with the reason, if there is none."""
    includers: tuple[str, ...] = ()

    def add(
        self,
        text: str,
        line: int,
        convert: Callable[[str], Package | Iterable[Package]] = parse,
        *,
        use: Use | None = None,
        extra: str = "",
    ) -> None:
        """Declares what `convert` makes of `text`, or notes why it makes nothing."""
        try:
            found = convert(text)
            packages = [found] if isinstance(found, Package) else list(found)
        except (ValueError, TypeError, AttributeError) as error:
            self.problem(line, tr("not a valid requirement: {error}", error=error))
            return
        use = "optional" if self.use == "optional" else use or self.use
        self.declared.declarations += (
            Declaration(package, use, self.path, line, text, self.entry, extra)
            for package in packages
        )

    def option(self, flag: str, value: str = "") -> None:
        if not value.isprintable():
            self.problem(0, tr("a control character in the value of {flag}", flag=flag))
        else:
            self.declared.options.append(Option(flag, value, self.use, self.entry))

    def problem(self, line: int, reason: str) -> None:
        self.declared.problems.append(Problem(self.path, line, reason.partition("\n")[0]))

    def note(self, text: str) -> None:
        if self.use != "optional":
            self.declared.notes.append((self.entry, f"{self.path}: {text}"))

    def beside(self, path: str) -> str:
        """The project's path for one that is relative to this file."""
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.path), path))

    def line_of(self, *words: str) -> int:
        """The line of the last word, each found after the one before, outside comment lines.

        For the formats whose library gives values and no positions.
        """
        at = 0
        for word in words:
            start = self.text.find(word, at)
            while start >= 0 and not self._stands_alone(start, start + len(word)):
                start = self.text.find(word, start + 1)
            if start >= 0:
                at = start + len(word)
        return self.text.count("\n", 0, at) + 1

    def _stands_alone(self, start: int, end: int) -> bool:
        if re.search(r"[\w-]", self.text[start - 1 : start] + self.text[end : end + 1]):
            return False
        before = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        return not before.lstrip().startswith("#")
