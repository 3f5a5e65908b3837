"""What a release stored opens whole. tests/e2e builds and runs it."""

import hashlib
import json
import shutil

import pytest
from tests.fixtures.opgen import make_workshop
from tests.fixtures.stored import STORED, copy_stored, fields, stored_result
from tools.conformance.outcomes import OutcomeList

from npuport.cli import main

CHIPS = {"port": "a2", "cuda_port": "950"}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ported_files(root):
    return {path.stem: path.read_bytes() for path in root.glob("*.npu")}


def review(root, *flags):
    words = ["review", root.name, "--chip", CHIPS[root.name], "--json", "result.json", *flags]
    return main(words), json.loads(root.with_name("result.json").read_text())


def test_no_stored_file_has_changed():
    listed = dict(line.split()[::-1] for line in (STORED / "SHA256SUMS").read_text().splitlines())
    found = {
        path.relative_to(STORED).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in STORED.rglob("*")
        if path.is_file() and path not in (STORED / "SHA256SUMS", STORED / "README.md")
    }
    assert found == listed


@pytest.mark.parametrize("name", CHIPS)
def test_a_port_reviews_to_the_same_ported_files(name, tmp_path):
    root = copy_stored(name, tmp_path)
    for _ in range(2):  # The second review reads the manifest that the first wrote.
        _, result = review(root)
        assert ported_files(root) == ported_files(STORED / name)
        assert {blocker["state"] for blocker in result["blockers"]} == {"adapted"}


def test_a_port_keeps_its_command_its_run_findings_and_its_hand_edit(tmp_path):
    root = copy_stored("port", tmp_path)
    _, result = review(root)
    manifest = json.loads((root / "npu_port.json").read_text())
    assert manifest["command"] == "python main.py"
    learnt = [(entry["finding"]["file"], entry["finding"]["line"]) for entry in manifest["lessons"]]
    assert learnt == [("noise.py", 6), ("rope.py", 5)]
    assert {blocker["file"] for blocker in result["blockers"] if blocker["by_hand"]} == {
        "phases.py"
    }


def test_two_fixes_rest_on_the_stored_run_findings(tmp_path):
    root = copy_stored("port", tmp_path)
    manifest = json.loads((root / "npu_port.json").read_text())
    (root / "npu_port.json").write_text(json.dumps({**manifest, "lessons": []}))
    review(root)
    assert ported_files(STORED / "port").keys() - ported_files(root).keys() == {
        "rope.py",
        "tables.py",
    }


@pytest.mark.parametrize("reviewed_again", [False, True])
@pytest.mark.parametrize("name", CHIPS)
def test_a_port_applies(name, reviewed_again, tmp_path):
    root = copy_stored(name, tmp_path)
    if reviewed_again:
        review(root)
    assert main(["apply", name]) == 0
    wanted = ported_files(STORED / name)
    assert len(wanted) == 4
    assert {file: (root / file).read_bytes() for file in wanted} == wanted


def test_a_baseline_accepts_what_it_accepted(tmp_path, capsys):
    root = tmp_path / "port"
    root.mkdir()
    for name in ("config.json", "main.py", "noise.py", "phases.py", "rope.py", "tables.py"):
        shutil.copy(STORED / "port" / name, root)
    baseline = shutil.copy(STORED / "port_baseline.json", tmp_path)
    assert review(root, "--scan-only")[0] == 1
    assert review(root, "--scan-only", "--baseline", baseline)[0] == 0
    assert "9 accepted, 0 new" in capsys.readouterr().out


def test_an_outcome_list_is_written_back_as_it_was_read(tmp_path):
    listed = OutcomeList.read(STORED / "outcomes.tsv")
    assert listed.counts() == {"pass": 5, "fallback": 1, "refused": 1}
    listed.write(tmp_path / "again.tsv")
    assert (tmp_path / "again.tsv").read_bytes() == (STORED / "outcomes.tsv").read_bytes()


def test_the_result_of_op_check_keeps_its_fields(tmp_path):
    shop = make_workshop(tmp_path)
    tensors = ("const aclTensor *a", "const aclTensor *b")
    shop.write_api_doc("aclnnBlend", *tensors, "double share", "aclTensor *out")
    assert shop.op("check", "--pages", tmp_path, "--json", "result.json") == 1
    today = json.loads((tmp_path / "result.json").read_text())
    assert fields(stored_result("op_check")) - fields(today) == set()


@pytest.mark.parametrize("name", ["review", "run"])
def test_a_stored_result_is_known_as_an_output(name, tmp_path):
    root = copy_stored("port", tmp_path)
    path = shutil.copy(STORED / "results" / f"{name}.json", root / "earlier.json")
    assert main(["review", "port", "--json", str(path)]) in (0, 1)
    assert json.loads(path.read_text())["verification"] is None
