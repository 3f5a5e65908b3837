"""Composes npu_ops.py from the library adapters that a port uses.

An adapter is a module in templates/adapters whose `__all__` lists the names that twins may take
from npu_ops. Adapters end up in one file, so their private names must not collide.
"""

import ast
from collections.abc import Collection
from pathlib import Path

from npuport.review import TEMPLATES


def compose_npu_ops(names: Collection[str], adapters: Path = TEMPLATES / "adapters") -> bytes:
    """npu_ops.py, with each adapter that offers one of `names`."""
    imports: dict[str, None] = {}
    bodies = []
    missing = set(names)
    for path in sorted(adapters.glob("*.py")) if names else ():
        source = path.read_text(encoding="utf-8")
        header, offered = _header(ast.parse(source))
        if offered.isdisjoint(names):
            continue
        missing -= offered
        imports.update((ast.unparse(node), None) for node in header if _is_import(node))
        bodies.append("\n".join(source.split("\n")[header[-1].end_lineno :]).strip())
    if missing:
        raise LookupError(f"no adapter offers {', '.join(sorted(missing))}")
    head = (TEMPLATES / "npu_ops.py").read_text(encoding="utf-8").strip()
    if imports:
        head += "\n\n" + "\n".join(imports)
    return ("\n\n\n".join([head, *bodies]) + "\n").encode()


def _header(module: ast.Module) -> tuple[list[ast.stmt], set[str]]:
    """An adapter's statements up to its `__all__`, and the names there."""
    for index, node in enumerate(module.body):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return module.body[: index + 1], set(ast.literal_eval(node.value))
    return [], set()


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import) or (
        isinstance(node, ast.ImportFrom) and node.module != "__future__"
    )
