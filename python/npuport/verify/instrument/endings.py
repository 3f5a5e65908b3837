"""Logs how each Python process ends, which a pipe or a launch script hides from the harness.

It also logs the errors that the NPU raises, which the program may catch.
"""

import atexit
import os
import re
import sys
import threading
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any

from .frames import NOWHERE, Project, Site
from .patching import Function, patch
from .plan import Plan

_NPU_ERROR = re.compile(r"^\[ERROR\] .*? (?=ERR\d{5})", re.MULTILINE)
_LONGEST = 1000  # characters of a message


def install(plan: Plan, project: Project) -> None:
    """`endings` gets [process, how, detail, file, line], and `how` is exit, exception or start."""
    first_process, status = os.getpid(), [0]
    program = _program()

    def log(how: str, detail: str | int, site: Site = NOWHERE) -> None:
        rank = f", rank {os.environ['RANK']}" if "RANK" in os.environ else ""
        child = "" if os.getpid() == first_process else ", child"
        plan.log("endings", program + rank + child, how, detail, *site)

    def log_exception(error: BaseException) -> None:
        text = traceback.format_exception_only(error)[-1].strip()[:_LONGEST]
        log("exception", text, _innermost(project, error.__traceback__))

    @patch(sys, "exit")
    def exit_(original: Function, code: object = None, /) -> None:
        if threading.current_thread() is threading.main_thread():
            status[0] = code % 256 if isinstance(code, int) else int(code is not None)
        original(code)

    @patch(os, "_exit")
    def exit_at_once(original: Function, status: int) -> None:
        try:
            log("exit", status)
        finally:
            original(status)

    @patch(threading, "excepthook")
    def thread_failed(original: Function, hooked: Any) -> None:
        if isinstance(hooked.exc_value, Exception) and not getattr(hooked.thread, "daemon", False):
            log_exception(hooked.exc_value)
        original(hooked)

    @atexit.register
    def ended() -> None:
        # A test runner sets this too, but not for an exception that left the main module.
        error = getattr(sys, "last_value", None)
        top = error and error.__traceback__ and error.__traceback__.tb_frame.f_code.co_name
        if error is not None and top in (None, "<module>", "_run_module_as_main"):
            log_exception(error)
        log("exit", status[0])

    # A start with no exit shows a signal. Libraries end their own helpers so.
    if _runs_the_project(project, program):
        log("start", "")


def watch_for_npu_errors(plan: Plan, project: Project, mode: Any) -> None:
    """Log each line's first error from the NPU. `mode` is a class that sees every torch call."""
    seen: set[Site] = set()
    original = mode.__torch_function__

    # The emulator looks past frames of this name to find the code that made a call.
    def __torch_function__(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except RuntimeError as error:
            if _NPU_ERROR.search(str(error)) and (site := project.nearest_site()) not in seen:
                seen.add(site)
                plan.log(
                    "raised", *site, " ".join(_NPU_ERROR.sub("", str(error)).split())[:_LONGEST]
                )
            raise

    mode.__torch_function__ = __torch_function__


def _program() -> str:
    """The script or the module that this process runs. At start-up `sys.argv` lacks the module."""
    words = sys.orig_argv[len(sys.orig_argv) - len(sys.argv) :]
    if sys.argv[0] == "-c":
        return "multiprocessing" if words[0].startswith("from multiprocessing.") else "python -c"
    return Path(words[0]).name if sys.argv[0] not in ("", "-") else "python"


def _runs_the_project(project: Project, program: str) -> bool:
    top = program.partition(".")[0]
    paths = [Path(top), Path(f"{top}.py")] if sys.argv[0] == "-m" else [Path(sys.argv[0])]
    return any(path.name and path.exists() and project.file(str(path.absolute())) for path in paths)


def _innermost(project: Project, trace: TracebackType | None) -> Site:
    sites = [project.site(frame) for frame, _ in traceback.walk_tb(trace)]
    return next(filter(None, reversed(sites)), NOWHERE)
