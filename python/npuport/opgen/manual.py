"""Writes an operator's Chinese page, its docstring and its lines in the navigation."""

import ast
import html
import re
from typing import Any

from npuport._native import opgen as native
from npuport.chips import rows
from npuport.language import tr
from npuport.opgen import checkout as files
from npuport.opgen import doc_text, matrix
from npuport.opgen.checkout import Checkout
from npuport.opgen.generated import Generated
from npuport.opgen.plugin_kernel import PluginKernel, passed_by
from npuport.opgen.rendering import MARK, render
from npuport.opgen.shapes import Tensor

# Newest first, as upstream lists them.
_PRODUCTS = {
    row["name"]: row["product"]
    for row in sorted(rows("chips"), key=lambda row: -int(row["generation"]))
}


def _made(value: Any) -> str:
    """Code that makes an argument of the example."""
    if isinstance(value, list):
        return f"[{', '.join(map(_made, value))}]"
    if not isinstance(value, Tensor):
        return repr(value)
    options, shape = dict(value.options), list(value.shape)
    if "values" in options:
        return f"torch.tensor({options['values']}, dtype={value.dtype!r}).reshape({shape}).npu()"
    if "float" in value.dtype:
        return f"torch.rand({shape}).to({value.dtype!r}).npu()"
    low, high = options.get("low", 0), options.get("high", 2)
    return f"torch.randint({low}, {high}, {shape}).to({value.dtype!r}).npu()"


def _notes(function: native.Function) -> dict[str, str]:
    """The shapes and other limits of each argument, but for those in its description or checks."""
    return {
        passed.value.variable.removesuffix("_copy"): "".join(
            f"{limit}。"
            for limit in doc_text.unchecked_limits(function, passed)
            if limit not in passed.argument.description
        )
        for passed in reversed(passed_by(function))
    }


def page_values(
    plugin_kernel: PluginKernel,
    schema: native.Schema,
    function: native.Function,
    chips: list[str],
) -> dict[str, Any]:
    """What the templates of the page and the docstring need."""
    notes = {} if plugin_kernel.first_release else _notes(function)
    arguments = {
        p.value.variable.removesuffix("_copy"): p.argument for p in reversed(passed_by(function))
    }
    returned = [value.variable.removesuffix("_copy") for value in function.returns]
    results = [
        (
            name or f"result{number}",
            arguments[name].description + notes.get(name, "") if name and name in arguments else "",
        )
        for number, name in enumerate(returned[: len(schema.results)])
    ]
    return {
        "plugin_kernel": plugin_kernel,
        "schema": schema,
        "function": function,
        "summary": " ".join((plugin_kernel.spec.summary or plugin_kernel.api_doc.summary).split()),
        "products": [product for chip, product in _PRODUCTS.items() if chip in chips],
        "arguments": arguments,
        "results": results,
        "notes": notes,
        "has_derivative": bool(plugin_kernel.spec.backward),
        "package": "torch_npu",
        "row": matrix.draft(plugin_kernel)[0],
        "made": _made,
    }


def _values(
    checkout: Checkout,
    plugin_kernel: PluginKernel,
    schema: native.Schema,
    function: native.Function,
    chips: list[str],
) -> dict[str, Any]:
    values = page_values(plugin_kernel, schema, function, chips)
    if not plugin_kernel.first_release:
        derivatives = checkout.derivatives(plugin_kernel.function.schema.full_name)
        values["has_derivative"] = bool(derivatives)
    return values


def _write_docstring(generated: Generated, name: str, text: str, again: bool) -> None:
    """One that a person wrote from the start is left alone."""
    checkout, part = generated.checkout, f"{files.DOCSTRINGS}: {name}"
    code = render("docstring.py", name=name, text=text)
    for node in checkout.statements(files.DOCSTRINGS):
        match node:
            case ast.Expr(ast.Call(args=[ast.Constant(documented), _])) if documented == name:
                if again and (part in generated.parts() or generated.unrecorded):
                    generated.replace_lines(part, node.lineno, node.end_lineno or 0, code)
                return
    checkout.append_definition(files.DOCSTRINGS, generated.record(part, code))


def _write_navigation(checkout: Checkout, name: str, summary: str) -> None:
    page = f"torch_npu-{name}.md"
    if page not in checkout.text(files.MENU):
        line = checkout.line_of(files.MENU, r"^ +- +\[.*\]\(\./torch_npu/", "torch_npu's pages")
        marker = checkout.text(files.MENU).split("\n")[line - 1].partition("[")[0]
        checkout.insert_after(files.MENU, line, f"{marker}[torch_npu.{name}](./torch_npu/{page})\n")
    if page not in checkout.text(files.PAGE_LIST):
        cells = f'<a href="{page}">torch_npu.{name}</a>', html.escape(summary)
        row = "".join(f'<td class="cellrowborder" valign="top"><p>{c}</p>\n</td>\n' for c in cells)
        line = checkout.line_of(files.PAGE_LIST, r"^</tbody>", tr("the end of its table"))
        checkout.insert_after(files.PAGE_LIST, line - 1, f"<tr>{row}</tr>\n")


def _name_the_950(checkout: Checkout, page: str) -> None:
    """The one change that a page written by a person gets."""
    text = checkout.text(page)
    rule = re.search(r"^## 产品支持情况\s+\|.*\n\|[-:| ]+$", text, re.MULTILINE)
    if rule and "Ascend 950" not in text:
        line = text.count("\n", 0, rule.end()) + 1
        checkout.insert_after(page, line, f"| <term>{_PRODUCTS['950']}</term> | √ |\n")


def write(checkout: Checkout, plugin_kernel: PluginKernel, chips: list[str], again: bool) -> None:
    public = [schema.name for schema in plugin_kernel.public]
    for schema, function in plugin_kernel.implementations:
        name = schema.full_name
        if name not in public or not checkout.registered()[name].has("exposed"):
            continue
        page = checkout.page_of(name)
        if page and MARK not in checkout.text(page):
            if "950" in chips:
                _name_the_950(checkout, page)
        elif again or not page:
            values = _values(checkout, plugin_kernel, schema, function, chips)
            generated = Generated(checkout, plugin_kernel.name)
            generated.write(
                page or f"{files.PAGES}/torch_npu-{name}.md", render("page.md", **values)
            )
            _write_docstring(generated, name, render("docstring.txt", **values), again=bool(page))
            _write_navigation(checkout, name, values["summary"])


def refresh(checkout: Checkout, plugin_kernel: PluginKernel, chips: list[str]) -> None:
    """Bring up to date the pages and docstrings that npuport is known to have written."""
    generated = Generated(checkout, plugin_kernel.name)
    for schema, function in plugin_kernel.implementations:
        name, page = schema.full_name, checkout.page_of(schema.full_name)
        if page and page in generated.parts() and MARK in checkout.text(page):
            values = _values(checkout, plugin_kernel, schema, function, chips)
            generated.write(page, render("page.md", **values))
            if f"{files.DOCSTRINGS}: {name}" in generated.parts():
                _write_docstring(generated, name, render("docstring.txt", **values), again=True)
