"""What a review with no run finds in each case, and the port that it writes.

After a change that is meant, run `scripts/test unit --snapshot-update` and read the diff.
"""

import difflib
import json

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from tests.fixtures.cases import EXPECTED, copy_case

from npuport.cli import main


class TextFile(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


def changes(root, ported):
    name = ported.relative_to(root).as_posix().removesuffix(".npu")
    before, after = (path.read_text().splitlines(keepends=True) for path in (root / name, ported))
    return "".join(difflib.unified_diff(before, after, name, f"{name}.npu", n=1))


@pytest.mark.parametrize("name", EXPECTED)
def test_review(name, tmp_path, monkeypatch, snapshot):
    monkeypatch.chdir(tmp_path)
    root = copy_case(name, tmp_path)
    own = set(root.rglob("*"))
    chip = EXPECTED[name].get("chip", "a2")
    assert main(["review", "case", "--chip", chip, "--json", "result.json"]) in (0, 1)

    findings = json.loads((tmp_path / "result.json").read_text())
    added = sorted(path for path in root.rglob("*") if path.is_file() and path not in own)
    port = [
        *(f"added {path.relative_to(root).as_posix()}\n" for path in added),
        *(changes(root, path) for path in added if path.suffix == ".npu"),
    ]
    as_text = snapshot.with_defaults(extension_class=TextFile)
    assert json.dumps(findings, indent=1, ensure_ascii=False) + "\n" == as_text(name="findings")
    assert "".join(port) == as_text(name="port")
