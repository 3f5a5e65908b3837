"""`apply` and `review` when they are killed, or run at the same time."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tests.killing import each_kill

from npuport.cli import main
from npuport.fs.changes import exclusive

WORK = "# later work\n"


def append(path, text):
    path.write_text(path.read_text() + text)


def source(number):
    return f"import torch\nx = torch.ones({number}).cuda()\n"


@pytest.fixture
def seeded(make_project):
    """A project with files in several folders, and one ported file that a person wrote."""
    draw = random.Random(7)
    files = {f"{draw.choice(['', 'a/', 'a/b/'])}m{n}.py": source(n) for n in range(3)}
    return make_project({**files, "own.py": "A = 1\n", "own.py.npu": "A = 2\n"})


@pytest.fixture
def kills(tmp_path):
    """Kills a command at each file operation, each time in the project as it is at the call."""

    def run(root, *words):
        saved = shutil.copytree(root, tmp_path / "saved")

        def restore():
            shutil.rmtree(root)
            shutil.copytree(saved, root)

        def work():
            assert main([*words, str(root)]) == 0

        return each_kill(restore, work)

    return run


def outcome(root, cli, snapshot, *words):
    """What a command that is not killed makes of a copy of the project."""
    copy = shutil.copytree(root, root.with_name("copy"))
    assert cli(*words, copy).code == 0
    return snapshot(copy)


@pytest.mark.parametrize("words", [["apply"], ["apply", "--undo"]])
def test_a_killed_apply_loses_nothing_and_the_next_finishes(seeded, cli, snapshot, kills, words):
    cli("review", seeded, "--no-report")
    if "--undo" in words:
        cli("apply", seeded)
        append(seeded / "own.py", WORK)
    before, after = snapshot(seeded), outcome(seeded, cli, snapshot, *words)
    for _ in kills(seeded, *words):
        now = snapshot(seeded)
        for name in filter(lambda name: name.endswith(".py"), before):
            assert now[name] in (before[name], after[name])
            assert {before[name], after[name]} <= set(now.values())
        assert cli(*words, seeded).code == 0
        assert snapshot(seeded) == after


@pytest.mark.parametrize("again", [False, True])
def test_a_killed_review_loses_nothing_and_the_next_clears_up(seeded, cli, snapshot, kills, again):
    words = ["review", "--no-report"]
    if again:
        cli(*words, seeded)
        changed, unported, _ = sorted(seeded.rglob("m*.py"))
        append(changed, WORK)
        unported.write_text(WORK)
    before, after = snapshot(seeded), outcome(seeded, cli, snapshot, *words)
    mine = {name: before[name] for name in before if name.endswith((".py", "own.py.npu"))}
    for _ in kills(seeded, *words):
        assert mine.items() <= snapshot(seeded).items()
        assert cli(*words, seeded).code == 0
        assert snapshot(seeded) == after


def test_work_done_after_a_killed_review_is_ported(make_project, cli, kills):
    root = make_project({"a.py": source(1)})
    for _ in kills(root, "review", "--no-report"):
        append(root / "a.py", WORK)
        assert cli("review", root, "--no-report").code == 0
        assert (root / "a.py.npu").read_text().endswith(WORK)


def test_the_next_review_clears_a_killed_clone(project, commit, cli, tmp_path, monkeypatch):
    commit(project)
    (tmp_path / "work/.npuport-clone-killed/project").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    assert cli("review", f"file://{project}", "--no-report").code == 0
    assert [path.name for path in Path.cwd().iterdir()] == ["project"]


@pytest.mark.parametrize("held", ["..", ".", "a"])
def test_commands_on_one_tree_take_turns(seeded, cli, snapshot, held):
    cli("review", seeded, "--no-report")
    (seeded / "a").mkdir(exist_ok=True)
    before, after = snapshot(seeded), outcome(seeded, cli, snapshot, "apply")
    with exclusive(seeded / held):
        commands = [
            subprocess.Popen(
                [sys.executable, "-m", "npuport", *words, seeded], stderr=subprocess.PIPE, text=True
            )
            for words in (["apply"], ["apply"], ["review", "--no-report"])
        ]
        for command in commands:
            assert any("waiting for another command" in line for line in command.stderr)
        assert snapshot(seeded) == before
    for command in commands:
        command.communicate()
    assert [command.returncode for command in commands] == [0, 0, 0]
    assert snapshot(seeded) == after
