"""Reads the values of YAML, INI and .env files for the rules (src/scan/configs/config_values.h)."""

import configparser
import re
from collections.abc import Iterator
from typing import NamedTuple

from npuport.language import tr

# The libraries read ASCII in the place of the file, so that their positions are its bytes and no
# encoding stops them. Whatever a rule looks for is ASCII.
_ASCII = bytes(byte if 32 <= byte < 127 or byte in b"\t\n\r" else ord("_") for byte in range(256))

# OmegaConf's ${oc.env:NAME,default} and ${oc.select:key,default}, and a shell's ${NAME:-default}.
_DEFAULT = re.compile(r"\$\{(?:(?:oc\.env|oc\.select|env):[^,]*,|\w+:-)(.*)\}")
_MOST_DEFAULTS = 8
# configparser strips the no-break and the ideographic space too.
_WIDE_BLANK = re.compile("\u00a0|\u3000".encode())


class Entry(NamedTuple):
    key: str
    value: str
    path: str
    begin: int
    end: int


def as_ascii(text: bytes) -> bytes:
    return text.translate(_ASCII)


def plain_value(value: str) -> str:
    """Without quotes. An interpolation is as good as its default."""
    for _ in range(_MOST_DEFAULTS):
        value = value.strip().strip("'\"")
        if not (found := _DEFAULT.fullmatch(value)):
            break
        value = found[1]
    return value


def _starts(line: bytes, value: str) -> bool:
    return as_ascii(line).lstrip().startswith(value.encode())


def read_ini(text: bytes) -> tuple[list[Entry], str]:
    """Its entries, and its first error. A .env file is one with no section."""
    lines = _WIDE_BLANK.sub(lambda blank: b" " * len(blank[0]), text).split(b"\n")
    number = 0

    def counted() -> Iterator[str]:
        nonlocal number
        yield "[DEFAULT]"
        for number, line in enumerate(lines):  # noqa: B007  optionxform reads it.
            yield as_ascii(line).decode()

    class Parser(configparser.RawConfigParser):
        def optionxform(self, optionstr: str) -> str:
            return str(number)

    parser = Parser(strict=False, inline_comment_prefixes=("#", ";"), default_section="")
    error = ""
    try:
        parser.read_file(counted())
    except configparser.ParsingError as failure:
        error = tr(
            "line {line}: neither a section nor a key with a value", line=failure.errors[0][0] - 1
        )

    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
    entries = []
    for section in parser.sections():
        for option, values in parser.items(section):
            at = int(option)
            name = re.split(b"[=:]", lines[at])[0].strip().removeprefix(b"export ").strip()
            key = name.decode(errors="replace")
            for index, value in enumerate(values.split("\n")):
                # Comment lines within a value are not part of it.
                while index and at + 1 < len(lines) and not _starts(lines[at], value):
                    at += 1
                line = lines[at]
                begin = starts[at] + len(line) - len(line.lstrip())
                end = starts[at] + as_ascii(line).rfind(value.encode()) + len(value)
                if value:
                    path = f"{section}.{key}"
                    entries.append(Entry(key, plain_value(value), path, begin, max(begin, end)))
                    at = min(at + 1, len(lines) - 1)
    return entries, error
