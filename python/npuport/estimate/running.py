"""Runs a command for an estimate, where nothing that it writes is kept."""

import os
import shlex
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NoReturn

from npuport.chips import find_chip
from npuport.emulator import Options, Session
from npuport.emulator.startup import with_startup
from npuport.errors import UsageError
from npuport.estimate.events import read_trace
from npuport.estimate.result import Estimate, put_together
from npuport.language import tr
from npuport.runtime.sandbox.isolation import NoSandboxError, Sandbox
from npuport.runtime.sandbox.supervisor import supervise
from npuport.runtime.sandbox.temporary import temporary_folder
from npuport.sharing import Cleaner

DEFAULT_STEPS = 5


def estimate(
    command: Sequence[str], options: Options, *, steps: int | None = None, quiet: bool = False
) -> Estimate:
    """Run `command` in the current folder, for at most `steps` steps.

    With no `steps`, only training is cut short. `quiet` sends what it prints to standard error.
    """
    cleaner = Cleaner(Path.cwd(), [shlex.join(command), *command])
    options = replace(options, estimate=True, keep_going=True)
    with temporary_folder() as folder, Session(options) as session:
        try:
            sandbox = Sandbox.choose(Path.cwd().resolve(), folder / "sandbox")
        except NoSandboxError as error:
            raise UsageError(str(error)) from None
        environment = with_startup(session.environment(), Path(__file__).with_name("hooks.py"))
        environment["NPUPORT_ESTIMATE_STEPS"] = str(steps or DEFAULT_STEPS)
        environment["NPUPORT_ESTIMATE_CALLS"] = str(steps or 0)
        exit_code = _run(command, sandbox, environment, quiet)

        @cache
        def name_file(name: str) -> str:
            return cleaner.file(
                name.replace(str(sandbox.inside(sandbox.project)), str(sandbox.project))
            )

        traces = [read_trace(path, name_file) for path in sorted(session.records.glob("*.trace"))]
        results = session.results()

    traces = [trace for trace in traces if trace.launches]
    if not traces:
        ending = (
            tr("failed with exit status {exit_code}", exit_code=exit_code)
            if exit_code
            else tr("ended")
        )
        raise UsageError(
            tr(
                "there is nothing to estimate: the command {ending} before it used an NPU. A CUDA "
                "project must be ported first, with `npuport review` and `npuport apply`",
                ending=ending,
            )
        )
    findings = [
        cleaner.finding(each.replace(file=name_file(each.file))) for each in results.findings
    ]
    chip = find_chip(options.chip)
    return put_together(
        traces,
        replace(results, findings=findings),
        command=cleaner.secrets(shlex.join(command)),
        chip=chip,
        capacity=options.memory or chip.memory,
        exit_code=exit_code,
    )


def _run(
    command: Sequence[str], sandbox: Sandbox, environment: Mapping[str, str], quiet: bool
) -> int:
    def start() -> NoReturn:
        if quiet:
            os.dup2(2, 1)
        sandbox.start(command, sandbox.project, environment, replaced={})

    sys.stdout.flush()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        status = supervise(start)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    return status if status >= 0 else 128 - status
