"""`npuport selfcheck`: where this machine's card differs from the emulator."""

import argparse
import json
import re
import sys
from pathlib import Path

from npuport.cli.options import positive
from npuport.cli.outputs import (
    check_outputs,
    check_replaceable,
    enclosing_projects,
    is_stream,
    write_outputs,
)
from npuport.conformance.outcomes import DTYPES, SAMPLES
from npuport.conformance.selfcheck import Probes, Run, comparison, run_probes
from npuport.emulator import Options, machine
from npuport.errors import UsageError
from npuport.language import tr
from npuport.report import progress

_A_LINE_EVERY = 100


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--json",
        type=Path,
        default=Path("npuport-selfcheck.json"),
        metavar="FILE",
        help=tr("where to write the differences (default: %(default)s)"),
    )
    add("--dtype", action="append", choices=DTYPES, help=tr("may be repeated (default: all)"))
    add("--only", default="", metavar="REGEX", help=tr("probe only the operators that match"))
    add(
        "--samples",
        type=positive,
        default=SAMPLES,
        metavar="N",
        help=tr("the most inputs for one operator (default: %(default)s)"),
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    probes = Probes(list(dict.fromkeys(args.dtype or DTYPES)), args.samples, args.only)
    card = _probe(probes, Options(), tr("a card"))
    if not card.total:
        raise UsageError(tr("no operator matches {regex}", regex=args.only))
    emulator = _probe(
        probes, Options(card.facts["soc"], devices=1, emulate=True), tr("the emulator")
    )
    found = comparison(probes, card, emulator)
    write_outputs([(args.json, json.dumps(found, indent=2).encode() + b"\n")])
    summary = tr(
        "{count} of {total} probes end otherwise on this {soc} than on the emulator.\nThey are in "
        "{path}, which holds no path, name or variable of this machine.",
        count=len(found["differences"]),
        total=found["compared"],
        soc=found["soc"],
        path=args.json,
    )
    print(summary, file=sys.stderr if is_stream(args.json) else sys.stdout)
    return int(bool(found["differences"]))


def _check(args: argparse.Namespace) -> None:
    """Fail now, rather than after an hour on the card."""
    try:
        re.compile(args.only)
    except re.error as error:
        raise UsageError(tr("--only is no regular expression: {error}", error=error)) from None
    if not machine.has_usable_card():
        raise UsageError(
            tr("selfcheck needs a card, and CANN's set_env.sh sourced; see `npuport doctor`")
        )
    machine.toolkit()
    check_outputs({"--json": args.json})
    check_replaceable({"--json": args.json}, inputs=[], projects=enclosing_projects())


def _probe(probes: Probes, options: Options, where: str) -> Run:
    title, logged = tr("Probing {where}", where=where), -1
    with progress.waiting(title) as show:

        def watch(run: Run) -> None:
            nonlocal logged
            show(line := f"{title}: {len(run.outcomes)}/{run.total}" if run.total else title)
            if progress.is_log(sys.stderr) and logged < len(run.outcomes) // _A_LINE_EVERY:
                logged = len(run.outcomes) // _A_LINE_EVERY
                print(f"{line}...", file=sys.stderr, flush=True)

        return run_probes(probes, options, watch)
