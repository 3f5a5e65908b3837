"""Each list in conformance/ is made again, and no case may do worse than it is listed."""

import sys
from pathlib import Path

import pytest
from tools.conformance.outcomes import OutcomeList

from npuport.conformance.outcomes import KINDS

LISTS = sorted((Path(__file__).parents[2] / "conformance").glob("*.tsv"))
CONFORMANCE = ("npuport", "run", "--emulate", sys.executable, "-m", "tools.conformance")


def command(listed, output, checkout):
    suite = listed.facts["suite"].split()[0]
    if suite == "OpInfo":
        options = ["--dtype", listed.facts["dtype"], "--samples", listed.facts["samples"]]
        on_chip = [*CONFORMANCE[:3], "--chip", listed.facts["chip"], *CONFORMANCE[3:]]
        return [*on_chip, "opinfo", output, *options]
    if suite == "ops-math":
        folders = [checkout(revision.split()[0]) for revision in listed.facts["suite"].split("; ")]
        return [*CONFORMANCE[:-1], "tools.cann_tests", output, *folders]
    if "pages" in listed.facts:
        docs = [checkout(revision.split()[0]) for revision in listed.facts["pages"].split(", ")]
        return ["tools.operators", checkout(suite), docs[0].parent, "--list", output]
    files = sorted({case.partition("::")[0] for case in listed.outcomes})
    options = ["--fork-ranks"] if suite == "pytorch" else []
    return [*CONFORMANCE, "pytest", output, checkout(suite), *files, *options]


def is_worse(before, after):
    """A case that ran before, and is now skipped or missing, is worse too."""
    if after is None or after.kind == "skip":
        return before.kind != "skip"
    return KINDS.index(after.kind) > max(KINDS.index(before.kind), KINDS.index("pass"))


@pytest.mark.parametrize("path", LISTS, ids=lambda path: path.stem)
def test_no_outcome_is_worse(path, run, checkout, tmp_path):
    listed = OutcomeList.read(path)
    run(sys.executable, "-m", *command(listed, tmp_path / path.name, checkout))
    found = OutcomeList.read(tmp_path / path.name).outcomes
    assert {
        case: (before.kind, found.get(case))
        for case, before in listed.outcomes.items()
        if is_worse(before, found.get(case))
    } == {}
