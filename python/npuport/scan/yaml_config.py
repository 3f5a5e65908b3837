"""Reads the values of a YAML file. It builds no object, so a tag or an alias costs nothing."""

import io
import re
from dataclasses import dataclass

import yaml

from npuport.language import tr
from npuport.scan.configs import Entry, as_ascii, plain_value

MAX_DEPTH = 1000
_MOST_ERRORS = 200
_MOST_ALIASED = 16  # Values that one alias stands for; a list of devices is short.
_ASSIGNMENT = re.compile(r"[-+]*([\w.-]+)=(\S*)")
_OPTION = re.compile(r"(?<!\S)--([\w.-]+)[ =]([^\s-]\S*)")
_REFERENCE = re.compile(r"\$\{([\w.]+)\}")


class _TooDeep(Exception):
    pass


@dataclass
class _Level:
    """A mapping or a sequence that is being read."""

    is_mapping: bool
    path: str
    key: str  # the last one read; in a sequence, the sequence's own
    anchor: str | None
    key_begin: int | None = None  # None while a mapping waits for a key
    previous: str = ""  # the last scalar value


def read_yaml(text: bytes) -> tuple[list[Entry], str]:
    """Its entries, and its first error. After an error, it goes on with the next line."""
    reader = _Reader(text)
    stream = io.BytesIO(as_ascii(text))
    first_error, start = "", 0
    for _ in range(_MOST_ERRORS):
        stream.seek(start)
        try:
            reader.read(stream, start)
        except _TooDeep:
            first_error = tr("nested deeper than the limit of {max_depth}", max_depth=MAX_DEPTH)
        except yaml.MarkedYAMLError as error:
            at = start + (error.problem_mark.index if error.problem_mark else 0)
            line = text.count(b"\n", 0, at) + 1
            first_error = first_error or tr(
                "line {line}: not valid YAML: {problem}", line=line, problem=error.problem
            )
            # A line that does not fit those above it may do well as a first line.
            line_start = text.rfind(b"\n", 0, at) + 1
            start = line_start if line_start > start else text.find(b"\n", at) + 1
            if 0 < start < len(text):
                continue
        break
    return reader.resolved(), first_error


class _Reader:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self.entries: list[Entry] = []
        self.anchors: dict[str | None, list[str]] = {}

    def read(self, stream: io.BytesIO, start: int) -> None:
        levels = [_Level(False, "", "", None)]
        for event in yaml.parse(stream, yaml.CBaseLoader):
            assert event.start_mark and event.end_mark
            level = levels[-1]
            begin, end = start + event.start_mark.index, start + event.end_mark.index
            if isinstance(event, yaml.ScalarEvent):
                value = event.value
                if len(value) == end - begin:
                    value = self.text[begin:end].decode(errors="replace")
                if event.anchor:
                    self.anchors[event.anchor] = [value]
                self._take(level, [value], begin, end)
            elif isinstance(event, yaml.AliasEvent):
                self._take(level, self.anchors.get(event.anchor, [""]), begin, end)
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(levels) > MAX_DEPTH:
                    raise _TooDeep
                is_mapping = isinstance(event, yaml.MappingStartEvent)
                levels.append(_Level(is_mapping, _path(level), level.key, event.anchor))
                if event.anchor:
                    self.anchors[event.anchor] = []
            elif isinstance(event, yaml.CollectionEndEvent):
                levels.pop()
                levels[-1].key_begin = begin if levels[-1].key_begin is None else None

    def resolved(self) -> list[Entry]:
        """With `${a.b}` as the value that this file gives that key, unless that is a device's."""
        values = {entry.path: entry for entry in self.entries}

        def resolve(entry: Entry) -> Entry:
            found = _REFERENCE.fullmatch(entry.value)
            source = values.get(found[1]) if found else None
            is_reported = source is None or source.value != "cuda" or "device" in source.key
            return entry if is_reported else entry._replace(value="cuda")

        return [resolve(entry) for entry in self.entries]

    def _take(self, level: _Level, values: list[str], begin: int, end: int) -> None:
        if level.is_mapping and level.key_begin is None:
            level.key, level.key_begin = "".join(values[:1]), begin
            return
        if level.is_mapping and level.key_begin is not None:
            begin, level.key_begin = level.key_begin, None
        for value in list(values):
            if level.anchor and not level.is_mapping:
                held = self.anchors[level.anchor]
                held += [value][: _MOST_ALIASED - len(held)]
            for key, named in _settings(level, value):
                name = key.rpartition(".")[2]
                self.entries.append(Entry(name, plain_value(named), _path(level), begin, end))
            level.previous = value


def _settings(level: _Level, value: str) -> list[tuple[str, str]]:
    """A value under its key, or under those of the command line or environment that it is in."""
    if not level.is_mapping:
        if found := _ASSIGNMENT.fullmatch(value):
            return [(found[1], found[2])]
        if level.previous.startswith("--") and "=" not in level.previous:
            return [(level.previous.lstrip("-"), value)]
    elif level.key == "value" and level.previous.isupper():  # Kubernetes: name, then value.
        return [(level.previous, value)]
    return [(level.key, value), *(_OPTION.findall(value) if "--" in value else ())]


def _path(level: _Level) -> str:
    if not level.is_mapping:
        return level.path
    return f"{level.path}.{level.key}"[-200:] if level.path else level.key
