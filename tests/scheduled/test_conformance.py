"""Each list in conformance/ is made again, and no case may do worse than it is listed."""

import shutil
import sys
from pathlib import Path

import pytest
from tools.conformance.outcomes import OutcomeList

from npuport.conformance.outcomes import KINDS

LISTS = sorted((Path(__file__).parents[2] / "conformance").glob("*.tsv"))
CONFORMANCE = ("npuport", "run", "--emulate", sys.executable, "-m", "tools.conformance")


def command(listed, output, checkout):
    suite = listed.facts["suite"].split()[0]
    if suite == "vllm-ascend":
        options = ["--first", listed.facts["cases from the start of each file"]]
        options += ["--cpu-seconds", listed.facts["CPU seconds for a case"]]
        return [
            *CONFORMANCE[:3],
            "python",
            *CONFORMANCE[4:],
            suite,
            output,
            checkout(suite),
            *options,
        ]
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
    options = ["--fork-ranks"] if suite == "pytorch" or "custom" in output.stem else []
    return [*CONFORMANCE, "pytest", output, checkout(suite), *files, *options]


def source_release(python, version, run, folder):
    """vllm-ascend's tests are in it. The result stands in for the fixture `checkout`."""
    run(*python, "-m", "pip", "install", "modelscope<1.38")
    options = ["--no-deps", "--no-build-isolation", "--no-binary=vllm-ascend", f"--dest={folder}"]
    no_cann = ["env", "SOC_VERSION=ascend910b1", "COMPILE_CUSTOM_KERNELS=0"]
    run(*no_cann, *python, "-m", "pip", "download", *options, f"vllm-ascend=={version}")
    shutil.unpack_archive(folder / f"vllm_ascend-{version}.tar.gz", folder, filter="data")
    return lambda _: folder / f"vllm_ascend-{version}"


def is_worse(before, after):
    """A case that ran before, and is now skipped or missing, is worse too."""
    if after is None or after.kind == "skip":
        return before.kind != "skip"
    return KINDS.index(after.kind) > max(KINDS.index(before.kind), KINDS.index("pass"))


@pytest.mark.parametrize("path", LISTS, ids=lambda path: path.stem)
def test_no_outcome_is_worse(path, run, checkout, tmp_path, request):
    listed = OutcomeList.read(path)
    python = [sys.executable]
    if path.stem == "vllm_ascend":
        python = [*request.getfixturevalue("with_vllm_ascend"), "python"]
        checkout = source_release(python, listed.facts["suite"].split()[1], run, tmp_path)
    run(*python, "-m", *command(listed, tmp_path / path.name, checkout))
    found = OutcomeList.read(tmp_path / path.name).outcomes
    assert {
        case: (before.kind, found.get(case))
        for case, before in listed.outcomes.items()
        if is_worse(before, found.get(case))
    } == {}
