"""Line coverage of the ported Python files, which other ported files are opened, and launches."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from ..frames import Project
from ..plan import Plan

WHOLE_FILE = 0


def install(plan: Plan, project: Project) -> None:
    sources, others = set(plan.covered), set(plan.watched)
    unreached: dict[tuple[str, CodeType], set[int]] = {}
    covered: dict[str, bool] = {}
    launched: set[tuple[Any, ...]] = set()

    def note(file: str | None, line: int) -> None:
        # What runs after comparing has ended proves nothing.
        if file is not None and not plan.has_logged("full"):
            plan.log("reached", file, line)

    def on_call(frame: FrameType, event: str, arg: object) -> Any:
        code = frame.f_code
        filename = code.co_filename
        if filename not in covered:
            covered[filename] = project.file(filename) in sources
        if not covered[filename]:
            return None
        if (filename, code) not in unreached:
            lines = {line for _, _, line in code.co_lines() if line}
            # A function's first line ran when it was defined, and has no event of its own.
            if len(lines) > 1 and code.co_name != "<module>":
                lines.discard(code.co_firstlineno)
            unreached[filename, code] = lines
        left = unreached[filename, code]

        def on_line(frame: FrameType, event: str, arg: object) -> Any:
            if event == "line" and frame.f_lineno in left:
                left.discard(frame.f_lineno)
                note(project.file(filename), frame.f_lineno)
            return on_line

        return on_line if left else None

    def on_audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and others and isinstance(args[0], str | os.PathLike):
            path = os.fsdecode(args[0])
            if path.endswith(names) and (file := project.file(os.path.realpath(path))) in others:
                others.discard(file)
                note(file, WHOLE_FILE)
        elif event == "npu_port.launch" and args not in launched:
            launched.add(args)
            note(project.file(os.fsdecode(args[0])), args[1])

    if sources:
        sys.settrace(on_call)
        threading.settrace(on_call)
    if others:
        names = tuple({file.rpartition("/")[2] for file in others})
        sys.addaudithook(on_audit)


@contextmanager
def paused() -> Iterator[None]:
    """Spare a long stretch of library code the cost of tracing."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)
