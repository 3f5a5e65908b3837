"""Composes npu_ops.py from the library adapters that a port uses.

An adapter is a module in templates/adapters whose `__all__` lists the names that twins may take
from npu_ops. It brings along the modules beside it that it imports from. They all end up in one
file, so their names must not collide.
"""

import ast
import sys
from collections.abc import Collection
from pathlib import Path

from npuport.review import TEMPLATES


def compose_npu_ops(names: Collection[str], adapters: Path = TEMPLATES / "adapters") -> bytes:
    """npu_ops.py, with each adapter that offers one of `names`."""
    sources = {path.stem: path.read_text("utf-8") for path in adapters.glob("*.py") if names}
    headers = {module: _header(ast.parse(source)) for module, source in sources.items()}
    if missing := set(names).difference(*(offered for _, offered in headers.values())):
        raise LookupError(f"no adapter offers {', '.join(sorted(missing))}")
    imports: list[ast.stmt] = []
    bodies: dict[str, str] = {}

    def include(module: str) -> None:
        header, _ = headers[module]
        for node in header:
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                include(node.module)
            elif _is_import(node):
                imports.append(node)
        bodies[module] = "\n".join(sources[module].split("\n")[header[-1].end_lineno :]).strip()

    for module, (_, offered) in sorted(headers.items()):
        if not offered.isdisjoint(names):
            include(module)
    head = [(TEMPLATES / "npu_ops.py").read_text("utf-8").strip(), *_import_blocks(imports)]
    return ("\n\n\n".join(["\n\n".join(head), *bodies.values()]) + "\n").encode()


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


def _header(module: ast.Module) -> tuple[list[ast.stmt], set[str]]:
    """An adapter's statements up to its `__all__`, and the names there."""
    for index, node in enumerate(module.body):
        match node:
            case (
                ast.Assign(targets=[ast.Name("__all__")], value=value)
                | ast.AnnAssign(target=ast.Name("__all__"), value=ast.expr() as value)
            ):
                return module.body[: index + 1], set(ast.literal_eval(value))
    return [], set()


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import) or (
        isinstance(node, ast.ImportFrom) and node.module != "__future__"
    )
