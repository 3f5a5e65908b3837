"""Scores the specs in `specs` against upstream's op-plugin kernels, and writes the outcome list."""

import argparse
import os
import re
import statistics
from pathlib import Path

from npuport.conformance.outcomes import CaseOutcome
from npuport.emulator import machine, wheel
from npuport.errors import UsageError

from ..checkouts import REPOSITORY, revision
from ..conformance.outcomes import OutcomeList
from . import scoring
from .length import measure

SPECS = Path(__file__).with_name("specs")
_PAGES = ("ops-nn", "ops-math", "ops-cv", "ops-transformer")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.operators", description=__doc__)
    parser.add_argument("op_plugin", type=Path, help="a checkout of op-plugin, which is only read")
    parser.add_argument("ops", type=Path, help=f"the folder that has {', '.join(_PAGES)}")
    parser.add_argument("--only", type=re.compile, default="", help="those whose names match")
    parser.add_argument("--specs", type=Path, default=SPECS)
    parser.add_argument("--list", type=Path, default=REPOSITORY / "conformance/operator_specs.tsv")
    parser.add_argument("--build", type=Path, default=REPOSITORY / "build/operators")
    return parser


def _open_list(args: argparse.Namespace) -> OutcomeList:
    """With `--only`, the earlier outcomes stay, and must hold for the same things."""
    facts = {"device": "emulator", "torch": machine.torch_release()}
    facts["torch_npu"] = wheel.own_version() or wheel.private_version()
    facts["suite"] = revision(args.op_plugin)
    facts["pages"] = ", ".join(revision(args.ops / name) for name in _PAGES)
    if not args.only.pattern or not args.list.exists():
        return OutcomeList(facts)
    if (listed := OutcomeList.read(args.list)).facts != facts:
        raise UsageError(f"{args.list} is for other releases; score every spec, or name a --list")
    return listed


def _run(args: argparse.Namespace) -> None:
    every = sorted(args.specs.glob("*.yaml"))
    if not (specs := [spec for spec in every if args.only.search(spec.stem)]):
        raise UsageError(f"no spec in {args.specs} is chosen")
    if missing := [name for name in _PAGES if not (args.ops / name).is_dir()]:
        raise UsageError(f"{args.ops} lacks {', '.join(missing)}")
    os.environ["OPS"] = str(args.ops.resolve())
    listed, sizes = _open_list(args), {spec.stem: measure(spec) for spec in every}

    for score in scoring.score(args.op_plugin, specs, args.build):
        name = score.spec.stem
        lines, without, by_hand = sizes[name]
        size = f"{lines} lines, {without} without samples{', with C++ by hand' * by_hand}"
        found = score.cause or f"calls compared: {score.calls}"
        detail = "; ".join(filter(None, [size, found, score.remark]))
        listed.outcomes[name] = CaseOutcome(name, score.kind, detail)
        if score.cause:
            print(f"{name}: {score.cause}")
    listed.write(args.list)
    whole, bare, escapes = zip(*sizes.values(), strict=True)
    print(listed.summary())
    print(
        f"The median spec has {statistics.median(whole):g} lines, and {statistics.median(bare):g} "
        f"without its samples. {sum(escapes)} have C++ by hand."
    )


def main() -> None:
    parser = _parser()
    try:
        _run(parser.parse_args())
    except (UsageError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
