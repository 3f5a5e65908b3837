"""Stack frame inspection: whether the caller is the project, the port's runtime or a library."""

import os
import sys
from functools import cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from .plan import Plan

_OWN_FOLDER = str(Path(__file__).parent) + os.sep
_RELAYS = ("/torch/overrides.py", "/torch/_tensor.py", "/torch/utils/_device.py")
_PORT_RUNTIME = {"npu_compat.py", "npu_ops.py"}


class Site(NamedTuple):
    """A line of the project, numbered as in the original, so that both runs name it alike."""

    file: str
    line: int


NOWHERE = Site("", 0)


@cache
def _only_relays(filename: str) -> bool:
    return filename.startswith(_OWN_FOLDER) or filename.endswith(_RELAYS)


def caller(innermost: FrameType | None = None) -> FrameType:
    """The frame that made the present call, past those that only hand it on."""
    frame = innermost or sys._getframe(1)
    while frame.f_back is not None and _only_relays(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


class Project:
    """The project, as a run sees it."""

    def __init__(self, plan: Plan) -> None:
        self._root = Path(plan.root)
        self._lines = plan.lines
        self._files: dict[str, str | None] = {}

    def file(self, filename: str) -> str | None:
        """The path of a file relative to the project, or None if it lies outside."""
        if filename not in self._files:
            path = Path(os.path.realpath(filename))
            inside = (
                not filename.startswith("<")
                and path.is_relative_to(self._root)
                and "site-packages" not in path.relative_to(self._root).parts
            )
            self._files[filename] = path.relative_to(self._root).as_posix() if inside else None
        return self._files[filename]

    def owns(self, frame: FrameType) -> bool:
        """Whether a frame runs the project's code or the port's runtime."""
        return self._file_of(frame) is not None

    def site(self, frame: FrameType) -> Site | None:
        """Where a frame stands, if that is in code that both the original and the port have."""
        file = self._file_of(frame)
        if file is None or file.rpartition("/")[2] in _PORT_RUNTIME:
            return None
        line = frame.f_lineno
        for first, last, original, stride in self._lines.get(file, ()):
            if first <= line <= last:
                return Site(file, original + (line - first) * stride)
        return Site(file, line)

    def nearest_site(self) -> Site:
        """The innermost line of the project that led to the present call."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if site := self.site(frame):
                return site
            frame = frame.f_back
        return NOWHERE

    def _file_of(self, frame: FrameType) -> str | None:
        filename = frame.f_code.co_filename
        if filename in {"<string>", "<stdin>"} and frame.f_globals.get("__name__") == "__main__":
            return filename
        return self.file(filename)
