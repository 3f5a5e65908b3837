"""Fuzzes one target, and saves the shortest input for each kind of fault. Exits with 1 if any."""

import argparse
import importlib
import itertools
import pkgutil
import sys
import time
from collections import Counter
from pathlib import Path

from tools.fuzz import sanitized, targets
from tools.fuzz.mutate import Mutator, Sample
from tools.fuzz.trial import Check, first_fault, shrink


def fuzz(check: Check, inputs: Mutator, seconds: float, keep: Path) -> tuple[int, Counter[str]]:
    """How many inputs were tried, and how many had each kind of fault."""
    tried, faults, end = 0, Counter[str](), time.monotonic() + seconds

    def in_time(number: int) -> bool:
        return time.monotonic() < end

    while in_time(tried):
        numbers = itertools.takewhile(in_time, itertools.count(tried))
        passed, fault = first_fault(check, (inputs[number] for number in numbers))
        tried += passed
        if fault is None:
            break
        faults[fault.kind] += 1
        if faults[fault.kind] == 1:
            started = time.monotonic()
            name, data = shrink(check, inputs[tried], fault.kind)
            end += time.monotonic() - started
            path = keep / str(tried) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            (keep / f"{tried}.log").write_text(fault.log)
            print(f"{path}: {fault.kind}", flush=True)
        tried += 1
    return tried, faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    add = parser.add_argument
    add("target", choices=[module.name for module in pkgutil.iter_modules(targets.__path__)])
    add("files", nargs="*", type=Path, help="more samples, of a kind that the target reads")
    add("--seconds", type=float, default=600)
    add("--seed", type=int, default=0)
    add("--build", type=Path, help="a build with -DNPUPORT_SANITIZE=ON, to use for the run")
    add("--keep", type=Path, default=Path("build/fuzz"), help="where to save what fails")
    add("--replay", action="store_true", help="only check the files, as they are")
    args = parser.parse_intermixed_args()
    if args.build:
        sanitized.use(args.build)
    target = importlib.import_module(f"{targets.__name__}.{args.target}")
    given = [Sample(path.name, path.read_bytes()) for path in args.files]
    if args.replay:
        for sample in given:
            target.check(sample)
        return 0
    inputs = Mutator(target.samples() + given, target.WORDS, args.seed)
    keep = args.keep / f"{args.target}-{args.seed}"
    tried, faults = fuzz(target.check, inputs, args.seconds, keep)
    for kind, count in faults.most_common():
        print(f"{count:6}  {kind}")
    print(f"{tried} inputs, {faults.total()} with a fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
