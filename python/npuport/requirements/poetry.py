"""Poetry's tables in pyproject.toml, whose version syntax is its own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from npuport.requirements.declarations import Package, SourceFile, from_source, parse


def read(file: SourceFile, poetry: Mapping[str, Any]) -> None:
    tables = {
        "dependencies": poetry.get("dependencies", {}),
        "dev-dependencies": poetry.get("dev-dependencies", {}),
        **{
            f"group.{name}.dependencies": group.get("dependencies", {})
            for name, group in poetry.get("group", {}).items()
        },
    }
    for path, table in tables.items():
        for name, value in table.items():
            if name == "python":
                continue
            for choice in value if isinstance(value, list) else [value]:
                fields = {"version": choice} if isinstance(choice, str) else choice
                is_main = path in ("dependencies", "group.main.dependencies")
                reader = (
                    file
                    if is_main and not fields.get("optional")
                    else replace(file, use="optional")
                )
                line = file.line_of(f"tool.poetry.{path}", name)
                reader.add(name, line, partial(_package, reader, fields))
    for source in poetry.get("source", []):
        if "url" in source:
            is_first = source.get("default") or source.get("priority") == "default"
            file.option("--index-url" if is_first else "--extra-index-url", source["url"])
            file.note(f"pip searches the source {source.get('name')} for every package.")


def _package(file: SourceFile, fields: Mapping[str, Any], name: str) -> Package:
    *others, last = _alternatives(fields.get("version", "*"))
    if others:
        file.note(f"pip has no 'or' of versions, so {name} takes the last of its ranges.")
    package = parse(f"{name}[{','.join(fields.get('extras', []))}]{last}")
    pythons = (
        " and ".join(f'python_full_version {s.operator} "{s.version}"' for s in sorted(r, key=str))
        for r in _alternatives(fields.get("python", "*"), series=True)
    )
    platform = f'sys_platform == "{fields["platform"]}"' if "platform" in fields else ""
    markers = (fields.get("markers", ""), " or ".join(pythons), platform)
    return from_source(package, fields).where(*markers)


def _alternatives(text: str, *, series: bool = False) -> list[SpecifierSet]:
    """With `series`, a bare 3.10 stands for each 3.10.x."""
    return [
        SpecifierSet(",".join(_bounds(alternative, series)))
        for alternative in re.split(r"\|\|?", text)
    ]


def _bounds(text: str, series: bool) -> Iterator[str]:
    for operator, version in re.findall(r"([\^~=<>!]*)\s*([^\s,\^~=<>]+)", text):
        if version == "*":
            continue
        if operator in ("^", "~"):
            release = Version(version).release
            first_nonzero = next((i for i, n in enumerate(release) if n), len(release) - 1)
            last = first_nonzero if operator == "^" else min(1, len(release) - 1)
            yield f">={version}"
            yield "<" + ".".join(map(str, (*release[:last], release[last] + 1)))
        elif operator in ("", "="):
            yield f"=={version}" + ".*" * (series and bool(re.fullmatch(r"\d+\.\d+", version)))
        else:
            yield operator + version
