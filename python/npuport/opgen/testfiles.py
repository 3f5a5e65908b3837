"""Writes the coverage matrix as unit tests and FakeTensor tests."""

import ast
import re
from typing import Any

from npuport.opgen import matrix
from npuport.opgen.adapter import Adapter
from npuport.opgen.checkout import FAKE_TESTS, TESTS, Checkout, calls
from npuport.opgen.generated import Generated
from npuport.opgen.rendering import MARK, camel_case, render

# As torch_npu's SupportedDevices abridges a device's name.
_DEVICES = {
    "a2": ["Ascend910B"],
    "a3": ["Ascend910_93"],
    "950": ["Ascend950"],
    "310p": ["Ascend310P"],
    "910a": ["Ascend910A", "Ascend910P"],
}


def unit_test_file(checkout: Checkout, name: str) -> str:
    """Where the generated tests of an operator are, or would go. A person's file is left alone."""
    usual = f"{TESTS}/test_{name.replace('.', '_')}.py"
    taken = checkout.exists(usual) and MARK not in checkout.text(usual)
    return usual.removesuffix(".py") + "_matrix.py" if taken else usual


def write_unit_tests(checkout: Checkout, adapter: Adapter, chips: list[str], again: bool) -> None:
    name = unit_test_file(checkout, adapter.name)
    if checkout.exists(name) and not again:
        return
    exposed = [schema.name for schema in adapter.public]
    kernels = checkout.kernels(adapter.function.schema)
    values = {
        "adapter": adapter,
        # A kernel that a person wrote rejects in its own words, or leaves that to aclnn.
        "worded": all(MARK in checkout.text(kernel.place.file) for kernel in kernels),
        "rows": matrix.draft(adapter),
        "public": [name for name in exposed if checkout.registered()[name].has("exposed")],
        "differentiated": re.findall(r"\w+", " ".join(f.name for f in adapter.spec.backward)),
        "devices": lambda row: [device for chip in row.chips(chips) for device in _DEVICES[chip]],
    }
    # The first rendering shows which imports the second needs.
    code = render("test.py", code=render("test.py", code="", **values), **values)
    Generated(checkout, adapter.name).write(name, code)


def _outline(results: list[Any]) -> list[Any]:
    flat = (
        each for result in results for each in (result if isinstance(result, list) else [result])
    )
    return [(list(each.shape), each.dtype) for each in flat if each is not None]


def write_fake_tests(checkout: Checkout, adapter: Adapter, again: bool) -> None:
    text = checkout.text(FAKE_TESTS)
    if not adapter.spec.graph or (calls(text, adapter.name) and not again):
        return
    rows = [row for row in matrix.draft(adapter) if not row.error and row.action == "check"]
    code = render("fake_test.py", adapter=adapter, rows=rows, outline=_outline)
    generated, part = Generated(checkout, adapter.name), f"{FAKE_TESTS}: {adapter.name}"
    for old in checkout.statements(FAKE_TESTS):
        if isinstance(old, ast.ClassDef) and old.name == f"Test{camel_case(adapter.name)}FromSpec":
            generated.replace_lines(part, old.lineno, old.end_lineno or 0, code)
            return
    main = checkout.line_of(FAKE_TESTS, r"^if __name__ ==", "its last statement")
    checkout.insert_after(FAKE_TESTS, main - 1, generated.record(part, code) + "\n\n")
