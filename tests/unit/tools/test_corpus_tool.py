import re
import sys

import pytest
from tools.corpus import verify

REACHED = [{"state": "open", "reached": True}]


@pytest.fixture
def tool(monkeypatch, capsys, tmp_path):
    """Runs the tool on a made-up result, where `listed` is the committed status."""

    def run(listed, status, passed, reference, blockers, *options):
        monkeypatch.setattr(verify, "OUTCOMES", tmp_path / "outcomes.tsv")
        row = f"TCN\tfailed\t{listed}\n" if listed else ""
        verify.OUTCOMES.write_text(f"project\tfirst\tstatus\n{row}")
        figures = {"launches": 1, "compared": 1, "max_diff": 0}
        result = {
            "status": status,
            "verification": {"passed": passed, "reference": reference, **figures},
            "blockers": blockers,
            "changes": {"reached": 2, "total": 3},
        }
        monkeypatch.setattr(verify, "verify", lambda *_: result)
        monkeypatch.setattr(sys, "argv", ["verify.py", "checkouts", "TCN", *options])
        return verify.main(), capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("listed", "status", "passed", "reference", "blockers", "shown"),
    [
        ("full", "full", True, "cpu", [], "full"),
        ("full", "partial", True, "cpu", [], "partial, WORSE than full"),
        ("partial", "partial", True, "cpu", [{"state": "open", "reached": False}], "partial"),
        ("partial", "partial", True, "cpu", REACHED, "blocked, WORSE than partial"),
        ("partial", "full", True, "cpu", [], "full"),
        ("partial", "partial", True, "port-on-cpu", [], "failed, WORSE than partial"),
        ("partial", "partial", False, "cpu", [], "not-emulated, WORSE than partial"),
        (None, "failed", False, "cpu", [], "failed, WORSE than partial"),
        ("not-emulated", "partial", False, "cpu", [], "not-emulated"),
        ("not-emulated", "failed", False, "cpu", [], "failed, WORSE than not-emulated"),
    ],
)
def test_a_worse_status_fails(tool, listed, status, passed, reference, blockers, shown):
    failed, printed = tool(listed, status, passed, reference, blockers)
    assert failed == ("WORSE" in shown)
    assert printed.startswith(f"TCN: {shown}, launches")


def test_an_update_keeps_the_first_outcome(tool):
    tool("blocked", "full", True, "cpu", [], "--update")
    assert verify.OUTCOMES.read_text().endswith("TCN\tfailed\tfull\t2\t3\tTCN\n")


def test_the_manual_lists_each_project_with_its_outcome(repository):
    page = (repository / "docs" / "corpus.md").read_text()
    listed = re.findall(r"^\| (\S+/\S+) \|.*\| ([\w-]+) \| (\d+) of (\d+) \|", page, re.M)
    projects = verify.projects()
    assert sorted(listed) == sorted(
        (projects[name]["repository"], row["status"], row["reached"], row["changes"])
        for name, row in verify.outcomes().items()
    )
