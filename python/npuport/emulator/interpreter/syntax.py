"""Turns a kernel's source into a Python function that means what Triton's compiler takes it to.

Python's own `and`, `or`, `not`, `min` and `max` would treat a block as one truth value, and a
loop's counter would be a Python int.
"""

import ast
import builtins
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl

from . import batches
from .patching import Function, plain, semantic, tensor_of

_HELPERS = "_triton_semantics"


class BranchOnBlockError(TypeError):
    """An `if` on more than one element. Only the function of a reduction may have one."""


def _truth(value: Any) -> bool:
    if not isinstance(value, tl.tensor):
        return bool(value)
    data = value.handle.data
    if data.size != len(data):
        raise BranchOnBlockError("a block of several elements is no condition; use tl.where")
    return bool(batches.agreed(data.astype(bool, copy=False)))


def _assigned(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_assigned, value))
    return semantic.to_tensor(value, False)


def _logical(is_or: bool, *operands: Callable[[], Any]) -> Any:
    """Only a compile-time operand ends it early."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == is_or:
            return value
    join = semantic.logical_or if is_or else semantic.logical_and
    return functools.reduce(join, tensors) if tensors else value


def _extreme(on_tensors: str, on_numbers: Function) -> Function:
    def extreme(*values: Any) -> Any:
        if any(isinstance(value, tl.tensor) for value in values):
            return functools.reduce(getattr(tl, on_tensors), values)
        return on_numbers(*map(plain, values))

    return extreme


def static_range(arg1: Any, arg2: Any = None, step: Any = None) -> range:
    return range(arg1) if arg2 is None else range(arg1, arg2, step or 1)


def _bounds(arg1: Any, arg2: Any = None, step: Any = None, **hints: object) -> list[Any]:
    start, stop = (0, arg1) if plain(arg2) is None else (arg1, arg2)
    return [semantic.to_tensor(each) for each in (start, stop, 1 if plain(step) is None else step)]


def _counted(loop: Function, *args: Any, **options: Any) -> Iterator[Any]:
    """Programs stay together while they make as many rounds, from whatever start."""
    if loop is static_range:
        return iter(static_range(*args, **options))
    bounds = _bounds(*args, **options)
    dtypes = (bound.dtype for bound in bounds)
    dtype = functools.reduce(semantic.integer_promote_impl, dtypes, tl.int32)
    start, stop, step = (bound.handle.data.ravel().astype(np.int64) for bound in bounds)
    if not step.all():
        raise ValueError("a loop's step is zero")
    rounds = batches.agreed(np.maximum(-((start - stop) // step), 0))
    return (tensor_of(start + number * step, dtype) for number in range(rounds))


_SEMANTICS = SimpleNamespace(
    assigned=_assigned,
    logical=_logical,
    counted=_counted,
    plain=plain,
    truth=_truth,
    negated=lambda value: semantic.not_(value) if isinstance(value, tl.tensor) else not value,
    # An assertion on a tensor is compiled only in a debug build.
    asserted=lambda value: isinstance(value, tl.tensor) or value,
    value=lambda item: getattr(item, "value", item),
    min=_extreme("minimum", builtins.min),
    max=_extreme("maximum", builtins.max),
)


def _call(helper: str, like: ast.expr, *args: ast.expr, keywords: Any = ()) -> ast.expr:
    function = ast.Attribute(ast.Name(_HELPERS, ast.Load()), helper, ast.Load())
    return ast.copy_location(ast.Call(function, list(args), list(keywords)), like)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, own_names: set[str]) -> None:
        self._builtins = {"min", "max"} - own_names

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        node.value = _call("assigned", node.value, node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        self.generic_visit(node)
        if node.value and "constexpr" not in ast.unparse(node.annotation):
            node.value = _call("assigned", node.value, node.value)
        return node

    def visit_If(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        self.generic_visit(node)
        node.test = _call("truth", node.test, node.test)
        return node

    visit_IfExp = visit_While = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        nothing = ast.arguments([], [], None, [], [], None, [])
        operands = (ast.Lambda(nothing, value) for value in node.values)
        return _call("logical", node, ast.Constant(isinstance(node.op, ast.Or)), *operands)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call("negated", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ops[0], ast.Is | ast.IsNot):
            node.left = _call("plain", node.left, node.left)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        node.test = _call("asserted", node.test, node.test)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        is_read = node.attr == "value" and isinstance(node.ctx, ast.Load)
        return _call("value", node, node.value) if is_read else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in self._builtins:
            return _call(node.func.id, node, *node.args)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        if isinstance(loop := node.iter, ast.Call):
            node.iter = _call("counted", loop, loop.func, *loop.args, keywords=loop.keywords)
        return node


def definition_line(kernel: Any) -> int:
    """The line of its `def`, in its file."""
    decorators = next(i for i, line in enumerate(kernel.raw_src) if re.match(r"\s*def\s", line))
    return int(kernel.starting_line_number + decorators)


def as_python(kernel: Any) -> Function:
    """It has the kernel's file and lines, so tracebacks, findings and coverage name those."""
    cached: tuple[str, Function] | None = vars(kernel).get("_as_python")
    if cached and cached[0] is kernel.src:  # Some programs edit a kernel's source.
        return cached[1]
    original, tree = kernel.fn, kernel.parse()
    ast.increment_lineno(tree, definition_line(kernel) - 1)
    closure = inspect.getclosurevars(original).nonlocals if original.__closure__ else {}
    definition = _Rewriter({*original.__globals__, *closure}).visit(tree.body[0])
    # Python has evaluated these already, perhaps in a scope that is gone.
    definition.returns, definition.args.defaults = None, []
    for parameter in definition.args.args:
        parameter.annotation = None
    # Under another name, so that its own still means the kernel.
    name, definition.name = definition.name, "_kernel"

    maker: Any = ast.parse(f"def make({', '.join([_HELPERS, *closure])}): return _kernel")
    ast.increment_lineno(maker, definition.lineno - 1)
    maker.body[0].body.insert(0, definition)
    scope: dict[str, Any] = {}
    code = compile(ast.fix_missing_locations(maker), original.__code__.co_filename, "exec")
    exec(code, original.__globals__, scope)
    function: Function = scope["make"](_SEMANTICS, *closure.values())
    function.__code__ = function.__code__.replace(co_name=name, co_qualname=name)
    function.__qualname__, function.__defaults__ = name, original.__defaults__
    vars(kernel)["_as_python"] = kernel.src, function
    return function
