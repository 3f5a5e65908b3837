"""Fills the templates in opgen/templates."""

import ast
import functools
import html
import re
import textwrap
from pathlib import Path

import jinja2

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.doc_text import formula, unchecked_limits
from npuport.opgen.plugin_kernel import calls_of

TEMPLATES = Path(__file__).with_name("templates")
# A file that has this line is ours to write again.
MARK = "Written by npuport from the operator's spec."


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in re.split(r"[_.]", name))


def written(call: native.Call) -> list[native.Passed]:
    """The arguments that the aclnn operator gives values to."""
    return [passed for passed in call.passed if passed.is_output or passed.argument.written]


def reference_body(call: native.Call) -> str:
    """The spec's reference, as statements that assign each argument which is written."""
    field = call.reference
    code = textwrap.dedent(field.text).strip()
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UsageError(
            tr("{place}: the reference is not Python: {error}", place=field.place, error=error)
        ) from None
    names = [passed.argument.name for passed in written(call)]
    if len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr):
        return f"{', '.join(names)} = {code}"
    variables = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    assigned = {node.id for node in variables if isinstance(node.ctx, ast.Store)}
    if missing := [name for name in names if name not in assigned]:
        raise UsageError(
            tr(
                "{place}: the reference must assign {missing}",
                place=field.place,
                missing=", ".join(missing),
            )
        )
    return code


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(MARK=MARK, written=written, reference_body=reference_body)
    environment.globals.update(
        calls_of=calls_of, formula=formula, unchecked_limits=unchecked_limits
    )
    environment.filters.update(
        camel_case=camel_case,
        python=repr,
        markup=lambda text: html.escape(str(text), quote=False).replace("|", "&#124;"),
        docstring=lambda text: text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"'),
    )
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values)
