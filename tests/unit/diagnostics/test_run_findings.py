"""A run's findings: their statements, and those that a manifest stores."""

import json

import pytest

from npuport.diagnostics import Diagnostic, from_stored
from npuport.port.manifest import Manifest
from npuport.port.run_findings import StoredRunFinding
from npuport.scan import scan, with_statement

SOURCE = """\
@wraps(f)
def g(a,
      b):
    # first
    if a:
        y = f(
            a)  # why
    elif f(
        b): pass
    return y
"""


@pytest.mark.parametrize(
    ("line", "first", "last"), [(1, 1, 1), (3, 2, 4), (5, 5, 5), (7, 6, 7), (8, 8, 8), (10, 10, 10)]
)
def test_a_finding_is_widened_to_its_statement(tmp_path, line, first, last):
    (tmp_path / "main.py").write_text(SOURCE)
    found = with_statement(tmp_path, Diagnostic("silent-float32", "main.py", line, line))
    assert (found.finding.line, found.finding.end_line) == (first, last)
    assert found.before.split("\n") == SOURCE.split("\n")[first - 1 : last]


@pytest.mark.parametrize(("file", "line"), [("gone.py", 1), ("main.py", 99), ("", 0)])
def test_a_place_that_is_not_there_has_no_statement(tmp_path, file, line):
    (tmp_path / "main.py").write_text(SOURCE)
    finding = Diagnostic("silent-float32", file, line, line)
    found = with_statement(tmp_path, finding)
    assert (found.finding, found.before) == (finding, "")


def test_a_statement_is_shown_as_it_was_saved(tmp_path):
    (tmp_path / "main.py").write_bytes("# coding: gbk\r\ny = f(x)  # 计算指数\r\n".encode("gbk"))
    found = with_statement(tmp_path, Diagnostic("silent-float32", "main.py", 2, 2))
    assert found.before == "y = f(x)  # 计算指数"


def test_the_stored_sentences_become_fields_once(repository, tmp_path):
    folder = repository / "tests/stored/port"
    lessons = json.loads((folder / "npu_port.json").read_bytes())["lessons"]
    manifest = Manifest.load(folder)
    found = [from_stored(one.finding) for one in manifest.run_findings]
    assert [one.field("dtype") for one in found] == ["float64", "complex64"]
    assert [one.message for one in found] == [one["finding"]["message"] for one in lessons]

    (tmp_path / "npu_port.json").write_bytes(manifest.to_bytes())
    assert b'"message"' not in manifest.to_bytes()
    assert Manifest.load(tmp_path).run_findings == manifest.run_findings


@pytest.mark.parametrize(
    ("sentence", "dtype"),
    [
        ("HCCL on a2 has no float64 reduction. That is allowed on 950.", "float64"),
        (
            "aclnnA on a2 needs b to be float32, or float16 as x is, and it is float64. "
            "That is allowed on a3 and 950. (EZ1001)",
            "float64",
        ),
        (
            "aclnnA on 310p needs an argument to have a dtype that the chip has, and it is "
            "bfloat16. No chip is known to allow that. (EZ1001)",
            "bfloat16",
        ),
    ],
)
def test_each_stored_form_of_a_rejected_dtype_keeps_its_meaning(sentence, dtype):
    old = {"rule": "refused-dtype", "file": "a.py", "line": 1, "end_line": 1, "message": sentence}
    found = from_stored(StoredRunFinding.load("", old).finding)
    assert (found.field("dtype"), found.message) == (dtype, sentence)


@pytest.mark.parametrize(("dtype", "narrowed"), [("float64", True), ("int16", False)])
def test_the_rewrite_reads_the_rejected_dtype_and_not_the_allowed_ones(tmp_path, dtype, narrowed):
    (tmp_path / "main.py").write_text("import torch\nx = torch.from_numpy(load())\n")
    fields = {"allowed": ["float32", "float64"], "dtype": dtype}
    found = scan(tmp_path, findings=[Diagnostic("refused-dtype", "main.py", 2, 2, fields)])
    assert bool(found.ported_files) == narrowed
