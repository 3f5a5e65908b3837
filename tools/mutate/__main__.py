"""Plants faults and harmless edits in ported files, and counts the verdicts.

A fault counts as harmful if it changes what a plain run on a CPU prints, or which files it leaves.
A wrong device does not show on a CPU, so that kind is tried under `npuport run`. A fault that
makes the program fail is too easy, and is passed over. It exits with 1 if over 1% of the harmful
mutants are `full`, or if a harmless one is not.
"""

import argparse
import itertools
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tools.mutate.mutants import Mutant, mutants
from tools.mutate.subjects import Result, Workshop, subjects

_TRIES = 8  # for each mutant that is asked for
_MARK = "this line ran"


def _sample(shop: Workshop, rng: random.Random) -> Iterator[tuple[Path, Mutant]]:
    """The mutants of all the ported files, shuffled, with the kinds taking turns."""
    by_kind = defaultdict(list)
    for path in sorted(shop.root.rglob("*.py.npu")):
        for mutant in mutants(path.read_bytes()):
            by_kind[mutant.kind].append((path, mutant))
    piles = rng.sample(list(by_kind.values()), len(by_kind))
    turns = itertools.zip_longest(*(rng.sample(pile, len(pile)) for pile in piles))
    return filter(None, itertools.chain.from_iterable(turns))


def _harmful(shop: Workshop, rng: random.Random, tries: int) -> Iterator[tuple[Path, Mutant]]:
    right: dict[bool, Result | None] = {}
    faults = (each for each in _sample(shop, rng) if not each[1].is_harmless)
    for path, mutant in itertools.islice(faults, tries):
        on_npu = mutant.kind == "device"
        if on_npu not in right:
            first, second = (shop.run_plainly(on_npu=on_npu) for _ in range(2))
            right[on_npu] = first if first.succeeded and first.is_like(second) else None
        if expected := right[on_npu]:
            with shop.edited(path, mutant.planted(path.read_bytes())):
                found = shop.run_plainly(on_npu=on_npu)
            if found.succeeded and not found.is_like(expected):
                yield path, mutant


def _harmless(shop: Workshop, rng: random.Random, tries: int) -> Iterator[tuple[Path, Mutant]]:
    """New code that never runs is rightly not `full`, so that is planted only where it does run."""
    edits = (each for each in _sample(shop, rng) if each[1].is_harmless)
    for path, mutant in itertools.islice(edits, tries):
        if mutant.kind in ("temporary", "print"):
            probe = replace(mutant, text=f"print({_MARK!r}); raise SystemExit")
            with shop.edited(path, probe.planted(path.read_bytes())):
                if _MARK not in shop.run_plainly(on_npu=True).printed:
                    continue
        yield path, mutant


def _verdicts(shop: Workshop, args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """The group and the status of each mutant, which it also prints."""
    name = shop.subject.name
    rng = random.Random(f"{args.seed} {name}")
    # A run may lead to a further rewrite, so it is a run that settles the port.
    if (status := shop.review()["status"]) != "full":
        print(f"{name}\tunedited\t{status}", flush=True)
        yield "harmless", status
        return
    harmless = _harmless(shop, rng, _TRIES * args.harmless)
    for path, mutant in itertools.chain(
        itertools.islice(_harmful(shop, rng, _TRIES * args.harmful), args.harmful),
        itertools.islice(harmless, args.harmless),
    ):
        with shop.edited(path, mutant.planted(path.read_bytes())):
            status = shop.review()["status"]
        group = "harmless" if mutant.is_harmless else "harmful"
        place = f"{path.relative_to(shop.root)}:{mutant.line}"
        print(name, group, status, mutant.kind, place, repr(mutant.text[:80]), sep="\t", flush=True)
        yield group, status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="cases, tiny_gpt, or projects of tools/corpus (default: all)")
    add("--checkouts", type=Path, help="a folder with checkouts of the corpus")
    add("--harmful", type=int, default=15, help="harmful mutants for each project (default: 15)")
    add("--harmless", type=int, default=4, help="harmless edits for each project (default: 4)")
    add("--seed", type=int, default=0)
    args = parser.parse_args()
    known = subjects(args.checkouts)
    if unknown := set(args.names) - set(known):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; there are {', '.join(known)}")

    counts: Counter[tuple[str, bool]] = Counter()
    projects = set()
    for name in args.names or known:
        with tempfile.TemporaryDirectory() as folder:
            for group, status in _verdicts(Workshop(known[name], Path(folder)), args):
                counts[group, status == "full"] += 1
                projects |= {name} if group == "harmful" else set()
    caught, survived = counts["harmful", False], counts["harmful", True]
    alarms, passed = counts["harmless", False], counts["harmless", True]
    print(f"harmful: {caught} of {caught + survived} not full, over {len(projects)} projects")
    print(f"harmless: {passed} of {passed + alarms} full")
    return int(alarms > 0 or survived > (caught + survived) / 100)


if __name__ == "__main__":
    sys.exit(main())
