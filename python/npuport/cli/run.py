"""`npuport run`: any command, with an NPU present."""

import argparse
import json
import resource
import shlex
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from npuport.cli.options import add_compile_kernels, add_machine
from npuport.diagnostics import Diagnostic
from npuport.emulator import Options, Session, is_not_emulated, is_rejection, process
from npuport.emulator.startup import with_startup
from npuport.errors import UsageError
from npuport.language import language, tr
from npuport.report.escaping import visible

_MOST_SHOWN = 30


def configure(parser: argparse.ArgumentParser) -> None:
    add_machine(parser)
    parser.add_argument(
        "--keep-going",
        action="store_true",
        help=tr("record what the chip rejects, compute it anyway, and exit with 1 at the end"),
    )
    parser.add_argument("--emulate", action="store_true", help=tr("use the emulator beside a card"))
    add_compile_kernels(parser)
    parser.add_argument(
        "--patch",
        action="append",
        metavar="NAME,...",
        help=tr("turn on ready patches, such as `all` or `all,-gelu`; see `npuport patch ready`"),
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help=tr("write the launches, findings and peak memory")
    )
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="CMD...",
        help=tr("the command and its arguments"),
    )


def run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise UsageError(tr("no command to run; try: npuport run python train.py"))
    if args.json:
        _check_json(args.json, command)
    options = Options(
        args.chip.soc,
        args.devices,
        args.memory,
        args.keep_going,
        args.emulate,
        compile_kernels=args.compile_kernels,
    )
    patches = _chosen_patches(args.patch) if args.patch else []

    with Session(options) as session:
        if session.device == "npu":
            _say(
                tr(
                    "running on a card, which keeps no records; the emulator's options need "
                    "--emulate"
                )
            )
        environment = session.environment() | {"NPUPORT_RUN": "1"}  # For the pytest plugin.
        status = _execute(command, _with_patches(environment, patches))
        results = session.results()

    if results.findings:
        from npuport.sharing import Cleaner

        cleaner = Cleaner(Path.cwd(), [shlex.join(command), *command])
        results = replace(results, findings=[cleaner.finding(f) for f in results.findings])
    if args.json:
        from npuport.cli.outputs import write_outputs  # A plain run does not wait for it.

        write_outputs([(args.json, json.dumps(results.as_json(), indent=2).encode() + b"\n")])
    _show(tr("found in the run"), [f for f in results.findings if not is_not_emulated(f)])
    _show(tr("not emulated"), [f for f in results.findings if is_not_emulated(f)])
    if status < 0:
        return _end_as(-status)
    passed_over = args.keep_going and any(map(is_rejection, results.findings))
    return status or int(passed_over)


def _chosen_patches(lists: Sequence[str]) -> list[str]:
    from npuport.patch import PatchError, ready

    try:
        return ready.select(*lists)
    except PatchError as error:
        raise UsageError(str(error)) from None


def _with_patches(environment: dict[str, str], names: Sequence[str]) -> dict[str, str]:
    if not names:
        return environment
    script = Path(__file__).parents[1] / "patch" / "ready" / "startup.py"
    return with_startup(environment, script) | {"NPUPORT_PATCHES": ",".join(names)}


def _check_json(path: Path, command: Sequence[str]) -> None:
    """Fail now, rather than after a run of hours."""
    from npuport.cli.outputs import (
        check_folders,
        check_outputs,
        check_replaceable,
        enclosing_projects,
        files_named,
    )

    check_folders([path])
    check_outputs({"--json": path})
    inputs = files_named(" ".join(command), Path.cwd())
    check_replaceable({"--json": path}, inputs=inputs, projects=enclosing_projects())


def _execute(command: Sequence[str], environment: dict[str, str]) -> int:
    try:
        return process.run(command, environment)
    except OSError as error:
        hint = ""
        if command[0].endswith(".py"):
            hint = tr("; try: npuport run python {command}", command=command[0])
        elif " " in command[0] or "=" in command[0]:
            hint = tr("; for a shell's syntax, use: npuport run sh -c '...'")
        raise UsageError(
            tr(
                "cannot run '{command}': {error}{hint}",
                command=command[0],
                error=error.strerror,
                hint=hint,
            )
        ) from None


def _end_as(cause: int) -> int:
    """Die of the signal that ended the command, so that a shell's loop stops at Ctrl-C."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if cause != signal.SIGKILL:
        signal.signal(cause, signal.SIG_DFL)
    signal.raise_signal(cause)
    return 128 + cause


def _say(message: str) -> None:
    print(f"npuport: {message}", file=sys.stderr)


def _show(heading: str, findings: Sequence[Diagnostic]) -> None:
    if not findings:
        return
    lines = [finding_line(finding) for finding in findings[:_MOST_SHOWN]]
    if len(findings) > _MOST_SHOWN:
        lines.append(tr("and {count} more, which --json lists", count=len(findings) - _MOST_SHOWN))
    _say("\n  ".join([f"{heading}:", *lines]))


def finding_line(finding: Diagnostic) -> str:
    place = f"{finding.file}:{finding.line}" if finding.file else tr("(no line of the program)")
    return visible(f"{place}: {finding.message_in(language())} [{finding.rule}]")
