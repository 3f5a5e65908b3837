import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def torchrun(ranks):
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc_per_node={ranks}"]
    return ("-m", "torch.distributed.run", *options)


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """A function that runs one of programs/ on some ranks, once, and gives what the run recorded.

    `outcomes` has, for each of the program's checks, what it gave on each rank.
    """

    @functools.cache
    def run(program, ranks, chip="a2", launcher=torchrun):
        folder = tmp_path_factory.mktemp("job")
        npuport = [sys.executable, "-m", "npuport", "run", "--emulate", "--json", "run.json"]
        result = subprocess.run(
            [*npuport, "--chip", chip, sys.executable, *launcher(ranks), PROGRAMS / program],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=600,
        )
        vars(result).update(json.loads((folder / "run.json").read_text()))
        result.outcomes = {}
        for path in sorted(folder.glob("rank*.jsonl")):
            for name, outcome in map(json.loads, path.read_text().splitlines()):
                result.outcomes.setdefault(name, []).append(outcome)
        return result

    return run


@pytest.fixture(scope="session")
def line_of():
    """A function that gives "FILE:LINE" for the line of a program that holds some text."""

    def find(program, text):
        lines = (PROGRAMS / program).read_text().splitlines()
        [number] = [n for n, line in enumerate(lines, 1) if text in line]
        return f"{PROGRAMS / program}:{number}"

    return find
