"""`review --run` and `run_npu.py --scratch` change no file of the user's, on any machine."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest
from tests.restricted import on_machines, restricted

BOTH_RUNNERS = pytest.mark.parametrize("runner", ["review", "scratch"])
REVIEW = [sys.executable, "-m", "npuport", "review", "--no-report", "--emulate"]


@pytest.fixture
def home(tmp_path, monkeypatch, make_project):
    """A home with a project, a sibling, and a folder of checkpoints that the project links to."""
    monkeypatch.setenv("NPUPORT_CACHE", os.environ.get("NPUPORT_CACHE") or str(_npuport_cache()))
    for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TORCH_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{name}_NAME", "test")
        monkeypatch.setenv(f"GIT_{name}_EMAIL", "test@example.com")
    monkeypatch.setenv("HOME", str(tmp_path))
    root = make_project({"train.py": "import torch\nx = torch.ones(1).cuda()\n", "out/old": "old"})
    for name in ("disk/best.pt", "disk/epoch_90.pt", "sibling/settings.json", ".cache/mine/run.pt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("kept")
    for name in ("huggingface", "torch"):
        (tmp_path / ".cache" / name / "hub").mkdir(parents=True)
    (root / "checkpoints").symlink_to(tmp_path / "disk")
    (root / "large.bin").write_bytes(b"kept" * 2**20)
    return tmp_path


def _npuport_cache():
    from npuport.emulator.wheel import private_folder

    return private_folder().parent


@pytest.fixture
def run(home, cli, snapshot, tmp_path_factory):
    """Runs a command in a sandbox, checks that nothing changed, and gives what it printed."""

    def run(machine, runner, command, folder="project", kept=()):
        assert cli("review", folder, "--no-report").code == 0
        result = tmp_path_factory.mktemp("result") / "result.json"
        before = snapshot(home)
        if runner == "review":
            words = [*REVIEW, folder, "--json", result, "--run", f"{command}\necho status $?"]
            done = subprocess.run([*machine, *words], capture_output=True, text=True)
            assert result.exists(), done.stderr
            printed = json.loads(result.read_text())["verification"]["failures"][0]["output"]
        else:
            words = ["run_npu.py", "--scratch", "bash", "-c", f"{command}\necho status $?"]
            done = subprocess.run(
                [*machine, sys.executable, *words], cwd=folder, capture_output=True, text=True
            )
            printed = re.sub(r"run_npu.py: torch_npu is not.*\n", "", done.stderr) + done.stdout
        changed = {name for name, _ in before.items() ^ snapshot(home).items()}
        assert changed - {f"{folder}/npu_port.json"} == set(kept)
        return printed

    return run


@on_machines()
@BOTH_RUNNERS
def test_no_path_reaches_the_users_files(run, home, machine, runner):
    (home / "project/paths.txt").write_text(f"{home}/project/out/old\n{home}/disk/best.pt\n")
    command = """
        for path in $(cat paths.txt) ~/project/out/old checkpoints/best.pt \
            ../sibling/settings.json ~/.cache/mine/run.pt large.bin \
            "$(realpath checkpoints)/best.pt"; do
            echo lost >> $path; truncate -s 0 $path; touch $path.new
            ln $path hard; echo lost > hard; rm hard
            echo lost > new; mv new $path; rm $path
        done
        cd ~/project && rm -r out checkpoints/* ../sibling
        true
    """
    assert "status 0" in run(machine, runner, command)


@on_machines("plain", "unprivileged", "container")
@BOTH_RUNNERS
def test_the_command_sees_its_neighbours_and_its_own_writes(run, home, machine, runner):
    mode = (home / "disk/best.pt").stat().st_mode
    command = """set -e
        test "$(cat ../sibling/settings.json checkpoints/best.pt ~/project/out/old)" = keptkeptold
        echo new > checkpoints/best.pt; rm checkpoints/epoch_90.pt; chmod 600 checkpoints/best.pt
        echo more >> large.bin; echo made > ../sibling/made; mkdir -p ~/.cache/mine/new
        rm -r out; mkdir out; cat checkpoints/* ../sibling/made; wc -c < large.bin; ls out
        python -c "import multiprocessing; multiprocessing.Lock()"; mktemp > /dev/null
        grep -c npu_compat.DEVICE train.py
    """
    printed = run(machine, runner, command)
    assert printed.split() == ["new", "made", str(2**22 + 5), "1", "status", "0"]
    assert (home / "disk/best.pt").stat().st_mode == mode


LIST_WRITES = """
import json, os, pathlib, sys
from npuport.runtime.sandbox.isolation import Sandbox
from npuport.verify import command
from npuport.verify.files.comparing import Left
scratch, project = pathlib.Path(sys.argv[1]), pathlib.Path("project").resolve()
command.run(
    sys.argv[2], Sandbox.choose(project, scratch / "sandbox"), os.environ, shared=[], timeout=60,
    replaced={"train.py": b"", "out/old": b"new"}, writes=scratch / "kept", has_done_enough=bool,
)
left = Left.load(scratch / "kept", project)
print(json.dumps([{n: p.read_text() for n, p in left.written.items()}, sorted(left.removed)]))
"""


@on_machines()
def test_the_writes_of_a_command_are_listed(home, machine, tmp_path_factory):
    (home / "project/stale.txt").write_text("kept")
    command = """mkdir new; echo 1 > new/a; echo 2 > draft; mv draft b; echo 3 > ../sibling/c
        echo 4 > $(mktemp); echo 5 > ~/.cache/d; rm stale.txt; cat large.bin out/old > /dev/null"""
    words = [sys.executable, "-c", LIST_WRITES, tmp_path_factory.mktemp("scratch"), command]
    written, removed = json.loads(subprocess.check_output([*machine, *words]))
    assert (written.pop("new/a"), written.pop("b"), removed) == ("1\n", "2\n", ["stale.txt"])
    # Landlock stops a write beside the project.
    assert written == ({} if "ptrace" in str(machine) else {f"{home}/sibling/c": "3\n"})


@on_machines("plain", "unprivileged")
def test_with_namespaces_the_project_is_at_its_real_path(run, home, machine):
    (home / "project/real.txt").write_text(str(home / "project"))
    command = 'test "$(pwd -P)" = "$(cat real.txt)" && echo new > "$(cat real.txt)/out/old"'
    assert run(machine, "scratch", f"{command} && cat out/old") == "new\nstatus 0\n"


@on_machines("container")
@BOTH_RUNNERS
def test_a_write_that_would_leave_the_copy_is_named(run, home, machine, runner):
    (home / "project/real.txt").write_text(f"{home}/disk/best.pt")
    printed = run(machine, runner, 'chmod 0 "$(cat real.txt)"')
    assert "stopped a write to" in printed
    assert "disk/best.pt" in printed
    assert "status 1" in printed
    assert (home / "disk/best.pt").stat().st_mode & 0o777


@on_machines()
def test_a_large_file_costs_no_copy(home, cli, monkeypatch, tmp_path_factory, machine):
    temporary = tmp_path_factory.mktemp("tmp")
    monkeypatch.setenv("TMPDIR", str(temporary))
    cli("review", "project", "--no-report")
    words = [*machine, sys.executable, "run_npu.py", "--scratch", "sh", "-c", "wc large.bin; cat"]
    with subprocess.Popen(words, cwd="project", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as p:
        assert str(2**22).encode() in p.stdout.readline()
        sizes = [path.lstat().st_size for path in temporary.rglob("*")]
        assert 0 < max(sizes) < 2**22
    assert list(temporary.iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to mount")
@on_machines("plain", "unprivileged")
def test_a_disk_mounted_in_the_project_is_protected(run, home, machine):
    mounted = ["unshare", "-m", "sh", "-c", f'mount --bind {home}/disk {home}/project/out && "$@"']
    command = "cat out/best.pt && echo new | tee out/best.pt made && rm out/epoch_90.pt"
    assert run([*mounted, "sh", *machine], "scratch", command) == "keptnew\nstatus 0\n"


@on_machines()
def test_downloads_are_kept(run, machine):
    name = ".cache/huggingface/hub/weights"
    assert run(machine, "scratch", f"echo 1 > ~/{name}", kept=[name]) == "status 0\n"


@on_machines("plain", "container")
def test_a_cache_inside_the_project_is_the_projects(run, home, monkeypatch, machine):
    monkeypatch.setenv("HF_HUB_CACHE", str(home / "project/out"))
    assert run(machine, "scratch", "echo 1 > $HF_HUB_CACHE/old") == "status 0\n"


@on_machines("plain", "unprivileged", "container")
@BOTH_RUNNERS
@pytest.mark.parametrize("folder", ["project", "worktree"])
def test_a_commit_stays_out_of_the_repository(run, machine, runner, folder):
    script = (
        "git init -q && git add train.py && git commit -qm first && git worktree add ../worktree"
    )
    subprocess.run(script, shell=True, cwd="project", check=True, capture_output=True)
    command = "git add run_npu.py && git commit -qm snapshot && git rev-list --count HEAD"
    assert run(machine, runner, command, folder).split() == ["2", "status", "0"]


def test_a_machine_with_no_protection_runs_nothing(home):
    words = [*REVIEW, "project", "--run", f"rm {home}/disk/best.pt"]
    done = subprocess.run(
        [*restricted("namespaces,landlock,ptrace"), *words], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "the command was not run" in done.stderr
    assert (home / "disk/best.pt").exists()


@on_machines("plain", "container")
def test_a_killed_review_leaves_no_process_and_the_next_clears_its_files(
    home, monkeypatch, tmp_path_factory, machine
):
    temporary = tmp_path_factory.mktemp("tmp")
    monkeypatch.setenv("TMPDIR", str(temporary))
    sleep = ["sleep", f"600.{uuid.uuid4().int}"]

    def sleepers():
        return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == sleep]

    command = f"env -i setsid {' '.join(sleep)} & {' '.join(sleep)}"
    with subprocess.Popen([*machine, *REVIEW, "project", "--run", command]) as review:
        while len(started := sleepers()) < 2:
            assert review.poll() is None
            time.sleep(0.05)
        live = set(temporary.iterdir())
        subprocess.run([*REVIEW, "sibling", "--run", "true"], capture_output=True)
        assert set(temporary.iterdir()) == live, "a running review's files are left alone"
        supervisor = psutil.Process(review.pid).children()
        review.send_signal(signal.SIGKILL)
    assert psutil.wait_procs(started, timeout=60)[1] == []
    psutil.wait_procs(supervisor, timeout=2)
    Path(temporary, "npuport-notes").mkdir()
    subprocess.run([*REVIEW, "project", "--run", "true"], capture_output=True)
    assert [path.name for path in temporary.iterdir()] == ["npuport-notes"]
