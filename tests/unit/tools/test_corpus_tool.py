import re
import sys
import tomllib

import pytest
from tools.corpus import verify


@pytest.mark.parametrize(
    ("name", "status", "passed", "reference", "shown"),
    [
        ("minGPT", "full", True, "cpu", "full"),
        ("minGPT", "partial", True, "cpu", "partial, WORSE than full"),
        ("TCN", "partial", True, "cpu", "partial"),
        ("TCN", "full", True, "cpu", "full"),
        ("TCN", "partial", True, "port-on-cpu", "failed, WORSE than partial"),
        ("TCN", "partial", False, "cpu", "not-emulated, WORSE than partial"),
        ("word_language_model", "partial", False, "cpu", "not-emulated"),
        ("word_language_model", "failed", False, "cpu", "failed, WORSE than not-emulated"),
    ],
)
def test_a_worse_status_fails(monkeypatch, capsys, name, status, passed, reference, shown):
    figures = {"launches": 1, "compared": 1, "max_diff": 0}
    found = {"passed": passed, "reference": reference, **figures}
    monkeypatch.setattr(verify, "verify", lambda *_: {"status": status, "verification": found})
    monkeypatch.setattr(sys, "argv", ["verify.py", "checkouts", name])
    assert verify.main() == ("WORSE" in shown)
    assert capsys.readouterr().out.startswith(f"{name}: {shown}, launches")


def test_the_manual_lists_each_repository_with_its_status(repository):
    projects = tomllib.loads((verify.HERE / "projects.toml").read_text()).values()
    page = (repository / "docs" / "verification.md").read_text()
    listed = re.findall(r"^\| (\S+/\S+) \|.*\| ([\w-]+) \|$", page, re.M)
    assert set(listed) == {(project["repository"], project["status"]) for project in projects}
