"""Progress on standard error: a spinner with the time so far, or in a log only plain lines."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO


def is_log(stream: TextIO) -> bool:
    return not (stream.isatty() or os.environ.get("FORCE_COLOR"))


@contextmanager
def waiting(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner that leaves no trace, and nothing in a log. Gives a function to change its text."""
    if is_log(sys.stderr):
        yield lambda _: None
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from npuport.report.console import plain_console

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    # What a user's code prints meanwhile must stay on standard output.
    with Progress(
        *columns, console=plain_console(stderr=True), transient=True, redirect_stdout=False
    ) as progress:
        task = progress.add_task(text)
        yield lambda text: progress.update(task, description=text, refresh=True)


@contextmanager
def steps() -> Iterator[Callable[[str], None]]:
    """Gives a function that starts the next step. Each step leaves a line."""
    if is_log(sys.stderr):
        yield lambda step: print(f"{step}...", file=sys.stderr, flush=True)
        return
    current, started = "", 0.0

    def finish() -> None:
        if current:
            print(f"  {current} ({time.monotonic() - started:.1f} s)", file=sys.stderr)

    with waiting("") as show:

        def start(step: str) -> None:
            nonlocal current, started
            finish()
            current, started = step, time.monotonic()
            show(step)

        yield start
        finish()
