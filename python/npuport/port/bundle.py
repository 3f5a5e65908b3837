"""Joins modules into one file that a port can carry. Their names must not collide."""

import ast
import sys
from collections.abc import Iterable
from pathlib import Path


def bundle(head: str, modules: Iterable[Path]) -> bytes:
    """`head`, the merged imports, and each module after those that it imports relatively.

    A module's docstring becomes the comment above its code.
    """
    imports: list[ast.stmt] = []
    bodies: dict[Path, str] = {}

    def include(path: Path) -> None:
        if path in bodies:
            return
        source = path.read_text("utf-8")
        module = ast.parse(source)
        statements = header(module)
        for node in statements:
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                include(path.parents[node.level - 1] / f"{node.module.replace('.', '/')}.py")
            elif _is_import(node):
                imports.append(node)
        body = "\n".join(source.split("\n")[statements[-1].end_lineno :]).strip()
        about = ast.get_docstring(module) or ""
        comment = "\n".join(f"# {line}".rstrip() for line in about.splitlines())
        bodies[path] = body if about in head else f"{comment}\n\n\n{body}"

    for path in modules:
        include(path)
    top = "\n\n".join([head.strip(), *_import_blocks(imports)])
    return ("\n\n\n".join([top, *bodies.values()]) + "\n").encode()


def bundle_script(path: Path) -> bytes:
    """A script or a module, with the modules that it imports relatively."""
    head, future, _ = path.read_text("utf-8").partition("from __future__ import annotations\n")
    return bundle(head + future, [path])


def header(module: ast.Module) -> list[ast.stmt]:
    """The statements at a module's top: its docstring, its imports and its `__all__`."""
    for index, node in enumerate(module.body):
        is_docstring = index == 0 and isinstance(node, ast.Expr)
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        if not (is_docstring or is_import or exported(node) is not None):
            return module.body[:index]
    return module.body


def exported(node: ast.stmt) -> list[str] | None:
    """The names in `__all__`, if this statement sets it."""
    match node:
        case (
            ast.Assign(targets=[ast.Name("__all__")], value=value)
            | ast.AnnAssign(target=ast.Name("__all__"), value=ast.expr() as value)
        ):
            return list(ast.literal_eval(value))
    return None


def _import_blocks(imports: list[ast.stmt]) -> list[str]:
    """The imports merged and sorted: the standard library's, then the others."""
    plain = {ast.unparse(node) for node in imports if isinstance(node, ast.Import)}
    taken: dict[str, set[str]] = {}
    for node in imports:
        if isinstance(node, ast.ImportFrom) and node.module:
            taken.setdefault(node.module, set()).update(map(ast.unparse, node.names))
    lines = sorted(plain) + [
        f"from {m} import {', '.join(sorted(taken[m]))}" for m in sorted(taken)
    ]
    standard = [line for line in lines if line.split()[1].split(".")[0] in sys.stdlib_module_names]
    blocks = standard, [line for line in lines if line not in standard]
    return ["\n".join(block) for block in blocks if block]


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import) or (
        isinstance(node, ast.ImportFrom) and node.module != "__future__"
    )
