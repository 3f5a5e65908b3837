"""`npuport review`: scan a project, port it, verify the port and write a report."""

import argparse
import json
import os
from datetime import datetime
from pathlib import Path

from npuport.cli import options
from npuport.errors import UsageError

DEFAULT_TIMEOUT = 900


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a folder, or a git URL to clone into ./NAME")
    add("--run", metavar="CMD", help="verify the port with this shell command, run from its root")
    add("--steps", type=options.positive, metavar="N", help="end each run after N optimiser steps")
    add(
        "--timeout",
        type=options.positive,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="give up on a run after this long (default: %(default)s)",
    )
    options.add_chip(parser)
    add("--emulate", action="store_true", help="use the emulator even where there is a card")
    add("--lang", choices=("en", "zh"), default="en", help="the report's language (default: en)")
    add("--scan-only", action="store_true", help="write the report and no port")
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out files that match, as in .gitignore; may be repeated",
    )
    add("--json", type=Path, metavar="FILE", help="also write the result as JSON")


def run(args: argparse.Namespace) -> int:
    _check(args)

    from npuport.review import job, report, terminal
    from npuport.review.changes import Changes
    from npuport.review.outcome import Request

    request = Request(
        source=args.source,
        chip=args.chip,
        lang=args.lang,
        command=args.run,
        steps=args.steps,
        timeout=args.timeout,
        scan_only=args.scan_only,
        emulate=args.emulate,
        exclude=args.exclude,
    )
    with terminal.progress_display(args.lang) as progress:
        outcome = job.review(request, progress)

    now = datetime.now()
    report_path = report.report_path(Path.cwd(), now)
    changes = Changes()
    changes.write(report_path, report.render(outcome, now))
    result = json.dumps(outcome.as_json(), indent=2) + "\n" if args.json else ""
    streamed = args.json is not None and _is_stream(args.json)
    if args.json and not streamed:
        changes.write(args.json.resolve(), result.encode())
    changes.commit()
    if streamed:
        with args.json.open("a") as stream:
            stream.write(result)
    terminal.show_summary(terminal.plain_console(stderr=streamed), outcome, report_path)
    return outcome.exit_code


def _is_stream(path: Path) -> bool:
    """Whether `path` must be written to and not replaced, as a pipe or /dev/stdout must."""
    return path.is_fifo() or path.is_char_device() or path == Path("/dev/stdout")


def _check(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail only after a long run."""
    if args.run is not None and not args.run.strip():
        raise UsageError('--run needs a command, such as --run "python train.py"')
    if args.run and args.scan_only:
        raise UsageError("--scan-only writes no port, so --run would have nothing to verify")
    if args.steps and not args.run:
        raise UsageError("--steps needs --run")
    if not os.access(Path.cwd(), os.W_OK):
        raise UsageError(f"cannot write the report in {Path.cwd()}; run from a writable folder")
    if args.json and not _is_stream(args.json):
        if args.json.is_dir():
            raise UsageError(f"--json needs a file, and {args.json} is a folder")
        folder = next(parent for parent in args.json.resolve().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UsageError(f"cannot write {args.json}: {folder} is not a writable folder")
