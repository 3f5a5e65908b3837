"""Two laws that hold for every rule example, fixture and case.

Comments change nothing, and the name of a variable hides no blocker. Both draw on every word that
the scan's sources search for, so a new search is tried without a change here.
"""

import ast
import random
import re
from pathlib import Path

import pytest
from tests.fixtures.cases import CASES, EXPECTED
from tests.unit.scan.rule_fixtures import FIXTURES, MARK, findings_of

from npuport.chips import rows
from npuport.scan import rules

RULES = rules()
SOURCES = Path(__file__).resolve().parents[3] / "src/scan"
CPP = (".cu", ".cuh", ".cpp", ".h")


def searched_for(functions):
    """The strings that the scan passes to these functions."""
    calls = re.compile(rf'\b(?:{functions})\((?:"(?:[^"\\\n]|\\.)*"|[^";])*')
    code = "".join(path.read_text() for path in sorted(SOURCES.rglob("*.cpp")))
    return sorted(
        {piece for call in calls.findall(code) for piece in re.findall(r'"([ !#-\[\]-~]+)"', call)}
    )


PIECES = [
    *searched_for(r"has_\w+|contains\w*|may_hold|is_one_of|calls_method|refers_to|find"),
    *(row["npu"] for row in rows("scan/environment")),
    *("def cuda(self):", "setup(", "npu_port::start", "p.key_averages()", '["cuda"]', "a != b * c"),
]
NAMES = [word for word in searched_for("has_word") if word.isidentifier()]
random.Random(0).shuffle(NAMES)


def read_case(name):
    paths = (path for path in sorted((CASES / name).rglob("*")) if path.is_file())
    return {
        path.relative_to(CASES / name).as_posix(): path.read_text(errors="replace")
        for path in paths
        if path.name != "expected.json" and path.suffix != ".pyc"
    }


PROJECTS = {
    **{f"example-{n}": ({r.example_file: r.before}, r.example_chip) for n, r in RULES.items()},
    **{f"fixture-{n}": (files, RULES[n].example_chip) for n, files in FIXTURES.items()},
    **{f"case-{n}": (read_case(n), case.get("chip", "a2")) for n, case in EXPECTED.items()},
}


def parse(path, text):
    try:
        return ast.parse(text) if path.endswith(".py") else None
    except SyntaxError:
        return None


def with_comments(path, text, comment):
    """The text with the comment after each line that can take one, and at its end."""
    if path.endswith((".json", ".ipynb")):
        return text
    lead = "//" if path.endswith(CPP) else "#"
    comment = comment.replace("]]", "")  # It would end a bracket comment of CMake's.
    in_strings = set()
    if tree := parse(path, text):
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                in_strings.update(range(node.lineno, node.end_lineno))
    lines = [
        line
        if number in in_strings or line.endswith("\\") or path == "Dockerfile"
        else f"{line}  {lead} {comment}"
        for number, line in enumerate(text.splitlines(), 1)
    ]
    return "\n".join([*lines, f"{lead} {comment}\n"])


def outcome(found):
    """All that a scan decides, less comments and layout."""
    ports = {}
    for path, file in found.ported_files.items():
        text = file.content.decode()
        tree = parse(path, text)
        comments = r"//.*" if path.endswith(CPP) else r"#.*"
        ports[path] = ast.dump(tree) if tree else re.sub(comments, "", text).split()
    roles = {module.file: module.roles for module in found.inventory.modules}
    packages = [dependency.name for dependency in found.inventory.dependencies]
    entry_points = [(each.file, each.kind, each.command) for each in found.inventory.entry_points]
    return findings_of(found), ports, entry_points, roles, packages


def test_the_words_of_the_rules_are_found():
    assert {"ascend", "available", "args", "gpu"} <= set(NAMES)
    assert {"load_inline", "view_as_complex", "cudaLaunchKernel", ";"} <= set(PIECES)


@pytest.mark.parametrize("name", PROJECTS)
def test_comments_change_nothing(scanned, name):
    files, chip = PROJECTS[name]
    files = {path: MARK.sub("", text) for path, text in files.items()}
    comment = " ".join(PIECES)
    commented = {path: with_comments(path, text, comment) for path, text in files.items()}
    assert outcome(scanned(commented, chip)) == outcome(scanned(files, chip))


def renamer(text):
    """A function that gives the code with each variable named for a word, and a number."""
    tree = ast.parse(text)
    places = [
        (node.lineno, node.col_offset, node.id if isinstance(node, ast.Name) else node.arg)
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.arg)
    ]
    kept = {"self", "cls"}
    bound = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            kept.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.JoinedStr):  # Before Python 3.12, these have no exact places.
            kept.update(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
    numbers = {name: number for number, name in enumerate(sorted(bound - kept))}
    places = sorted((place for place in places if place[2] in numbers), reverse=True)

    def rename(word):
        lines = text.encode().splitlines(keepends=True)
        for line, column, name in places:
            old, new = lines[line - 1], f"{word}_{numbers[name]}".encode()
            lines[line - 1] = old[:column] + new + old[column + len(name.encode()) :]
        return b"".join(lines)

    return rename if places else None


RENAMABLE = {
    f"{name}-{path}": (rename, chip)
    for name, (files, chip) in PROJECTS.items()
    for path, text in files.items()
    if parse(path, text) and (rename := renamer(text))
}


@pytest.mark.parametrize("name", RENAMABLE)
def test_no_name_of_a_variable_hides_a_blocker(scanned, name):
    """What is a blocker among names that say nothing is shown by more than a name."""
    rename, chip = RENAMABLE[name]
    words = ["plain", *("_".join(NAMES[at : at + 4]) for at in range(0, len(NAMES), 4))]
    blockers = {word: set() for word in words}
    for blocker in scanned({f"{word}/file.py": rename(word) for word in words}, chip).blockers:
        finding = blocker.finding
        blockers[finding.file.partition("/")[0]].add((finding.rule, finding.line))
    lost = {word: blockers["plain"] - found for word, found in blockers.items()}
    assert not {word: places for word, places in lost.items() if places}
