"""The two meta functions of an operator, behind the dispatcher as torch would call them."""

import ast
from collections.abc import Callable
from typing import Any

import torch

from npuport.opgen.device import binding
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import render

Function = Callable[..., Any]

_LIBRARIES = {space: torch.library.Library(space, "DEF") for space in ("ours", "upstream")}


def of_spec(found: PluginKernel) -> Function:
    code = render("meta.py", schema=found.function.schema, function=found.function)
    [function] = binding.registered_metas(ast.parse(code).body, binding.module_of("")).values()
    return function


def dispatched(space: str, found: PluginKernel, function: Function) -> Any:
    schema = found.function.schema
    _LIBRARIES[space].define(schema.text)
    _LIBRARIES[space].impl(schema.full_name, function, "Meta")
    return getattr(getattr(torch.ops, space), schema.name).default


def with_defaults(function: Function, operator: Any, named: dict[str, Any]) -> Any:
    """Call it with every argument. The dispatcher leaves out those that have their defaults."""
    arguments = operator._schema.arguments
    values = {each.name: named.get(each.name, each.default_value) for each in arguments}
    positional = [values.pop(each.name) for each in arguments if not each.kwarg_only]
    return function(*positional, **values)
