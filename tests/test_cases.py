"""The porting cases in ../shared/cases, whose README says what a pass is."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, chdir
from pathlib import Path
from types import SimpleNamespace

import pytest

from npuport.cli import main

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases"
ENABLED_NEEDS = {"basic"}
ENABLED_CASES = set()
"""Cases that pass ahead of the others with their `needs`."""

# Importing torch is most of a case's time, so one process does it and forks for each case.
FORK_SERVER = """
import os, runpy, sys, torch
for request in sys.stdin:
    if os.fork() == 0:
        os.chdir(request.rstrip("\\n"))
        log = os.open("output.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        sys.argv, sys.path[0] = ["main.py"], os.getcwd()
        runpy.run_path(os.path.abspath("main.py"), run_name="__main__")
        break
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def enabled():
    for path in sorted(CASES.glob("*/expected.json")):
        name = path.parent.name
        if json.loads(path.read_text())["needs"] in ENABLED_NEEDS or name in ENABLED_CASES:
            yield name


@pytest.fixture(scope="module", params=list(enabled()))
def case(request, tmp_path_factory):
    """A copy of one case: reviewed with --run, then applied."""
    work = tmp_path_factory.mktemp(request.param)
    root = Path(shutil.copytree(CASES / request.param, work / "case"))
    expected = json.loads((root / "expected.json").read_text())
    (root / "expected.json").unlink()
    chip = expected.get("chip", "a2")
    with chdir(work):
        flags = ["--run", expected["command"], "--chip", chip, "--emulate", "--json", "result.json"]
        assert main(["review", "case", *flags]) in (0, 1)
        assert main(["apply", "case"]) == 0
    result = json.loads((work / "result.json").read_text())
    return SimpleNamespace(
        original=CASES / request.param, root=root, expected=expected, chip=chip, result=result
    )


@pytest.fixture(scope="module")
def execute():
    """Runs a case's command after a prefix, and returns its exit status and its output."""
    servers = {}

    def run(case, prefix):
        if case.expected["command"] != "python main.py":
            command = [*prefix, "bash", "-c", case.expected["command"]]
            done = subprocess.run(command, cwd=case.root, capture_output=True, text=True)
            return done.returncode, done.stdout + done.stderr
        if prefix not in servers:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            server = subprocess.Popen([*prefix, sys.executable, "-c", FORK_SERVER], **pipes)
            servers[prefix] = stack.enter_context(server)
        print(case.root, file=servers[prefix].stdin, flush=True)
        status = int(servers[prefix].stdout.readline())
        return status, (case.root / "output.log").read_text()

    with ExitStack() as stack:
        yield run


def is_reported(case, place):
    return any(
        blocker["file"] == place["file"] and blocker["line"] <= place["line"] <= blocker["end_line"]
        for blocker in case.result["blockers"]
    )


def test_its_blockers_are_reported(case):
    assert [place for place in case.expected["blockers"] if not is_reported(case, place)] == []


def test_its_unchanged_lines_are_left_alone(case):
    for place in case.expected["unchanged"]:
        before, after = (
            (folder / place["file"]).read_text().splitlines()
            for folder in (case.original, case.root)
        )
        line = before[place["line"] - 1]
        assert line in after
        assert not is_reported(case, place), line


def test_the_review_verifies_it(case):
    if case.expected["needs"] == "manual":
        assert case.result["status"] != "full"
    else:
        assert case.result["status"] == "full", json.dumps(case.result["verification"], indent=1)


@pytest.mark.parametrize("device", ["emulator", "cpu"])
def test_the_applied_port_prints_the_result(case, execute, device):
    want = case.expected["result"]
    if device == "cpu":
        want = case.expected.get("cpu_result", want)
        prefix = ("env", "NPU_COMPAT_DEVICE=cpu")
    else:
        prefix = (sys.executable, "-m", "npuport", "run", "--emulate", "--chip", case.chip)
    status, output = execute(case, prefix)
    if status != 0 and case.expected["needs"] == "manual":
        pytest.skip("it needs a person, and printed no wrong result")
    assert status == 0, output
    got = json.loads(re.search(r"^RESULT (.*)", output, re.MULTILINE)[1])
    assert got == pytest.approx(want, rel=case.expected["rtol"], abs=0)
