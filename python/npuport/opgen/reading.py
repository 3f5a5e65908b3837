"""Reads users' files into the types of src/aclnn_doc and src/opgen."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tree_sitter_cuda
import tree_sitter_html
import tree_sitter_python
import yaml

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr

# CUDA's grammar is C++'s, and a little more.
CPP: Any = tree_sitter_cuda.language()
HTML: Any = tree_sitter_html.language()
PYTHON: Any = tree_sitter_python.language()

MOST_BYTES = 4 << 20
_DEEPEST_YAML = 20


def read_text(path: Path) -> str:
    """A file's text, with its own line ends and byte order mark."""
    if not path.is_file():
        raise UsageError(tr("no such file: {path}", path=path))
    if path.stat().st_size > MOST_BYTES:
        raise UsageError(
            tr("{path}:1: the file is over {size} MB", path=path, size=MOST_BYTES >> 20)
        )
    data = path.read_bytes()
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            tr("{path}:{line}: this is not UTF-8; save the file as UTF-8", path=path, line=line)
        ) from None


def plain(text: str) -> str:
    """Without a byte order mark, and with line feeds alone."""
    return re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))


def parse_api_doc(path: Path) -> aclnn_doc.Doc:
    return aclnn_doc.read_doc(str(path), plain(read_text(path)), HTML)


def read_api_doc(path: Path) -> native.ApiDoc:
    return native.interpret(parse_api_doc(path))


def read_definition(path: Path) -> aclnn_doc.Definition:
    return aclnn_doc.read_definition(str(path), plain(read_text(path)), CPP)


@dataclass
class _Collection:
    """A YAML list or map whose end has not come yet."""

    shape: str
    line: int
    items: list[native.Document] = field(default_factory=list)
    key: tuple[str, int] | None = None

    def add(self, shape: str, lines: range, text: str, items: list[native.Document]) -> None:
        if self.shape == "mapping" and self.key is None:
            self.key = text, lines.start
            return
        name, line = self.key or ("", lines.start)
        self.items.append(native.Document(name, line, lines.stop, shape, text, items))
        self.key = None


def read_document(file: str, text: str) -> native.Document:
    """The YAML in `text`, with a line for each node."""
    top = _Collection("sequence", 1)
    open_ones = [top]
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            assert event.start_mark and event.end_mark
            line = event.start_mark.line + 1
            if isinstance(event, yaml.AliasEvent) or len(open_ones) > _DEEPEST_YAML:
                raise UsageError(
                    tr(
                        "{file}:{line}: YAML aliases and deep nesting are not read",
                        file=file,
                        line=line,
                    )
                )
            if isinstance(event, yaml.ScalarEvent):
                last = event.end_mark.line + (event.end_mark.column > 0)
                open_ones[-1].add("scalar", range(line, last), event.value, [])
            elif isinstance(event, yaml.CollectionStartEvent):
                is_map = isinstance(event, yaml.MappingStartEvent)
                open_ones.append(_Collection("mapping" if is_map else "sequence", line))
            elif isinstance(event, yaml.CollectionEndEvent):
                done = open_ones.pop()
                last = done.items[-1].last_line if done.items else done.line
                open_ones[-1].add(done.shape, range(done.line, last), "", done.items)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            tr(
                "{file}:{line}: {problem}. YAML is indented with spaces, and needs quotes round a "
                "value that holds ': ' or starts with a quote or a bracket",
                file=file,
                line=line,
                problem=error.problem,
            )
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise UsageError(f"{file}:{line}: {error.reason}") from None
    if len(top.items) != 1:
        raise UsageError(tr("{file}:1: the file must hold one YAML document", file=file))
    return top.items[0]
