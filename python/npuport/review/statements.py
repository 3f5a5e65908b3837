"""Finds the Python statement that holds the line of a run's finding."""

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path

from npuport.chips import Finding


def statement_of(root: Path, finding: Finding) -> tuple[int, int, str]:
    """The first line, the last line and the text of the statement that holds a finding."""
    first = last = finding.line
    try:
        source = (root / finding.file).read_bytes()
        with warnings.catch_warnings(action="ignore"):
            spans = list(_spans(ast.parse(source)))
    except (OSError, SyntaxError, ValueError):
        return first, last, ""
    holding = [(start, end) for start, end in spans if start <= finding.line <= end]
    first, last = max(holding, default=(first, last))
    lines = source.splitlines()[first - 1 : last]
    return first, last, b"\n".join(lines).decode(errors="replace")


def _spans(module: ast.Module) -> Iterator[tuple[int, int]]:
    """The lines of each simple statement, and of the header of each compound one."""
    for node in ast.walk(module):
        if isinstance(node, ast.stmt):
            body = getattr(node, "body", None)
            last = body[0].lineno - 1 if body else node.end_lineno
            yield node.lineno, max(node.lineno, last or 0)
