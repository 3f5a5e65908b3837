"""Reads and writes lists of outcomes."""

import os
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from npuport.diagnostics import Diagnostic
from npuport.emulator.records import read_findings
from npuport.sharing import Cleaner
from tools.checkouts import write_table


def _path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.tsv")


def write(name: str, about: str, rows: Mapping[str, tuple[str, str]]) -> None:
    """Each case has an outcome and a detail."""
    clean = Cleaner(Path.cwd()).message
    listed = sorted(
        [" ".join(clean(cell).split())[:160] for cell in (case, *row)] for case, row in rows.items()
    )
    cells = (row if row[-1] else row[:-1] for row in listed)
    write_table(_path(name), [about], ("case", "outcome", "detail"), cells)
    print(name, dict(Counter(outcome for _, outcome, _ in listed)), flush=True)


def read(name: str) -> tuple[str, dict[str, tuple[str, str]]]:
    """What the list is about, and the outcome and the detail of each case."""
    about, _, *lines = _path(name).read_text().splitlines()
    rows = (f"{line}\t".split("\t") for line in lines)
    return about.removeprefix("# "), {cells[0]: (cells[1], cells[2]) for cells in rows}


def compiler_findings() -> list[Diagnostic]:
    """The run's findings so far. An outcome says that a kernel compiles, so the compiler is on."""
    findings = read_findings(Path(os.environ["NPUPORT_RECORDS"]))
    if any(each.fields.get("case") == "interpreted" for each in findings):
        sys.exit("this list needs `npuport run --compile-kernels`")
    return findings
