"""How a run's outcome reaches the blockers, the report and the terminal.

The verification is a given here. test_end_to_end.py has real ones.
"""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from npuport.chips import aten_support, find_chip
from npuport.diagnostics import Diagnostic
from npuport.report import escaping
from npuport.report.translations import messages
from npuport.verify import (
    Cause,
    Difference,
    Divergence,
    Failure,
    Note,
    Remark,
    Stage,
    Verification,
    harness,
)

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
DIFFERENCE = Difference("train.py", 0, "output", "Linear", 2e-7, 1e-4, float32_pass=False)
PASSED = Verification("cpu", "emulator", 12, 34, 2e-7, differences=(DIFFERENCE,))
SOURCE = """\
import torch

x = torch.ones(2).cuda()
y = torch.expm1(
    x,
)
if len(x) > 2:
    x = x.cuda()
"""


@pytest.fixture
def reviewed(make_project, review, monkeypatch):
    """Reviews SOURCE with a given verification, made from a function that finds a ported line."""
    root = make_project({"train.py": SOURCE})

    def run(outcome, *flags):
        def stand_in(root, port, command, **options):
            lines = port["train.py"].decode().splitlines()
            return outcome(lambda text: next(n for n, s in enumerate(lines, 1) if text in s))

        monkeypatch.setattr(harness, "verify", stand_in)
        return review(root, "--run", "python train.py", *flags)

    return run


def all_but_the_branch(line):
    return {"train.py": frozenset(range(1, line("if len") + 1))}


def ticked(report):
    return re.findall(r"^- \[x\] (.*)", report, re.MULTILINE)


