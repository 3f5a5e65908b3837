"""npuport run python -m tools.conformance opinfo|pytest|vllm-ascend LIST ..."""

import argparse
import os
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from npuport.cli.options import positive
from npuport.conformance.judge import Records, judge_hang
from npuport.conformance.outcomes import DTYPES, PASSING, SAMPLES
from npuport.conformance.supervisor import Job, supervise

from ..checkouts import revision
from .outcomes import OutcomeList


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("list", type=Path, help="the outcome list to write or to bring up to date")
    common.add_argument("--only", default="", metavar="REGEX", help="run the cases that match")
    common.add_argument(
        "--unpassed", action="store_true", help="leave out what the list has as passed or skipped"
    )
    common.add_argument(
        "--timeout", type=positive, default=300, metavar="SECONDS", help="when a case has hung"
    )
    common.add_argument(
        "--cpu-seconds", type=positive, metavar="SECONDS", help="a case's limit of CPU time"
    )
    common.add_argument("--verbose", action="store_true", help="show each failure in full")

    parser = argparse.ArgumentParser(prog="npuport run python -m tools.conformance")
    suites = parser.add_subparsers(dest="suite", required=True)
    opinfo = suites.add_parser("opinfo", parents=[common], help="torch's operator database")
    opinfo.add_argument("--dtype", choices=DTYPES, default="float32")
    opinfo.add_argument(
        "--samples", type=positive, default=SAMPLES, metavar="N", help="the most for one operator"
    )
    files = suites.add_parser("pytest", parents=[common], help="a checkout's test files")
    files.add_argument("checkout", type=Path)
    files.add_argument("paths", nargs="+", type=Path, help="files or folders within the checkout")
    files.add_argument(
        "--fork-ranks", action="store_true", help="spare the ranks of a test their imports"
    )
    serving = suites.add_parser("vllm-ascend", parents=[common], help="its tests for one card")
    serving.add_argument("checkout", type=Path, help="its unpacked source release")
    serving.add_argument(
        "--first", type=positive, metavar="N", help="run only the first N cases of each file"
    )
    return parser


def _open_list(args: argparse.Namespace) -> OutcomeList:
    """The list that the run adds to. Its earlier outcomes must hold for the same things."""
    facts = {
        "device": os.environ["NPUPORT_DEVICE"],
        "chip": os.environ.get("NPUPORT_CHIP", "a card"),
        "torch": metadata.version("torch").partition("+")[0],
        "torch_npu": metadata.version("torch_npu"),
    }
    if args.suite == "opinfo":
        facts |= {"suite": "OpInfo", "dtype": args.dtype, "samples": str(args.samples)}
    elif args.suite == "vllm-ascend":
        from . import vllm_ascend

        facts |= {
            "suite": vllm_ascend.release(args.checkout),
            "cases from the start of each file": str(args.first or "all"),
            "CPU seconds for a case": str(args.cpu_seconds or "any"),
        }
    else:
        facts |= {"suite": revision(args.checkout)}
    listed = OutcomeList.read(args.list) if args.list.exists() else OutcomeList(facts)
    for name, value in facts.items():
        if (earlier := listed.facts.get(name)) != value:
            raise ValueError(f"{args.list} is for the {name} {earlier}, not {value}; start another")
    return listed


def _jobs(args: argparse.Namespace, listed: OutcomeList) -> Iterable[tuple[str, Job]]:
    only = re.compile(args.only)

    def wanted(case: str) -> bool:
        return bool(only.search(case)) and not (args.unpassed and listed.is_settled(case))

    # The suites import torch, which takes seconds, so the arguments are checked first.
    if args.suite == "opinfo":
        from npuport.conformance import opinfo

        return opinfo.jobs(args.dtype, args.samples, wanted, args.verbose)

    from . import pytest_files, ranks, vllm_ascend

    checkout = args.checkout.resolve()
    if args.suite == "vllm-ascend":
        files, left_out = vllm_ascend.files_in(checkout)
        listed.outcomes |= {outcome.case: outcome for outcome in left_out}
        vllm_ascend.import_for_workers(checkout)
        selection = pytest_files.Selection(wanted, args.first)
    else:
        if args.fork_ranks:
            ranks.fork_in_place_of_spawn()
        files = pytest_files.files_in(checkout, args.paths)
        selection = pytest_files.Selection(wanted)
    known: dict[str, list[str]] = {}
    for case in listed.outcomes:
        known.setdefault(case.partition("::")[0], []).append(case)
    files = [file for file in files if file not in known or any(map(wanted, known[file]))]
    return pytest_files.jobs(checkout, files, selection, args.verbose)


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if "NPUPORT_DEVICE" not in os.environ:
        parser.error("there is no NPU here; start the command with `npuport run`")
    try:
        listed = _open_list(args)
        jobs = _jobs(args, listed)
        listed.write(args.list)
    except (OSError, ValueError, re.error) as error:
        parser.error(str(error))

    records = Records()
    for name, job in jobs:
        outcomes = []
        for outcome in supervise(name, job, args.timeout, args.verbose, args.cpu_seconds):
            findings = records.take()
            outcomes.append(judge_hang(outcome, findings) if outcome.kind == "hang" else outcome)
        records.clear()
        if outcomes:
            listed.outcomes.pop(name, None)  # An earlier failure of the job as a whole.
        for outcome in outcomes:
            listed.outcomes[outcome.case] = outcome
            if outcome.kind not in (*PASSING, "skip"):
                print(*outcome, sep="\t", flush=True)
        listed.write(args.list)
    print(listed.summary())


main()
