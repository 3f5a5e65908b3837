"""`npuport estimate`: whether a program fits, how long a step takes, and what makes it slow."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from npuport.cli.options import add_machine, positive
from npuport.cli.outputs import (
    check_outputs,
    check_replaceable,
    enclosing_projects,
    files_named,
    is_stream,
    write_outputs,
)
from npuport.emulator import Options
from npuport.errors import UsageError
from npuport.estimate import DEFAULT_STEPS, Estimate, estimate
from npuport.estimate.html import render_page
from npuport.estimate.perfetto import render_trace
from npuport.estimate.summary import summary
from npuport.language import tr, translatable


def _render_json(result: Estimate) -> bytes:
    return json.dumps(result.as_json(), indent=2).encode() + b"\n"


_OUTPUTS = {
    "json": (_render_json, translatable("write the estimate as JSON")),
    "html": (
        render_page,
        translatable("write a page with the memory timeline and the time by module"),
    ),
    "trace": (render_trace, translatable("write the timed step as a trace that Perfetto opens")),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_machine(parser)
    parser.add_argument(
        "--steps",
        type=positive,
        metavar="N",
        help=tr(
            "end the command after N optimiser steps or, with no optimiser, N calls of its model "
            "(default: training ends after {steps}, and other programs run to their end)",
            steps=DEFAULT_STEPS,
        ),
    )
    for name, (_, about) in _OUTPUTS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=tr(about))
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="CMD...",
        help=tr("the command and its arguments"),
    )


def run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise UsageError(tr("no command to run; try: npuport estimate python train.py"))
    if shutil.which(command[0]) is None:
        hint = f"python {command[0]}" if command[0].endswith(".py") else "sh -c '...'"
        raise UsageError(
            tr(
                "cannot run '{command}'; try: npuport estimate {hint}",
                command=command[0],
                hint=hint,
            )
        )
    paths = {name: path for name in _OUTPUTS if (path := getattr(args, name))}
    by_option = {f"--{name}": path for name, path in paths.items()}
    check_outputs(by_option)
    inputs = files_named(" ".join(command), Path.cwd())
    check_replaceable(by_option, inputs=inputs, projects=enclosing_projects())

    quiet = any(map(is_stream, paths.values()))
    options = Options(args.chip.soc, args.devices, args.memory)
    result = estimate(command, options, steps=args.steps, quiet=quiet)
    print(summary(result), file=sys.stderr if quiet else sys.stdout, flush=True)
    write_outputs([(path, _OUTPUTS[name][0](result)) for name, path in paths.items()])
    if result.fits is None:
        return 2
    return int(not result.fits or result.is_rejected)
