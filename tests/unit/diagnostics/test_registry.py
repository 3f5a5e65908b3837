"""One registry gives every rule its severity and its text in both languages."""

import pickle
import re

import pytest

from npuport import chips
from npuport.diagnostics import Diagnostic, from_stored, rules, to_stored
from npuport.sharing import Cleaner

CHINESE = re.compile("[\u4e00-\u9fff]")
ENGLISH_SENTENCE = re.compile(r"(?:\b[a-z]{2,} ){3}[a-z]{2,}\b")


@pytest.mark.parametrize("name", rules())
def test_a_rule_has_a_title_a_problem_and_a_remedy_in_both_languages(name):
    english, chinese = rules()[name], rules("zh")[name]
    assert all([english.title, english.problem, *english.steps])
    assert english.steps
    assert len(english.steps) == len(chinese.steps)
    assert all(map(CHINESE.search, [chinese.problem, "".join(chinese.steps)]))


def test_each_rule_that_the_code_names_is_registered(repository):
    call = r"(?:report|reject|reject_call|fail_at|mismatch|Diagnostic|_add_own|\.fail)[({][^\";]*"
    sources = [
        path.read_text()
        for folder in ("src/emulator", "src/chips", "src/opgen", "python/npuport")
        for path in (repository / folder).rglob("*")
        if path.suffix in (".cpp", ".h", ".py")
    ]
    named = {name for text in sources for name in re.findall(call + r'"(\w+-[\w-]+)"[,)}]', text)}
    assert {"wrong-device", "refused-rank", "kernel-type", "stale-twin"} <= named
    assert named <= rules().keys()


def test_a_rejection_is_told_in_chinese_with_its_remedy():
    found = chips.aten_support("expm1", [(0, "float64", (2, 2))], chips.find_chip("a2")).diagnostic
    assert (found.fields["operator"], found.fields["dtype"]) == ("aclnnExpm1", "float64")
    shown = found.as_dict("zh")
    assert list(shown) == ["rule", "severity", "file", "line", "end_line", "message", "remedy"]
    assert shown["severity"] == "blocker"
    assert shown["message"].startswith("a2 上的 aclnnExpm1 要求 self 为 float32、")
    assert not ENGLISH_SENTENCE.search(shown["message"])
    assert CHINESE.search(shown["remedy"])


def test_each_ranks_call_is_told():
    fields = {
        "case": "dtype",
        "ranks": ["0", "1"],
        "calls": ["all-reduce", "all-reduce"],
        "reductions": ["SUM", "SUM"],
        "counts": ["4", "4"],
        "dtypes": ["float32", "int64"],
        "places": ["train.py:3", ""],
    }
    found = Diagnostic("collective-mismatch", fields=fields)
    assert found.message == (
        "The ranks disagree on the dtype: rank 0 calls all-reduce (SUM) on 4 float32 at "
        "train.py:3; rank 1 calls all-reduce (SUM) on 4 int64 at an unknown line."
    )
    assert "rank 0 在 train.py:3 调用 all-reduce（SUM），4 个 float32；" in found.message_in("zh")


def test_a_diagnostic_is_a_value():
    found = Diagnostic("cpu-fallback", "训练.py", 3, 4, {"operator": "aten::x", "list": ["a"]})
    assert isinstance(found, chips.Finding)
    assert from_stored(to_stored(found)) == found
    assert {pickle.loads(pickle.dumps(found)), found} == {found}
    assert found.replace(line=1) == Diagnostic("cpu-fallback", "训练.py", 1, 4, found.fields)
    assert found.replace(line=1) != found
    assert (found.severity, found.replace(severity="blocker").severity) == ("advice", "blocker")


def test_fields_are_shared_without_credentials_or_folders(tmp_path):
    fields = {
        "case": "shared",
        "ranks": ["0"],
        "places": [f"{tmp_path}/train.py:3"],
        "device": "https://ann:hunter2-x9@example.invalid/a",
    }
    found = Diagnostic("wrong-device", f"{tmp_path}/train.py", 3, 3, fields)
    cleaned = Cleaner(tmp_path).finding(found)
    assert "rank 0 at train.py:3" in cleaned.message
    for text in (repr(cleaned), str(cleaned.as_dict("zh"))):
        assert "hunter2" not in text
        assert str(tmp_path) not in text
