"""The short cuts that a review takes to start quickly change nothing that it says."""

import os
import pty
import subprocess
import sys


def test_a_log_and_a_terminal_get_the_same_summary(make_project, cli):
    root = make_project({"old.py": "def f(:\n", "a.py": "x.cuda()\n"})
    words = ["review", str(root), "--scan-only", "--no-report"]
    screen, terminal = pty.openpty()
    plain = os.environ | {"TERM": "dumb", "COLUMNS": "400", "LINES": "40"}
    subprocess.run([sys.executable, "-m", "npuport", *words], stdout=terminal, env=plain)
    assert os.read(screen, 10_000).decode().replace("\r", "") == cli(*words).out


def test_the_report_is_the_same_with_a_cache_and_without(project, review, monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    reports = set()
    for cache in ("cache", "cache", "a file"):
        monkeypatch.setenv("NPUPORT_CACHE", str(tmp_path / cache))
        reports.add(review(project, "--scan-only").report.rpartition("\n---\n")[0])
    assert len(reports) == 1 and any((tmp_path / "cache").glob("templates-*/*"))


def test_a_terminal_shows_the_step_and_its_time_and_a_log_plain_lines(make_project, cli):
    words = ["review", str(make_project({"a.py": "x.cuda()\n"})), "--scan-only", "--no-report"]
    [step] = cli(*words).err.splitlines()
    assert step.endswith("...") and step.isprintable()
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "npuport", *words]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment)
    shown = os.read(screen, 100_000).decode()
    assert "0:00:00" in shown and f"  {step.removesuffix('...')} (" in shown


def test_a_reader_that_has_left_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "npuport", "explain"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")
