"""Gives a built kernel its name, its meta function and its derivative, from the checkout."""

import ast
import ctypes
import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch_npu
from torch.utils._pytree import tree_leaves, tree_map_only
from torch_npu.op_plugin.meta import _meta_registrations

from npuport.opgen.checkout import META, Checkout, YamlEntry

_LIBRARIES: list[torch.library.Library] = []  # A library that is freed takes its kernels along.


def module_of(code: str) -> dict[str, Any]:
    """Run generated code, with the imports that a generated test has."""
    codes = "TORCH_DTYPE_ENUM_VALUE_TO_SCALAR_TYPE_MAP"
    scope = {"torch": torch, "F": torch.nn.functional, "math": math}
    scope |= {"tree_leaves": tree_leaves, "tree_map_only": tree_map_only}  # type: ignore[dict-item]
    scope[codes] = getattr(_meta_registrations, codes)
    exec(code, scope)
    return scope


def registered_metas(
    statements: list[ast.stmt], scope: dict[str, Any]
) -> dict[str, Callable[..., Any]]:
    """What `@impl(m, NAME)` would register. No other decorator, and no bare call, is run."""
    found: dict[str, Callable[..., Any]] = {}
    for node in statements:
        if isinstance(node, ast.If):
            branch = node.body if eval(ast.unparse(node.test), scope) else node.orelse
            found |= registered_metas(branch, scope)
        elif isinstance(node, ast.FunctionDef):
            decorators, node.decorator_list = node.decorator_list, []
            exec(compile(ast.Module([node], []), META, "exec"), scope)
            for decorator in decorators:
                match decorator:
                    case ast.Call(ast.Name("impl"), [ast.Name("m"), ast.Constant(str(name))]):
                        found[name] = scope[node.name]
        elif isinstance(node, ast.Import | ast.ImportFrom | ast.Assign | ast.ClassDef):
            exec(compile(ast.Module([node], []), META, "exec"), scope)
    return found


@functools.cache
def meta_functions(checkout: Checkout) -> dict[str, Callable[..., Any]]:
    return registered_metas(checkout.statements(META), {})


class _Operators(dict[str, Any]):
    """The names of a formula. C++ passes by position what Python must pass by name."""

    def __missing__(self, name: str) -> Callable[..., Any]:
        operator = getattr(torch.ops.npu, name.removesuffix("_symint"))
        names = [argument.name for argument in operator.default._schema.arguments]
        formal = [a for a in operator.default._schema.arguments if not a.kwarg_only]
        count = len(formal)
        return lambda *values: operator(
            *values[:count], **dict(zip(names[count:], values[count:], strict=False))
        )


def _bind_derivative(space: str, entry: YamlEntry) -> None:
    """Formulas are C++. One that is a plain call reads the same in Python."""
    parameters = [parameter.name for parameter in entry.schema.parameters]

    def keep(ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        outputs = output if isinstance(output, tuple) else (output,)
        results = {
            f"result{n}": each.detach() for n, each in enumerate(outputs) if each is not None
        }
        ctx.values = dict(zip(parameters, inputs, strict=False)) | (keyword_only_inputs or {})
        ctx.values |= results | {"result": results.get("result0"), "true": True, "false": False}
        ctx.count = len(inputs)

    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        found: dict[str, Any] = {}
        for line in entry.node.items:
            names = [name.strip() for name in line.name.split(",")]
            if names[0] in parameters and line.text != "non_differentiable":
                value = eval(line.text, {}, _Operators(ctx.values, grad=grads[0], grads=grads))
                found |= dict(zip(names, value if len(names) > 1 else [value], strict=True))
        return tuple(
            found.get(name) if ctx.values[name] is not None else None
            for name in parameters[: ctx.count]
        )

    def keep_positional(ctx: Any, inputs: Any, output: Any) -> None:
        keep(ctx, inputs, output)

    with_keywords = any(parameter.keyword_only for parameter in entry.schema.parameters)
    name = f"{space}::{entry.schema.full_name}"
    torch.library.register_autograd(
        name, backward, setup_context=keep if with_keywords else keep_positional
    )


def _bind_aten(space: str, name: str) -> None:
    """The build takes the place of the wheel's kernel, under torch's own derivative."""
    base, _, overload = name.partition(".")
    built = getattr(getattr(getattr(torch.ops, space), base), overload or "default")
    _LIBRARIES.append(aten := torch.library.Library("aten", "IMPL"))
    aten.impl(name, built, "PrivateUse1")


def bind(checkout: Checkout, library: Path, space: str, names: list[str]) -> None:
    """From here on `torch_npu.NAME` and `torch.ops.npu.NAME` are the build's."""
    ctypes.CDLL(str(library))
    _LIBRARIES.append(meta := torch.library.Library(space, "IMPL", "Meta"))
    for name in names:
        if checkout.is_aten(name):
            _bind_aten(space, name)
            continue
        if function := meta_functions(checkout).get(name):
            meta.impl(name, function)
        for entry in checkout.derivatives(name)[-1:]:
            # torch takes no Python derivative for these; their forward can still be tested.
            if not any(
                p.mutated or (p.keyword_only and "Tensor" in p.type)
                for p in entry.schema.parameters
            ):
                _bind_derivative(space, entry)
        base = name.partition(".")[0]
        for owner in (torch_npu, torch.ops.npu):
            setattr(owner, base, getattr(getattr(torch.ops, space), base))
