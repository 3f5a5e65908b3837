"""However a command ends, the project is as it was, and no process or scratch is left."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid

import psutil
import pytest

from npuport.errors import UsageError
from npuport.verify import Cause, Stage
from npuport.verify.harness import verify


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def seconds():
    """An argument that tells this test's `sleep` from any other."""
    return f"600.{uuid.uuid4().int}"


def hanging(seconds):
    """A command with one child in its session and one outside it."""
    return (
        f"mktemp; setsid sleep {seconds} & sleep {seconds} & echo waiting $(jobs -r | wc -l); wait"
    )


def alive(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


def test_a_command_that_hangs_is_ended(project, temporary, seconds):
    result = verify(project({"a.txt": ""}), {}, hanging(seconds), timeout=3, emulate=True)
    [failure] = result.failures
    assert (failure.cause, failure.stage) == (Cause.TIMED_OUT, Stage.REFERENCE)
    assert "waiting 2" in failure.output
    assert alive(seconds) == []
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cleans_up(project, temporary, seconds, number):
    code = (
        "import pathlib, signal, sys, npuport.verify.harness as v;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "v.verify(pathlib.Path(sys.argv[1]), {}, sys.argv[2], emulate=True)"
    )
    arguments = [sys.executable, "-c", code, project({"a.txt": ""}), hanging(seconds)]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(alive(seconds)) < 2:
            time.sleep(0.05)
        process.send_signal(number)
        assert process.wait() in (-number, 128 + number)
    assert alive(seconds) == []
    assert list(temporary.iterdir()) == []


def test_a_command_that_fails_is_shown_with_the_end_of_its_output(project):
    result = verify(project({"a.txt": ""}), {}, "seq 500000; no-such-program", emulate=True)
    assert [(f.cause, f.exit_code) for f in result.failures] == [
        (Cause.REFERENCE_FAILED, 127),
        (Cause.PORT_FAILED, 127),
    ]
    assert "500000\n" in result.failures[0].output
    assert "no-such-program" in result.failures[0].output
    assert len(result.failures[0].output) < 10_000


def test_the_command_cannot_reach_the_project(project, temporary, monkeypatch):
    root = project({"data/a.txt": "kept", "lib/where.py": "SIDE = 'original'", "config.json": "{}"})
    (root / "absolute").symlink_to(root / "data")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    (root / "data/a.txt").chmod(0o444)
    monkeypatch.setenv("PYTHONPATH", str(root / "lib"))
    check = "import where; open('config.json'); assert where.SIDE == 'changed'"
    command = (
        f"echo 1 > absolute/a.txt && echo 2 > '{root}/data/b.txt' && chmod 500 data"
        """ && echo "SIDE = 'changed'" > lib/where.py"""
        f' && python -c "{check}"'
    )
    result = verify(root, {"config.json": b"{\n}\n"}, command, emulate=True)
    assert [failure.cause for failure in result.failures] == [Cause.NOTHING_LAUNCHED]
    assert result.reached == {"config.json": {1, 2}}
    assert [path.read_text() for path in (root / "data").iterdir()] == ["kept"]
    assert list(temporary.iterdir()) == []


def test_a_ported_file_is_never_written_through_a_link(project, tmp_path):
    root = project({"a.txt": ""})
    (tmp_path / "outside").mkdir()
    (root / "linked").symlink_to(tmp_path / "outside")
    with pytest.raises(UsageError, match="outside the project"):
        verify(root, {"linked/x.py": b""}, "true", emulate=True)
    assert list((tmp_path / "outside").iterdir()) == []


def test_bad_input_is_named(tmp_path):
    with pytest.raises(UsageError, match="not a folder"):
        verify(tmp_path / "nowhere", {}, "true")
    with pytest.raises(UsageError, match="empty"):
        verify(tmp_path, {}, " ")


def test_cutting_the_output_exposes_no_end_of_a_credential(project, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "madeUp0123456789madeUp0123456789")
    command = "echo $MY_API_KEY; head -c 7980 /dev/zero | tr '\\0' .; false"
    result = verify(project({"a.txt": ""}), {}, command, emulate=True)
    assert result.failures[0].output == "***\n" + "." * 7980
