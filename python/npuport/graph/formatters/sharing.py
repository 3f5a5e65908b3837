"""Cleans what a graph's formats quote of the program: its paths, its lines and its strings."""

import linecache
from dataclasses import replace
from pathlib import Path
from typing import Any

from npuport.graph.exec_observer.exec_trace import Frame, OperatorRecord
from npuport.sharing import Cleaner

_CONTEXT_LINES = 6


class Quoter:
    """Gives the parts of a graph with no credential and no absolute path."""

    def __init__(self) -> None:
        self._cleaner = Cleaner(Path.cwd())
        self._frames: dict[tuple[object, ...], Frame] = {}
        self._files: dict[str, tuple[list[str], list[str]]] = {}

    def operator(self, operator: OperatorRecord) -> OperatorRecord:
        return replace(
            operator,
            traceback=[self._frame(frame) for frame in operator.traceback],
            scalars={name: self.scalar(value) for name, value in operator.scalars.items()},
        )

    def scalar(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.scalar(item) for item in value]
        return self._cleaner.message(value) if isinstance(value, str) else value

    def excerpt(self, frame: Frame) -> dict[str, Any]:
        """A frame with the lines around it, if its file still reads as it did."""
        shown, line = self._frame(frame), frame["lineno"]
        first = max(line - _CONTEXT_LINES, 1)
        lines, masked = self._lines(frame["filename"])
        here = [text.strip() for text in lines[line - 1 : line]]
        if shown["code_context"] not in map(self._cleaner.secrets, here):
            return {**shown, "first": line, "lines": [shown["code_context"]]}
        around = masked[first - 1 : line + _CONTEXT_LINES]
        return {**shown, "first": first, "lines": [text.rstrip() for text in around]}

    def _frame(self, frame: Frame) -> Frame:
        key = tuple(frame.values())
        if key not in self._frames:
            shown = self._frames[key] = frame.copy()
            shown["filename"] = self._cleaner.file(frame["filename"])
            shown["code_context"] = self._cleaner.secrets(frame["code_context"])
        return self._frames[key]

    def _lines(self, name: str) -> tuple[list[str], list[str]]:
        """A file's lines, and the same masked. An excerpt alone may lack what marks a secret."""
        if name not in self._files:
            lines = linecache.getlines(name)
            self._files[name] = lines, self._cleaner.secrets("".join(lines)).split("\n")
            del self._files[name][1][len(lines) :]
        return self._files[name]
