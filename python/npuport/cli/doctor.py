"""`npuport doctor`: what this machine has, and what to fix."""

import argparse
import subprocess
import sys
from collections.abc import Callable

from npuport.emulator import Options, Session, machine, wheel
from npuport.errors import UsageError
from npuport.language import tr
from npuport.report.console import labelled
from npuport.report.progress import waiting

_TRIAL = """
import torch, torch_npu
assert (torch.ones(2).npu() + 1).cpu().tolist() == [2, 2]
print(f"{torch.npu.device_count()} x {torch.npu.get_device_name()}")
"""
_TRIAL_SECONDS = 300


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fetch",
        action="store_true",
        help=tr("fetch torch_npu now if it is needed, so that later runs work with no network"),
    )
    parser.add_argument("--emulate", action="store_true", help=tr("try the emulator beside a card"))


def run(args: argparse.Namespace) -> int:
    checks: dict[str, Callable[[], str]] = {
        "torch": _torch,
        "torch_npu": lambda: _torch_npu(args.fetch),
        "CANN": _cann,
        tr("cards"): lambda: str(len(machine.cards()) or tr("none")),
        tr("emulator"): lambda: tr(
            "for torch {release}, in {path}",
            release=machine.torch_release(),
            path=machine.toolkit(),
        ),
        tr("engine"): lambda: f"ACLTRANSFORMER_HOME_PATH={machine.engine()}",
    }
    return 0 if report_checks(checks) and _report(tr("trial"), lambda: _trial(args.emulate)) else 1


def report_checks(checks: dict[str, Callable[[], str]]) -> bool:
    """Print a line for each check, and say whether all passed."""
    return all([_report(name, check) for name, check in checks.items()])  # noqa: C419


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        print(labelled(name, check()), flush=True)
    except UsageError as problem:
        print(labelled(name, tr("PROBLEM: {problem}", problem=problem)), flush=True)
        return False
    return True


def _torch() -> str:
    machine.torch_release()
    return tr("{version}, in {path}", version=machine.installed("torch"), path=sys.executable)


def _torch_npu(fetch: bool) -> str:
    if own := wheel.own_version():
        return tr("{version}, the environment's own", version=own)
    if fetch:
        wheel.fetch()
    if wheel.private_folder().exists():
        return tr(
            "{version}, a private copy in {folder}",
            version=wheel.private_version(),
            folder=wheel.private_folder(),
        )
    return tr(
        "none yet; the first run fetches {version}, as does --fetch",
        version=wheel.private_version(),
    )


def _cann() -> str:
    if toolkit := machine.cann():
        return str(toolkit)
    if machine.cards():
        return tr("not set up, so runs use the emulator; source CANN's set_env.sh to use the cards")
    return tr("none, and the emulator needs none")


def _trial(emulate: bool) -> str:
    if wheel.own_version() is None and not wheel.private_folder().exists():
        return tr("not run, for want of torch_npu")
    with Session(Options(emulate=emulate)) as session, waiting(tr("trial")):
        try:
            trial = subprocess.run(
                [sys.executable, "-P", "-c", _TRIAL],
                env=session.environment(),
                capture_output=True,
                text=True,
                timeout=_TRIAL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise UsageError(
                tr("adding two tensors took over {seconds} s", seconds=_TRIAL_SECONDS)
            ) from None
    where = tr("the emulator") if session.device == "emulator" else tr("a card")
    if trial.returncode != 0:
        raise UsageError(
            tr(
                "adding two tensors on {where} failed:\n{stderr}",
                where=where,
                stderr=trial.stderr.strip(),
            )
        )
    return tr(
        "added two tensors on {where} ({devices})",
        where=where,
        devices=trial.stdout.splitlines()[-1],
    )
