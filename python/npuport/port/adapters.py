"""Composes npu_ops.py from the library adapters that a port uses.

An adapter is a module in runtime/adapters whose `__all__` lists the names that ported files may
take from npu_ops. It brings along the modules beside it that it imports from. They end up in one
file, so their names must not collide.
"""

import ast
from collections.abc import Collection
from pathlib import Path

from npuport.port import RUNTIME
from npuport.port.bundle import bundle, exported, header


def compose_npu_ops(names: Collection[str], adapters: Path = RUNTIME / "adapters") -> bytes:
    """npu_ops.py, with each adapter that offers one of `names`."""
    offers = {path: _offered(path) for path in sorted(adapters.glob("*.py")) if names}
    if missing := set(names).difference(*offers.values()):
        raise LookupError(f"no adapter offers {', '.join(sorted(missing))}")
    used = [path for path, offered in offers.items() if not offered.isdisjoint(names)]
    return bundle((RUNTIME / "npu_ops.py").read_text("utf-8"), used)


def _offered(adapter: Path) -> set[str]:
    statements = header(ast.parse(adapter.read_bytes()))
    return {name for node in statements for name in exported(node) or ()}
