"""Composes npu_ops.py from the library adapters that a port uses.

An adapter is a module in runtime/adapters whose `__all__` names the library that ported files may
take from npu_ops. It brings along the modules beside it that it imports from. They end up in one
file, so their names must not collide.
"""

import ast
from collections.abc import Collection
from pathlib import Path

from npuport.chips import rows
from npuport.port import RUNTIME
from npuport.port.bundle import bundle, exported, header

ADAPTERS = RUNTIME / "adapters"

_FUSED_SOCS = "_FUSED_SOCS: tuple[str, ...] = "


def find_adapters(folder: Path = ADAPTERS) -> dict[str, Path]:
    """Each adapter's file, by the name of its library."""
    return {
        name: path
        for path in sorted(folder.glob("*.py"))
        for node in header(ast.parse(path.read_bytes()))
        for name in exported(node) or ()
    }


def compose_npu_ops(names: Collection[str], folder: Path = ADAPTERS) -> bytes:
    """npu_ops.py, with the adapter of each library in `names`."""
    head = (RUNTIME / "npu_ops.py").read_text("utf-8")
    if not names:
        return bundle(head, [])
    adapters = find_adapters(folder)
    if missing := set(names).difference(adapters):
        raise LookupError(f"no adapter offers {', '.join(sorted(missing))}")
    used = [path for name, path in adapters.items() if name in names]
    source = bundle(head, used).decode()
    return source.replace(f"{_FUSED_SOCS}()", f"{_FUSED_SOCS}(\n{_fused_socs()})").encode()


def _fused_socs() -> str:
    chips = (row for row in rows("chips") if row["fused_operators"] == "yes")
    return "".join(f'    "{soc}",\n' for row in chips for soc in row["socs"].split())
