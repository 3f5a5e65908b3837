"""Runs the body of one of torch's Python functions from inside a mode that is still switched on.

Such a function starts by asking whether a mode wants the call, and would hand it back for ever.
"""

from types import CellType, FunctionType, SimpleNamespace
from typing import Any

import torch

from .patching import Arguments, Keywords

_NO_MODE = dict.fromkeys(
    ("has_torch_function", "has_torch_function_unary", "has_torch_function_variadic"),
    lambda *arguments: False,
)


def _without_the_question(func: FunctionType) -> FunctionType:
    names = func.__globals__ | _NO_MODE
    if "overrides" in func.__code__.co_names:  # torch.nn.init asks by the full name.
        names["torch"] = SimpleNamespace(**vars(torch) | {"overrides": SimpleNamespace(**_NO_MODE)})
    # A function such as fractional_max_pool2d only chooses between two others, which ask.
    cells = tuple(
        CellType(_without_the_question(inner))
        if isinstance(inner := cell.cell_contents, FunctionType)
        else cell
        for cell in func.__closure__ or ()
    )
    copy = FunctionType(func.__code__, names, func.__name__, func.__defaults__, cells)
    copy.__kwdefaults__ = func.__kwdefaults__
    return copy


def call_a_copy(func: FunctionType, types: Any, args: Arguments, kwargs: Keywords) -> Any:
    """What torch's `redispatch_function` does, for torch 2.11, which lacks it."""
    return _without_the_question(func)(*args, **kwargs)


redispatch = getattr(torch.overrides, "redispatch_function", call_a_copy)
