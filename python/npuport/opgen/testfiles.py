"""Writes the coverage matrix as unit tests and FakeTensor tests."""

import ast
from typing import Any

from npuport.chips import rows as table_rows
from npuport.language import tr
from npuport.opgen import matrix
from npuport.opgen.checkout import ATEN_TESTS, FAKE_TESTS, TESTS, Checkout, calls
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import MARK, camel_case, render

# As torch_npu's SupportedDevices abridges a device's name.
_DEVICES = {row["name"]: row["test_prefixes"].split() for row in table_rows("chips")}


def unit_test_file(checkout: Checkout, name: str) -> str:
    """Where the generated tests of an operator are, or would go. A person's file is left alone."""
    usual = f"{ATEN_TESTS if checkout.is_aten(name) else TESTS}/test_{name.replace('.', '_')}.py"
    taken = checkout.exists(usual) and MARK not in checkout.text(usual)
    return usual.removesuffix(".py") + "_matrix.py" if taken else usual


def unit_tests(plugin_kernel: PluginKernel, chips: list[str], **values: object) -> str:
    values |= {
        "plugin_kernel": plugin_kernel,
        "rows": matrix.draft(plugin_kernel),
        "differentiated": matrix.differentiated(plugin_kernel),
        "prefixes": _DEVICES,
        "devices": lambda row: [device for chip in row.chips(chips) for device in _DEVICES[chip]],
    }
    # The first rendering shows which imports the second needs.
    return render("test.py", code=render("test.py", code="", **values), **values)


def write_unit_tests(
    checkout: Checkout, plugin_kernel: PluginKernel, chips: list[str], again: bool
) -> None:
    name = unit_test_file(checkout, plugin_kernel.name)
    if checkout.exists(name) and not again:
        return
    exposed = [schema.name for schema in plugin_kernel.public]
    kernels = checkout.kernels(plugin_kernel.function.schema)
    code = unit_tests(
        plugin_kernel,
        chips,
        # A kernel that a person wrote rejects in its own words, or leaves that to aclnn.
        worded=bool(kernels)
        and all(MARK in checkout.text(kernel.place.file) for kernel in kernels),
        public=[name for name in exposed if checkout.operators()[name].has("exposed")],
        space="aten" if checkout.is_aten(plugin_kernel.name) else "npu",
        package="torch_npu",
    )
    Generated(checkout, plugin_kernel.name).write(name, code)


def _outline(results: list[Any]) -> list[Any]:
    flat = (
        each for result in results for each in (result if isinstance(result, list) else [result])
    )
    return [(list(each.shape), each.dtype) for each in flat if each is not None]


def write_fake_tests(checkout: Checkout, plugin_kernel: PluginKernel, again: bool) -> None:
    text = checkout.text(FAKE_TESTS)
    if not plugin_kernel.spec.graph or (calls(text, plugin_kernel.name) and not again):
        return
    rows = [row for row in matrix.draft(plugin_kernel) if not row.error and row.action == "check"]
    code = render("fake_test.py", plugin_kernel=plugin_kernel, rows=rows, outline=_outline)
    generated, part = Generated(checkout, plugin_kernel.name), f"{FAKE_TESTS}: {plugin_kernel.name}"
    for old in checkout.statements(FAKE_TESTS):
        if (
            isinstance(old, ast.ClassDef)
            and old.name == f"Test{camel_case(plugin_kernel.name)}FromSpec"
        ):
            generated.replace_lines(part, old.lineno, old.end_lineno or 0, code)
            return
    main = checkout.line_of(FAKE_TESTS, r"^if __name__ ==", tr("its last statement"))
    checkout.insert_after(FAKE_TESTS, main - 1, generated.record(part, code) + "\n\n")
