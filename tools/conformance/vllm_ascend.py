"""vllm-ascend's end-to-end and operator tests for one card, from its unpacked source release."""

import importlib
import os
import re
import sys
from importlib import metadata
from pathlib import Path

from npuport.conformance.outcomes import CaseOutcome

from . import pytest_files

_FOLDERS = (Path("tests/e2e/pull_request/one_card"), Path("tests/e2e/nightly/single_node/ops"))
_OTHER_MACHINE = re.compile(r"310|_a5\b|multicard")
_STARTS_AN_ENGINE = re.compile(
    r"VllmRunner|vllm_runner|HfRunner|\bLLM\(|AsyncLLM|EngineArgs|RemoteOpenAIServer|\bserver\("
    r"|compare_logprobs|_run_speculative_decoding|kv_pool_helpers"
)


def release(source: Path) -> str:
    """The tests must be those of the installed release."""
    version = metadata.version("vllm-ascend")
    stamp = source / "PKG-INFO"
    if not stamp.exists() or f"\nVersion: {version}\n" not in stamp.read_text(encoding="utf-8"):
        raise ValueError(f"{source} is not the unpacked source release of vllm-ascend {version}")
    return f"vllm-ascend {version}"


def files_in(source: Path) -> tuple[list[str], list[CaseOutcome]]:
    """The files to run, and a `skip` for each of the others."""
    files, left_out = [], []
    for file in pytest_files.files_in(source, _FOLDERS):
        if _OTHER_MACHINE.search(file):
            left_out.append(CaseOutcome(file, "skip", "for another chip, or for several cards"))
        elif _STARTS_AN_ENGINE.search((source / file).read_text(encoding="utf-8")):
            left_out.append(CaseOutcome(file, "skip", "starts an engine on a published model"))
        else:
            files.append(file)
    return files, left_out


def import_for_workers(source: Path) -> None:
    """The tests' conftest imports most of vllm, which takes longer than most files' tests."""
    os.environ.update(
        VLLM_HOST_IP="127.0.0.1",
        GLOO_SOCKET_IFNAME="lo",
        VLLM_NO_USAGE_STATS="1",
        HF_HUB_OFFLINE="1",
    )
    # The source lacks the compiled extension, so the installed package must be the one in use.
    importlib.import_module("vllm_ascend")
    sys.path.insert(0, str(source))
    importlib.import_module("tests.e2e.conftest")
