"""pyproject.toml: the standard tables, and what uv and setuptools add to them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from npuport.fs.toml import load_toml
from npuport.language import tr
from npuport.requirements import pip_files, poetry
from npuport.requirements.declarations import Package, SourceFile, from_source, parse


def read(file: SourceFile) -> None:
    document = load_toml(file.text)
    project, tool = document.get("project", {}), document.get("tool", {})
    uv = tool.get("uv", {})
    sources = {canonicalize_name(name): source for name, source in uv.get("sources", {}).items()}

    def convert(text: str) -> Iterator[Package]:
        package = parse(text)
        source = sources.get(canonicalize_name(package.name), {})
        tables = source if isinstance(source, list) else [source]
        if any(table.get("workspace") for table in tables):
            file.note(f"{package.name} is a member of the workspace: install it from its folder.")
        elif located := [table for table in tables if "index" not in table]:
            yield from (from_source(package, t).where(t.get("marker", "")) for t in located)
        else:
            yield package

    with suppress(InvalidSpecifier, KeyError):  # It only adds a note.
        file.declared.pythons[file.path] = SpecifierSet(str(project["requires-python"]))
    for text in _strings(project.get("dependencies", [])):
        file.add(text, file.line_of("[project]", "dependencies", text), convert)
    optional = replace(file, use="optional")
    for extra, texts in project.get("optional-dependencies", {}).items():
        for text in _strings(texts):
            line = file.line_of("optional-dependencies", extra, text)
            optional.add(text, line, convert, extra=extra)
    for group, texts in document.get("dependency-groups", {}).items():
        for text in _strings(texts):
            optional.add(text, file.line_of("dependency-groups", group, text))

    paths = tool.get("setuptools", {}).get("dynamic", {}).get("dependencies", {}).get("file", [])
    for path in [paths] if isinstance(paths, str) else paths:
        pip_files.include(file, path, file.line_of(path), file.use)
    _read_uv(file, uv)
    poetry.read(file, tool.get("poetry", {}))


def _strings(values: object) -> list[str]:
    if not isinstance(values, list):
        raise ValueError(tr("a table of dependencies is not a list"))
    # A dependency group may hold tables too, which name other groups.
    return [value for value in values if isinstance(value, str)]


def _read_uv(file: SourceFile, uv: Mapping[str, Any]) -> None:
    for key in ("override-dependencies", "constraint-dependencies"):
        for text in uv.get(key, []):
            file.add(text, file.line_of(key, text), use="constraint")
    if uv.get("override-dependencies"):
        file.note("pip has no overrides, so they are taken as constraints.")
    if "index-url" in uv:
        file.option("--index-url", uv["index-url"])
    for key in ("extra-index-url", "find-links"):
        for url in uv.get(key, []):
            file.option(f"--{key}", url)
    for index in uv.get("index", []):
        flag = "--index-url" if index.get("default") else "--extra-index-url"
        file.option("--find-links" if index.get("format") == "flat" else flag, index["url"])
        if index.get("explicit"):
            file.note(f"pip searches the index {index.get('name')} for every package.")
