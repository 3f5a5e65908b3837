"""Each rule is held to the marks in its fixture, and to a snapshot of its findings and its port."""

import ast
import difflib

import pytest
from tests.unit.scan.rule_fixtures import FIXTURES, MARK, findings_of, marks_of

from npuport.scan import rules

RULES = rules()


def test_each_rule_has_a_fixture():
    assert set(FIXTURES) == set(RULES)


@pytest.mark.parametrize("name", FIXTURES)
def test_rule(scanned, snapshot, name):
    files, chip = FIXTURES[name], RULES[name].example_chip
    expected = marks_of(files)
    assert any(expected.values()), "the fixture has no match"
    assert not all(expected.values()), "the fixture has no look-alike"

    found = scanned(files, chip)
    actual = {place: set() for place in expected}
    for path, first, last, rule, state in findings_of(found):
        if rule == name:
            marked = [line for line in range(first, last + 1) if (path, line) in expected]
            for line in marked or [first]:
                actual.setdefault((path, line), set()).add(state)
    assert actual == expected

    ported = {path: file.content.decode() for path, file in found.ported_files.items()}
    for path, text in ported.items():
        if path.endswith(".py"):
            ast.parse(text)
    assert not scanned(files | ported, chip).ported_files, "a second port changes the first"
    assert summary(files, found, ported) == snapshot


def summary(files, found, ported):
    lines = ["{}:{}-{} {} {}".format(*finding) for finding in findings_of(found)]
    for path, text in sorted(ported.items()):
        before, after = (
            [MARK.sub("", line).rstrip() for line in version.splitlines()]
            for version in (files[path], text)
        )
        lines += difflib.unified_diff(before, after, path, f"{path}.npu", n=0, lineterm="")
    return "\n".join(lines)
