"""What a review left unchecked: source files that were not scanned, and edits that never ran."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from npuport._native.scan import language_of
from npuport.fs.lines import align
from npuport.port.generated import COMPAT, OPS
from npuport.port.headers import FOLDER
from npuport.port.plan import Port
from npuport.scan import Scan

RUN_OUTSIDE_PYTHON = {"Shell", "C++", "CUDA"}
_PROGRAMS = {"Python", "Notebook", *RUN_OUTSIDE_PYTHON}
# One pattern for each, as a search for a plain word is many times quicker.
_PYTHON_2_STATEMENTS = [re.compile(word + rb" +[\w\"']") for word in (b"print", b"exec")]
_SETTINGS = {"JSON", "YAML", "TOML"}
# They say how to install the project, which no verified command does.
_INSTALLERS = ("environment*", "*compose*", "pyproject.toml", ".github/*/*", ".gitlab-ci.yml")


@dataclass(frozen=True)
class Edit:
    """A line that a person changed, in a ported file or in one that the port adds."""

    file: str
    line: int
    path: str
    """The file that has the line: `file`'s ported file, or `file` itself."""


def unscanned_sources(root: Path, found: Scan) -> list[str]:
    """The program files, folders and configs that name CUDA, that could not be read or parsed."""
    skipped = {
        name
        for name in found.unparsed()
        if name.endswith("/") or language_of(name) in _PROGRAMS or name in found.doubtful
    }
    skipped |= {
        name for name, ported in found.ported_files.items() if _is_python_2(name, ported.content)
    }

    def is_scanned_elsewhere(link: Path) -> bool:
        if not link.is_symlink() or not link.exists():
            return False
        target, top = link.resolve(), root.resolve()
        name = target.relative_to(top).as_posix() if target.is_relative_to(top) else None
        return name in found.files and name not in skipped

    return sorted(name for name in skipped if not is_scanned_elsewhere(root / name))


def _is_python_2(name: str, content: bytes) -> bool:
    """The scan's grammar takes a print statement, but no Python that torch_npu runs on does."""
    leads = (
        content[content.rfind(b"\n", 0, found.start()) + 1 : found.start()].strip()
        for pattern in _PYTHON_2_STATEMENTS
        for found in pattern.finditer(content)
    )
    is_python = language_of(name, content) == "Python"
    if is_python and any(lead[-1:] in (b"", b":", b";") for lead in leads):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(content)
        except SyntaxError as error:
            return error.msg.startswith("Missing parentheses")
    return False


def unreached_edits(found: Scan, port: Port, reached: Mapping[str, Collection[int]]) -> list[Edit]:
    """The hand edits that did not run. `reached` has the lines of each ported file that did."""

    def unreached(name: str, path: str, base: bytes, edited: bytes) -> list[Edit]:
        ran = set(reached.get(name, ()))
        lines = {
            each.line for each in _changed(name, base, edited) if ran.isdisjoint(each.shown_by)
        }
        return [Edit(name, line, path) for line in sorted(lines)]

    edits = []
    for name, ported in port.ported_files.items():
        if ported.by_hand and _can_run(name, ported.file.content):
            rewritten = found.ported_files.get(name)
            base = rewritten.content if rewritten else (port.root / name).read_bytes()
            edits += unreached(name, f"{name}.npu", base, ported.file.content)
    for added in port.generated_files:
        if added.owner == "edited" and added.role in (COMPAT, OPS, FOLDER):
            edits += unreached(added.path, added.path, added.unedited, added.content)
    return edits


def _can_run(name: str, content: bytes) -> bool:
    language = language_of(name, content)
    is_setting = language in _SETTINGS and not any(map(PurePosixPath(name).match, _INSTALLERS))
    return is_setting or language in _PROGRAMS


class _Statement(NamedTuple):
    depth: int
    role: str
    """Such as `body` or `orelse`."""
    meaning: str
    """All of it but its layout, its comments and the statements within it."""
    line: int
    shown_by: Collection[int]
    """If one of these lines ran, it did."""


def _changed(name: str, base: bytes, edited: bytes) -> Iterator[_Statement]:
    """The new statements, and for each one that was removed, the one in whose place it stood."""
    try:
        read = _python_statements if language_of(name, edited) == "Python" else _lines
        old, new = read(base), read(edited)
    except (SyntaxError, ValueError, RecursionError):
        old, new = _lines(base), _lines(edited)
    blocks = [b for b in align([s[:3] for s in old], [s[:3] for s in new]) if b.tag != "equal"]
    taken_out = {s.meaning for block in blocks for s in old[block.old_start : block.old_end]}
    for _, start, end, new_start, new_end in blocks:
        for index in range(new_start, new_end):
            # Code that was only moved, as into the branch for CUDA, counts with what now holds it.
            holder = new[index]
            for above in map(new.__getitem__, reversed(range(index))):
                if holder.meaning not in taken_out or not holder.depth:
                    break
                holder = above if above.depth < holder.depth else holder
            yield new[index]._replace(shown_by=holder.shown_by)
        if new_start == new_end:
            depth = min(statement.depth for statement in old[start:end])
            following = [s for s in new[new_start : new_start + 1] if s.depth == depth]
            preceding = (s for s in reversed(new[:new_start]) if s.depth <= depth)
            if neighbour := next(iter(following), None) or next(preceding, None):
                yield neighbour


def _lines(content: bytes) -> list[_Statement]:
    lines = enumerate(map(bytes.strip, content.splitlines()), start=1)
    return [
        _Statement(0, "", repr(text), number, [number])
        for number, text in lines
        if text and not text.startswith((b"# ", b"//"))
    ]


def _python_statements(content: bytes) -> list[_Statement]:
    with warnings.catch_warnings(action="ignore"):
        return list(_within(ast.parse(content), 0))


def _within(parent: ast.AST, depth: int) -> Iterator[_Statement]:
    for role, node in _blocks(parent):
        if _does_nothing(node):
            continue
        inner = list(_within(node, depth + 1))
        nested = {field for field, _ in _blocks(node)}
        own = [_dump(value) for field, value in ast.iter_fields(node) if field not in nested]
        head = node.pattern if isinstance(node, ast.match_case) else node
        first = head.lineno
        last = max(first, inner[0].line - 1) if inner else head.end_lineno or first
        # A function's defaults and decorators have their effect when it is called.
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        lines = inner[0].shown_by if is_function and inner else range(first, last + 1)
        yield _Statement(depth, role, f"{type(node).__name__} {own}", first, lines)
        yield from inner


def _blocks(node: ast.AST) -> Iterator[tuple[str, ast.stmt | ast.ExceptHandler | ast.match_case]]:
    for field, value in ast.iter_fields(node):
        for item in value if isinstance(value, list) else ():
            if isinstance(item, ast.stmt | ast.ExceptHandler | ast.match_case):
                yield field, item


def _does_nothing(node: ast.AST) -> bool:
    """Python compiles these to no code, so no run reaches them."""
    return (
        isinstance(node, ast.Global | ast.Nonlocal | ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
    )


def _dump(value: object) -> str:
    if isinstance(value, list):
        return repr(list(map(_dump, value)))
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)