def test_only_what_a_passing_run_reached_is_verified(reviewed):
    result = reviewed(lambda line: replace(PASSED, reached=all_but_the_branch(line)))
    assert result.states == {("train.py", 3): "verified", ("train.py", 8): "adapted"}
    assert (result.code, result.json["status"]) == (0, "full")
    assert "Difference below 0.1%: the largest is **0.00002%**, over 34 values" in ticked(
        result.report
    )
    assert not any(
        word in box
        for box in ticked(result.report)
        for word in ("CANN", "driver", "Speed", "Gradients")
    )
    assert "emulator" in result.out
    assert max(map(len, result.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("changes", "code", "status"),
    [
        ({"reference": "port-on-cpu"}, 1, "partial"),
        ({"failures": (Failure(Cause.DIVERGED, Stage.PORT),)}, 1, "failed"),
    ],
)
def test_nothing_is_verified_without_agreeing_with_the_original(reviewed, changes, code, status):
    result = reviewed(lambda line: replace(PASSED, reached=all_but_the_branch(line), **changes))
    assert set(result.states.values()) == {"adapted"}
    assert (result.code, result.json["status"]) == (code, status)
    assert not any("agree" in box or "0.1%" in box for box in ticked(result.report))


def test_what_went_uncompared_keeps_the_port_from_full(reviewed):
    result = reviewed(lambda line: replace(PASSED, uncompared=(Note(Remark.TIES, {"count": 7}),)))
    assert result.json["status"] == "partial"
    assert result.json["verification"]["uncompared"] == [{"code": "ties", "count": 7}]
    assert all("At 7 near ties" in text for text in (result.out, result.report))


def test_findings_return_to_the_originals_statement_once(reviewed):
    fields = {"operator": "aclnnExpm1", "chip": "a2", "argument": "self", "most": "8", "rank": "9"}
    message = (
        "aclnnExpm1 on a2 needs self to have at most 8 dimensions, and it has 9. "
        "No chip is known to allow that."
    )

    def outcome(line):
        at = [line("expm1"), line("expm1") + 1, line("expm1")]
        findings = [Diagnostic("refused-rank", "train.py", n, n, fields) for n in at]
        findings.append(
            Diagnostic("cpu-fallback", "train.py", at[0], at[0], {"operator": "aten::expm1"})
        )
        return replace(
            PASSED, findings=tuple(findings), failures=(Failure(Cause.REJECTED, Stage.PORT),)
        )

    result = reviewed(outcome)
    found = [b for b in result.json["blockers"] if b["state"] == "open"]
    assert [(b["line"], b["end_line"], b["observed"]) for b in found] == [(4, 6, [message])]
    assert [b["line"] for b in result.json["advice"] if b["rule"] == "cpu-fallback"] == [4]
    assert [b["id"] for b in result.json["blockers"]] == [1, 2, 3]


def test_a_runs_finding_has_the_reports_language_and_a_remedy(reviewed):
    def outcome(line):
        support = aten_support("expm1", [(0, "float64", (2,))], find_chip("a2"))
        found = support.diagnostic.replace(file="train.py", line=line("expm1"))
        return replace(PASSED, findings=(found,), failures=(Failure(Cause.REJECTED, Stage.PORT),))

    result = reviewed(outcome, "--lang", "zh")
    [found] = [b for b in result.json["blockers"] if b["state"] == "open"]
    assert (found["rule"], found["severity"]) == ("refused-dtype", "blocker")
    assert found["message"].startswith("a2 上的 aclnnExpm1 要求")
    assert found["remedy"].startswith("在适配文件中")
    assert "aclnnExpm1 要求" in result.report
    assert "needs self" not in result.report


@pytest.mark.parametrize(("value", "status"), [("(x == 1)", "full"), ("x", "partial")])
def test_a_count_that_becomes_float32_blocks_nothing(reviewed, make_project, value, status):
    make_project({"train.py": f"{SOURCE}n = {value}.double()\n"})

    def outcome(line):
        found = Diagnostic("silent-float32", "train.py", line("double"), line("double"))
        return replace(PASSED, findings=(found,))

    assert reviewed(outcome).json["status"] == status


TRACEBACK = """\
Traceback (most recent call last):
  File "train.py", line 5, in <module>
    y = torch.expm1(
  File "/site-packages/torch/functional.py", line 99, in expm1
    return run(x)
RuntimeError: no such operator
[ERROR] ERR01007 OPS feature not supported
"""


@pytest.mark.parametrize("prefix", ["", "[rank1]: "])
@pytest.mark.parametrize(
    ("stage", "place"), [(Stage.PORT, "train.py.npu:5"), (Stage.REFERENCE, "train.py:5")]
)
def test_of_a_traceback_the_terminal_has_the_projects_line_and_the_error(
    reviewed, prefix, stage, place
):
    output = re.sub(r"(?m)^", prefix, TRACEBACK)
    failure = Failure(Cause.PORT_FAILED, stage, 1, output)
    result = reviewed(lambda line: replace(PASSED, failures=(failure,)))
    *_, first, second, _ = map(str.strip, result.out.splitlines())
    assert (first, second) == (place, f"{prefix}RuntimeError: no such operator")
    assert "functional.py" in result.report


def test_a_gap_in_the_emulator_is_not_the_users_blocker(reviewed):
    gap = Diagnostic("not-emulated", "train.py", 1, 1, {"what": "aclnnOdd"})
    failure = Failure(Cause.NOT_EMULATED, Stage.PORT)
    result = reviewed(lambda line: replace(PASSED, findings=(gap,), failures=(failure,)))
    assert set(result.states.values()) == {"adapted"}
    assert (result.code, result.json["status"]) == (1, "partial")
    assert "aclnnOdd" in result.out
    assert "aclnnOdd" in result.report


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_cause_and_remark_has_its_words(reviewed, lang):
    values = {"error": "e", "libraries": "l", "max_diff": 0.5, "steps": 1, "step": 1, "count": 1}
    values |= {"process": "p", "files": "f", "name": "n", "expected": "a", "found": "b"}
    everything = replace(
        PASSED,
        failures=tuple(Failure(cause, Stage.PORT, 1, "```\n# boom") for cause in Cause),
        notes=tuple(Note(remark, values) for remark in Remark),
        divergence=Divergence(DIFFERENCE, "value", "1.0", "2.0", "train.py", 4),
    )
    report = reviewed(lambda line: everything, "--lang", lang).report
    tokens = PARSER.parse(report)
    headings = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    numbered = [heading.split()[0] for heading in headings if heading[0].isdigit()]
    assert " ".join(numbered) == (
        "1. 2. 2.1 2.2 3. 3.1 3.2 3.3 3.4 3.5 3.6 3.7 4. 4.1 4.2 5. 5.1 5.2 5.3 5.4 "
        "6. 6.1 6.2 6.3 7. 7.1 7.2 7.3"
    )
    assert "boom" not in headings
    assert all(messages(lang)["fix"][cause] in report for cause in Cause)
    assert all(
        stage in messages(lang)["stage"] and stage in messages(lang)["steps"] for stage in Stage
    )
    assert "- x = torch.ones(2).cuda()\n+ x = torch.ones(2)." in report
    assert "**" not in re.sub(r"<code.*?</code>", "", PARSER.render(report), flags=re.DOTALL)


def test_the_languages_have_the_same_messages_and_values():
    def shape(node):
        if isinstance(node, dict):
            return {key: shape(value) for key, value in node.items()}
        return set(re.findall(r"{(\w+)", str(node))) - {"s"}

    assert shape(messages("zh")) == shape(messages("en"))


def test_a_projects_text_stays_text(make_project, review):
    hostile = "<img src=x> [a](b) *c* | `d` [red]"
    code = f'"""{hostile}"""\nimport torch\nx = torch.ones(1).cuda()  # ``` \x1b[2J {hostile}\n'
    result = review(
        make_project({f"{hostile}.py": code, f"{hostile} 2.py": "def f(:"}), "--scan-only"
    )
    page = PARSER.render(result.report)
    assert not re.search("<img|<a |<em>c", page)
    assert "<code>&lt;img src=x&gt; [a](b) *c* | `d` [red].py:3</code></td>" in page
    assert "\x1b" not in result.report + result.out
    assert "[red]" in result.out


@given(st.text("a_*`|\\<>[]()#&!~1 \n", min_size=1))
def test_escaped_text_renders_as_itself(text):
    want = re.sub(r"\s*\n\s*", " ", text)
    for render, kinds in ((escaping.escape, {"text"}), (escaping.prose, {"text", "code_inline"})):
        (line,) = PARSER.parseInline(f"x {render(text)} x")
        assert {token.type for token in line.children} <= kinds
    (line,) = PARSER.parseInline(f"x {escaping.escape(text)} x")
    assert "".join(token.content for token in line.children) == f"x {want} x"
    row = PARSER.parse(f"| a | b |\n|---|---|\n| {escaping.cell(escaping.code(text))} | end |")
    assert [token.content for token in row if token.type == "inline"][-1] == "end"


def test_an_edited_report_is_not_overwritten(project, review):
    review(project)
    review(project)
    (first,) = Path.cwd().glob("CodeReview_Results_????-??-??*.md")
    first.write_text("My notes.\n" + first.read_text())
    review(project)
    assert first.read_text().startswith("My notes.")
    assert first.with_stem(f"{first.stem}_2").exists()


def test_a_failure_comes_with_the_code_that_corrects_a_hand_edit(reviewed, tmp_path):
    diverged = replace(
        PASSED,
        failures=(Failure(Cause.DIVERGED, Stage.PORT),),
        divergence=Divergence(DIFFERENCE, "value", "1.0", "2.0", "train.py", 8),
    )
    assert "**Code to" not in reviewed(lambda line: PASSED).report
    nearest = reviewed(lambda line: diverged).report.partition("**Code to check**")[2]
    assert nearest.split("```")[1] == "diff\n- x = x.to(npu_compat.DEVICE)\n+ x = x.cuda()\n"

    [ported] = tmp_path.rglob("train.py.npu")
    edit = 'y = torch.exp(  # password="hunter2hunter2"'
    ported.write_text(ported.read_text().replace("y = torch.expm1(", edit))
    line = ported.read_text().splitlines().index(edit) + 1
    report = reviewed(lambda line: diverged).report
    assert f"**Code to try**: `train.py.npu:{line}` was edited by hand" in report
    assert '- y = torch.exp(  # password="***"\n+ y = torch.expm1(\n' in report


def test_each_core_module_has_a_purpose(make_project, review):
    files = {
        "main.py": 'import torch, data, util, net\nif __name__ == "__main__": torch.save(1, "a")',
        "data.py": 'import numpy\nrows = numpy.load("a")\n',
        "util.py": "def twice(x):\n    return 2 * x\n",
        "net.py": '"""Builds the net,\nand its loss.\nSee the paper."""\n',
    }
    report = review(make_project(files), "--scan-only").report
    assert dict(re.findall(r"^\| `(\w+)\.py` \| \d+ \| (.*?) \|", report, re.M)) == {
        "main": "entry point, checkpoints",
        "data": "data loading",
        "util": "helpers for 1 other file",
        "net": "Builds the net, and its loss.",
    }
