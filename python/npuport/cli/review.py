"""`npuport review`: scan a project, port it, verify the port and write a report."""

import argparse
import json
import os
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from npuport.chips import all_chips
from npuport.cli import options
from npuport.cli.outputs import (
    check_outputs,
    check_replaceable,
    files_named,
    is_stream,
    write_outputs,
)
from npuport.errors import UsageError
from npuport.language import language, set_language, tr
from npuport.report import terminal
from npuport.review import job, source
from npuport.review.baseline import Baseline, Key
from npuport.review.result import Request, ReviewResult
from npuport.review.sharing import shareable
from npuport.settings import load_settings

# For what neither the command line nor [tool.npuport] says.
DEFAULTS: dict[str, Any] = {"chip": all_chips()[0], "timeout": 900}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help=tr("a folder, or a git URL to clone into ./NAME"))
    add(
        "--run",
        action="append",
        default=[],
        metavar="CMD",
        help=tr("verify the port with this shell command, run from its root; may be repeated"),
    )
    add(
        "--steps",
        type=options.positive,
        metavar="N",
        help=tr("end each run after N optimiser steps"),
    )
    add(
        "--tiny",
        action="store_true",
        help=tr("build transformers, diffusers and timm models small, with random weights"),
    )
    add(
        "--timeout",
        type=options.positive,
        metavar="SECONDS",
        help=tr(
            "give up on a run after this long (default: {timeout})", timeout=DEFAULTS["timeout"]
        ),
    )
    options.add_chip(parser)
    parser.set_defaults(chip=None)
    add("--emulate", action="store_true", help=tr("use the emulator even where there is a card"))
    options.add_compile_kernels(parser)
    add(
        "--fuse",
        action="store_true",
        default=None,
        help=tr("also rewrite RMSNorm, SwiGLU, rotary embeddings and attention to fused operators"),
    )
    add("--scan-only", action="store_true", help=tr("write the report and no port"))
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help=tr("leave out files that match, as in .gitignore; may be repeated"),
    )

    add = parser.add_argument_group(tr("output")).add_argument
    add("--json", type=Path, metavar="FILE", help=tr("also write the result as JSON"))
    add("--html", type=Path, metavar="FILE", help=tr("also write it as one self-contained page"))
    add("--sarif", type=Path, metavar="FILE", help=tr("also write it as SARIF 2.1.0"))
    add("--no-report", action="store_true", help=tr("write no Markdown report"))
    add(
        "--diff", action="store_true", help=tr("print the port as a patch; write no port or report")
    )
    add(
        "--baseline",
        type=Path,
        metavar="FILE",
        help=tr("fail only on blockers that it does not hold"),
    )
    add(
        "--update-baseline",
        action="store_true",
        help=tr("accept the open blockers into the baseline"),
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    root = _project(args)
    _fill_in(args, load_settings(root))
    named = [path for path in [args.baseline] if path] + [
        path for command in args.run for path in files_named(command, root)
    ]
    check_replaceable(_results(args), inputs=named, projects=[root])
    if args.update_baseline and args.baseline is None:
        raise UsageError(
            tr("--update-baseline needs --baseline FILE, or `baseline` in [tool.npuport]")
        )
    baseline = Baseline()
    # One that is about to be replaced is read too, so that no other kind of file ever is.
    if args.baseline and (args.baseline.exists() or not args.update_baseline):
        baseline = Baseline.load(args.baseline)

    request = Request(
        source=args.source,
        chip=args.chip,
        lang=args.lang,
        commands=list(dict.fromkeys(args.run)),
        steps=args.steps if args.run else None,
        tiny=args.tiny,
        timeout=args.timeout,
        scan_only=args.scan_only or args.diff,
        outline=args.scan_only and not args.diff,
        emulate=args.emulate,
        compile_kernels=args.compile_kernels,
        fuse=bool(args.fuse),
        exclude=args.exclude,
    )
    with terminal.progress_display(args.lang) as progress:
        outcome = job.review(root, request, progress)
    if args.update_baseline:
        baseline = Baseline.of(outcome.blockers("open"))
    baseline.accept(outcome.blockers("open"))
    _deliver(args, outcome, baseline)
    return outcome.exit_code


def _check(args: argparse.Namespace) -> None:
    if not all(map(str.strip, args.run)):
        raise UsageError(tr('--run needs a command, such as --run "python train.py"'))
    if args.run and (args.scan_only or args.diff):
        option = "--diff" if args.diff else "--scan-only"
        raise UsageError(
            tr("{option} writes no port, so --run would have nothing to verify", option=option)
        )
    if (args.steps or args.tiny) and not args.run:
        raise UsageError(tr("{option} needs --run", option="--steps" if args.steps else "--tiny"))
    if not (args.no_report or args.diff or os.access(Path.cwd(), os.W_OK)):
        raise UsageError(
            tr("cannot write the report in {folder}; run from a writable folder", folder=Path.cwd())
        )
    baseline = args.baseline if args.update_baseline else None
    check_outputs({**_results(args), "--baseline": baseline})


def _results(args: argparse.Namespace) -> dict[str, Path | None]:
    return {"--json": args.json, "--html": args.html, "--sarif": args.sarif}


def _project(args: argparse.Namespace) -> Path:
    if not source.is_url(args.source):
        return source.project_folder(args.source)
    with terminal.progress_display(language()) as progress:
        progress("clone")
        return source.clone(args.source)


def _fill_in(args: argparse.Namespace, settings: dict[str, Any]) -> None:
    args.exclude = [*settings.get("exclude", ()), *args.exclude]
    for name, value in (DEFAULTS | {"lang": language()} | settings).items():
        if getattr(args, name) is None:
            setattr(args, name, value)
    set_language(args.lang)


def _deliver(args: argparse.Namespace, outcome: ReviewResult, baseline: Baseline) -> None:
    # Each kind of output is imported only if wanted: a commit hook need not wait for Jinja.
    shared = shareable(outcome)
    outputs: list[tuple[Path, bytes]] = []
    if args.json:
        outputs.append((args.json, json.dumps(shared.as_json(), indent=2).encode() + b"\n"))
    if args.html:
        from npuport.report import html

        outputs.append((args.html, html.render(shared)))
    if args.sarif:
        from npuport.report import sarif

        keys = [
            Key.of(entry)
            for entry in [*outcome.blocker_list.blockers, *outcome.blocker_list.advice]
        ]
        outputs.append((args.sarif, sarif.render(shared, keys)))
    if args.update_baseline:
        outputs.append((args.baseline, baseline.to_bytes()))
    report_path = None
    with ExitStack() as held:
        if not (args.no_report or args.diff):
            from npuport.report import markdown, report_file

            now = datetime.now()
            place = report_file.placed(
                markdown.render(shared, now), shared.port.root, Path.cwd(), now
            )
            report_path, content = held.enter_context(place)
            outputs.append((report_path, content))
        write_outputs(outputs)
    if args.diff:
        from npuport.report import patchfile

        sys.stdout.buffer.write(patchfile.render(outcome))
    stdout_is_taken = args.diff or any(is_stream(path) for path, _ in outputs)
    terminal.show_summary(shared, report_path, stderr=stdout_is_taken)
