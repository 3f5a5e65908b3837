"""pip's requirements files. `packaging` reads each requirement; pip has no API for the rest."""

import argparse
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NoReturn

from npuport.language import tr
from npuport.requirements.declarations import SourceFile, Use, parse

_MOST_NESTED = 20
_COMMENT = re.compile(r"(?:^|\s)#.*")
_KEPT_FLAGS = ("--no-index", "--pre", "--prefer-binary")
_KEPT_OPTIONS = (
    ("--index-url", "--pypi-url", "-i"),
    ("--extra-index-url",),
    ("--find-links", "-f"),
    ("--trusted-host",),
    ("--no-binary",),
    ("--only-binary",),
    ("--use-feature",),
)


def read(file: SourceFile) -> None:
    for number, line in _logical_lines(file.text):
        read_line(file, line, number)


def read_line(file: SourceFile, line: str, number: int) -> None:
    """A requirement, options, or a requirement with options of its own."""
    requirement, *rest = re.split(r"(?:^|\s)(?=-)", line.strip(), maxsplit=1)
    try:
        options, unknown = _parser().parse_known_args(shlex.split("".join(rest)))
    except ValueError as error:
        file.problem(number, str(error))
        return
    if options.hash or options.require_hashes:
        file.note("hashes are left out, since pip would then want one for every package.")
    if options.editable:
        # A marker after the path is split into words like the rest.
        marker = line[line.index(";") :] if unknown and ";" in line else ""
        text = options.editable.removesuffix(";") + marker
        file.add(text, number, lambda text: replace(parse(text), editable=True))
        unknown = [] if marker else unknown
    elif requirement:
        file.add(requirement.strip(), number)
    if unknown:
        file.note(f"line {number}: {unknown[0].partition('=')[0]} is left out.")
    for path in options.requirement:
        include(file, path, number, file.use)
    for path in options.constraint:
        include(file, path, number, "optional" if file.use == "optional" else "constraint")
    for flag in _KEPT_FLAGS:
        if getattr(options, flag):
            file.option(flag)
    for flag, *_ in _KEPT_OPTIONS:
        for value in getattr(options, flag):
            file.option(flag, value)


def include(file: SourceFile, path: str, number: int, use: Use) -> None:
    """Follows -r or -c."""
    if "://" in path:
        file.option("--constraint" if use == "constraint" else "--requirement", path)
        file.problem(number, tr("includes a URL, which is not fetched"))
        return
    included, includers = file.beside(path), (*file.includers, file.path)
    try:
        if included in includers:
            raise ValueError(tr("it includes itself"))
        if len(includers) > _MOST_NESTED:
            raise ValueError(
                tr("files are nested more than {most_nested} deep", most_nested=_MOST_NESTED)
            )
        text = file.load(included)
    except ValueError as error:
        file.problem(number, tr("cannot include {path}: {error}", path=path, error=error))
        return
    if use == "constraint":
        file.option("--constraint", included)
    if (file.entry, included, use) not in file.declared.included:
        file.declared.included.add((file.entry, included, use))
        read(replace(file, path=included, text=text, use=use, includers=includers))


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """As pip joins them: a comment line is never continued, and ends a continuation."""
    number = first = 1
    parts: list[str] = []
    for physical in [*text.splitlines(keepends=True), "\n"]:
        [line] = physical.splitlines()
        first = first if parts else number
        number += physical.endswith("\n")
        is_comment = line.lstrip().startswith("#")
        parts.append("" if is_comment else line.removesuffix("\\"))
        if is_comment or not line.endswith("\\"):
            if joined := _COMMENT.sub("", "".join(parts)).strip():
                yield first, joined
            parts = []


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


@cache
def _parser() -> argparse.ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--editable", "-e")
    parser.add_argument("--require-hashes", action="store_true")
    for names in (("--requirement", "-r"), ("--constraint", "-c"), ("--hash",)):
        parser.add_argument(*names, action="append", default=[])
    for flag in _KEPT_FLAGS:
        parser.add_argument(flag, dest=flag, action="store_true")
    for option in _KEPT_OPTIONS:
        parser.add_argument(*option, dest=option[0], action="append", default=[])
    return parser
