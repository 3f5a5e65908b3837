"""Finds the tests in a checkout, and the calls that each makes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from .interpreter import Interpreter, bare, function_head, part, text
from .values import Call, UnreadableError


def _definitions(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type in ("function_definition", "declaration"):
            yield child
        elif not (child.type == "preproc_if" and text(child).startswith("#if 0")):
            yield from _definitions(child)


def calls_in(source: bytes) -> Iterator[tuple[str, Call]]:
    """Each call whose status a test of this file compares with a constant, by the test's name."""
    # CUDA's grammar holds that of C++, and npuport has it already.
    tree = Parser(Language(tree_sitter_cuda.language())).parse(source)
    file, tests = Interpreter({}, {}), []
    for definition in _definitions(tree.root_node):
        if definition.type == "declaration":
            file.run(definition)
            continue
        with suppress(UnreadableError, IndexError):
            head = function_head(definition)
            if (name := bare(part(head, "declarator"))) == "TEST_F":
                tests.append((re.findall(r"\w+", text(head))[-1], definition))
            else:
                file.functions[name] = definition
    setups = [file.functions[name] for name in ("SetUpTestCase", "SetUp") if name in file.functions]
    for name, definition in tests:
        test = Interpreter(file.names, file.functions)
        for body in (*setups, definition):
            with suppress(UnreadableError):
                test.run_body(body)
        yield from ((name, call) for call in test.calls)


def calls_of(checkout: Path) -> Iterator[tuple[str, Call]]:
    for path in sorted(checkout.rglob("*.cpp")):
        if "experimental" not in path.relative_to(checkout).parts:
            source = path.read_bytes()
            if b"OP_API_UT" in source:
                yield from calls_in(source)
