"""Lists the route of each CUDA kernel of some checkouts on the A2, and tries each translation.

    npuport run --compile-kernels python -m tools.kernels.routes CHECKOUT... [--only PATTERN]

A kernel is `host` if it is not translated. It is `equal` if its translation compiles for the
910B3, and writes what the kernel itself does (comparing.py). One that a run has not reached is
`untried`. The list keeps the outcomes of other checkouts, and those that --only leaves out.
"""

import argparse
import importlib
import re
import tempfile
from pathlib import Path

from npuport.chips import find_chip
from npuport.scan import scan
from tools.checkouts import revision
from tools.kernels import comparing, extracting, outcomes

_NOTE = ". The detail of `host` is what was not translated."


def _kernels(checkout: Path, folder: Path) -> dict[str, str | tuple[str, str]]:
    """What kept each from being translated, or else its file and its name."""
    # mmcv has each kernel a second time, for another maker's GPUs.
    found = scan(checkout, find_chip("a2"), exclude=["*.py", "*.ipynb", "*musa*"])
    extracting.copy_sources(checkout, found, folder)
    kernels: dict[str, str | tuple[str, str]] = {}
    for blocker in (each for whole in found.blockers for each in whole.statements):
        place, (word, _, name) = blocker.finding, blocker.gpu_api.partition(" ")
        if place.rule != "cuda-kernel" or word != "__global__":
            continue
        case = f"{checkout.name}/{'/'.join(Path(place.file).parts[-3:])}:{place.line} {name}"
        if blocker.state == "open":
            quoted = re.search("`(.*?)`[. ]", str(place.fields["note"]))
            kernels[case] = quoted[1] if quoted else ""
        elif blocker.npu_replacement == "Triton":
            kernels[case] = place.file, name
    return kernels


def main(checkouts: list[Path], only: str) -> None:
    importlib.import_module("torch_npu")
    about, earlier = outcomes.read("routes")
    listed = [*about.removesuffix(_NOTE).split(", "), *map(revision, checkouts)]
    about = ", ".join({each.split()[0]: each for each in listed}.values()) + _NOTE
    names = {checkout.name for checkout in checkouts}
    rows = {case: row for case, row in earlier.items() if case.partition("/")[0] not in names}
    earlier = {case: row for case, row in earlier.items() if row[0] != "host"}
    with tempfile.TemporaryDirectory() as work:
        cases: list[str] = []
        translated = {}
        for checkout in checkouts:
            folder = Path(work, checkout.name)
            for case, kernel in _kernels(checkout, folder).items():
                if isinstance(kernel, str):
                    rows[case] = "host", kernel
                elif not re.search(only, case):
                    rows[case] = earlier.get(case, ("untried", ""))
                elif found := extracting.extracted(folder, *kernel):
                    translated[len(cases)] = found
                    cases.append(case)
                else:
                    rows[case] = "not-compared", "it was not found in its preprocessed file"
        library, errors = extracting.build(translated, Path(work))
        rows |= dict.fromkeys(cases, ("untried", ""))
        # The short ones first, and each is written at once, since the compiler takes minutes.
        for number in sorted(translated, key=lambda number: len(translated[number][0])):
            case, name = cases[number], cases[number].split()[1]
            if number in errors:
                rows[case] = "not-compared", f"it does not build alone: {errors[number]}"
            else:
                rows[case] = comparing.compare(library, number, name, translated[number][0])
            for finding in outcomes.compiler_findings():
                if finding.fields.get("case") == "unfinished" and finding.fields["kernel"] == name:
                    rows[case] = "failed", finding.message
            outcomes.write("routes", about, rows)
    outcomes.write("routes", about, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=lambda name: Path(name).resolve(), nargs="+")
    parser.add_argument("--only", default="", help="try these, and keep the others' outcomes")
    main(**vars(parser.parse_args()))
