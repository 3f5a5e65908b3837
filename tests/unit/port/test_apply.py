"""What `apply` rejects, what it keeps, and what `--undo` brings back."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from npuport.port.manifest import Manifest

CUDA = "import torch\n\nprint(torch.ones(2).cuda())\n"
WORK = "\n\ndef a_days_work():\n    return 42\n"


def append(path, text):
    path.write_text(path.read_text() + text)


def drop_notes(root):
    """As git or a plain copy would, and as for a port whose release wrote none."""
    for path in root.rglob("*.npu"):
        with suppress(OSError):
            os.removexattr(path, "user.npuport.origin")


def edit_manifest(root, change):
    manifest = json.loads((root / "npu_port.json").read_text())
    change(manifest)
    (root / "npu_port.json").write_text(json.dumps(manifest))


def as_first_release(root):
    later = ("command_masked", "exclude", "left_out", "listed", "failed")
    edit_manifest(root, lambda manifest: [manifest.pop(key) for key in later])
    drop_notes(root)


@pytest.mark.parametrize("how", [".gitignore", "--exclude", "settings"])
def test_what_the_review_left_out_is_not_touched(make_project, review, cli, snapshot, how):
    root = make_project({"a.py": CUDA, "weights/m.pt": "trained", "weights/m.pt.npu": "converted"})
    if how == ".gitignore":
        make_project({".gitignore": "weights/\n"})
    if how == "settings":
        make_project({"pyproject.toml": '[tool.npuport]\nexclude = ["weights/"]\n'})
    review(root, *["--exclude", "weights/"] * (how == "--exclude"))
    assert cli("apply", root).code == 0
    assert snapshot(root / "weights") == {"m.pt": b"trained", "m.pt.npu": b"converted"}
    assert ".cuda()" not in (root / "a.py").read_text()


def test_a_port_left_out_for_a_while_keeps_its_origin(make_project, review, cli, snapshot):
    root = make_project({"a.py": CUDA, "old/b.py": CUDA})
    review(root)
    drop_notes(root)
    before = snapshot(root / "old")
    review(root, "--exclude", "old/")
    assert cli("apply", root).code == 0
    assert snapshot(root / "old") == before
    append(root / "old/b.py", WORK)
    review(root)
    assert (root / "old/b.py.npu").read_text().endswith(WORK)


@pytest.mark.parametrize("notes", [True, False])
@pytest.mark.parametrize(("first", "second"), [(".", "speech"), ("speech", ".")])
def test_a_review_of_another_folder_rewrites_an_old_port(
    make_project, review, cli, first, second, notes
):
    root = make_project({"speech/train.py": CUDA})
    review(root / first)
    if not notes:
        as_first_release(root / first)
    append(root / "speech/train.py", WORK)
    assert review(root / second).code == 0
    assert cli("apply", root / second).code == 0
    text = (root / "speech/train.py").read_text()
    assert text.endswith(WORK)
    assert ".cuda()" not in text


@pytest.mark.parametrize("notes", [True, False])
@pytest.mark.parametrize("edited", [True, False])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", CUDA, CUDA + WORK),
        ("a.py", CUDA + WORK, CUDA),
        ("a.py", CUDA, WORK),
        ("a.sh", "CUDA_VISIBLE_DEVICES=0 python a.py\n", "python b.py\n"),
    ],
)
def test_newer_work_survives_the_loss_of_the_manifest(
    make_project, review, cli, name, old, new, edited, notes
):
    root = make_project({name: old})
    review(root)
    if edited:
        append(root / f"{name}.npu", "# by hand\n")
    assert (root / f"{name}.npu").exists()
    if not notes:
        drop_notes(root)
    (root / "npu_port.json").unlink()
    make_project({name: new})
    for _ in range(2):
        review(root)
    cli("apply", root, "--force")
    text = (root / name).read_text()
    assert text == new or (".cuda()" in new and ("a_days_work" in text) == (WORK in new))
    if edited:
        assert (root / f"{name}.npu").read_text().endswith("# by hand\n")


def test_a_doubtful_port_is_adopted_once_its_entry_is_removed(project, review, cli):
    review(project)
    append(project / "train.py.npu", "# by hand\n")
    drop_notes(project)
    (project / "npu_port.json").unlink()
    assert review(project).code == 1
    assert "may have been made for an older version" in cli("apply", project).err
    edit_manifest(project, lambda manifest: manifest["twins"].clear())
    assert review(project).code == 0
    assert cli("apply", project).code == 0


def test_a_port_written_before_any_review_is_adopted(make_project, review, cli):
    mine = CUDA.replace(".cuda()", ".npu()")
    root = make_project({"a.py": CUDA, "a.py.npu": mine})
    assert "a.py.npu" in review(root).out
    assert cli("apply", root).code == 0
    assert (root / "a.py").read_text() == mine


def test_a_port_of_the_first_release_is_applied(project, review, cli):
    review(project)
    as_first_release(project)
    ported = (project / "train.py.npu").read_text()
    assert cli("apply", project).code == 0
    assert (project / "train.py").read_text() == ported


@pytest.mark.parametrize("reviewed", [True, False])
@pytest.mark.parametrize("name", ["train.py.npu", "npu_compat.py"])
def test_a_broken_port_needs_force(project, review, cli, snapshot, name, reviewed):
    review(project)
    append(project / name, "print(torch.ones(2).to(\n")
    if reviewed:
        review(project)
    before = snapshot(project)
    result = cli("apply", project)
    assert (result.code, snapshot(project)) == (2, before)
    assert f"{name} is broken" in result.err
    assert cli("apply", project, "--force").code == 0
    assert before["train.py"] in snapshot(project / ".npuport").values()


@pytest.mark.parametrize("git", ["none", "committed", "modified"])
def test_undo_brings_the_originals_back(project, review, cli, commit, snapshot, git):
    if git != "none":
        commit(project)
    if git == "modified":
        append(project / "train.py", WORK)
    (project / "train.py").chmod(0o750)
    review(project)
    before = snapshot(project)
    assert cli("apply", project).code == 0
    kept = snapshot(project / ".npuport").values()
    assert (before["train.py"] in kept) == (git != "committed")
    assert review(project).json["blockers"] == []
    if git != "none":
        commit(project)
        assert ".npuport" not in subprocess.check_output(
            ["git", "ls-files"], cwd=project, text=True
        )
    assert cli("apply", project, "--undo").code == 0
    for name in ("train.py", "train.py.npu", "npu_port.json"):
        assert (project / name).read_bytes() == before[name]
    assert (project / "train.py").stat().st_mode & 0o777 == 0o750
    assert "Nothing to undo" in cli("apply", project, "--undo").out


def test_undo_moves_later_edits_to_the_ported_file(make_project, review, cli):
    root = make_project({"a.py": CUDA})
    review(root)
    cli("apply", root)
    append(root / "a.py", WORK)
    edited = (root / "a.py").read_text()
    assert cli("apply", root, "--undo").code == 0
    assert (root / "a.py").read_text() == CUDA
    review(root)
    assert cli("apply", root).code == 0
    assert (root / "a.py").read_text() == edited


def test_each_undo_goes_one_apply_further_back(make_project, review, cli):
    root = make_project({"a.py": CUDA})
    versions = []
    for more in ("", "torch.cuda.synchronize()\n"):
        append(root / "a.py", more)
        versions.append((root / "a.py").read_text())
        review(root)
        cli("apply", root)
    for version in reversed(versions):
        assert cli("apply", root, "--undo").code == 0
        assert (root / "a.py").read_text() == version
    assert "torch.cuda.synchronize()" in (root / "a.py.npu").read_text()


def test_undo_rejects_what_would_lose_work(project, review, cli, snapshot):
    review(project)
    cli("apply", project)
    (project / "train.py.npu").write_text("# by hand\n")
    before = snapshot(project)
    assert "was edited by hand" in cli("apply", project, "--undo").err
    assert snapshot(project) == before
    shutil.rmtree(project / ".npuport")
    assert "no originals are kept" in cli("apply", project, "--undo").err


def test_the_manifest_holds_no_credential_and_no_absolute_path(project, review):
    review(project)
    as_first_release(project)
    edit_manifest(project, lambda m: m.update(command="python train.py --password hunter2-x9"))
    for _ in range(2):
        review(project)
        manifest = Manifest.load(project)
        assert (*manifest.commands, manifest.command_masked) == (
            "python train.py --password ***",
            True,
        )

    message = f"float64 in {project.parent}/x.py, from https://ann:hunter2-x9@example.invalid/a"
    finding = {
        "rule": "silent-float32",
        "file": "train.py",
        "line": 1,
        "end_line": 1,
        "message": message,
        "remedy": "",
    }
    lesson = {"original": manifest.ported_files["train.py"].original, "finding": finding}
    edit_manifest(project, lambda manifest: manifest.update(lessons=[lesson]))
    review(project)
    stored = (project / "npu_port.json").read_text()
    assert "float64 in" in stored
    assert "hunter2" not in stored
    assert str(project.parent) not in stored
