"""A spec's samples: arguments as Python writes them, with `tensor(..., 64)` for a tensor."""

import ast
from dataclasses import dataclass
from typing import Any

from npuport._native import aclnn_doc
from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.dtypes import CODES, NAMED_CODES
from npuport.opgen.plugin_kernel import passed_by
from npuport.opgen.shapes import Dtype, Tensor

_LEADING = (2, 3, 1, 2, 1, 2, 1, 2)
_MOST_ELEMENTS = 1 << 26


@dataclass(frozen=True)
class Variation:
    """What a sample leaves open."""

    dtype: str
    leading: int
    """How many sizes `...` stands for."""


def limits_of(function: native.Function, parameter: str) -> aclnn_doc.Limits | None:
    """The API doc's limits on a parameter that reaches aclnn as it is, or as a copy."""
    names = parameter, f"{parameter}_copy"
    return next((p.argument.limits for p in passed_by(function) if p.value.variable in names), None)


class Sample:
    def __init__(self, field: native.Field, function: native.Function) -> None:
        self.place = field.place
        self._function = function
        try:
            call = ast.parse(f"f({field.text}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            call = None
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise self._fault(tr("a sample is a list of arguments, such as tensor(4, 8), dim=1"))

        parameters = function.schema.parameters
        positional = [parameter.name for parameter in parameters if not parameter.keyword_only]
        if len(call.args) > len(positional):
            raise self._fault(
                tr(
                    "only {positional} can be given without a name",
                    positional=", ".join(positional),
                )
            )
        self._given = dict(zip(positional, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg in self._given or keyword.arg not in [p.name for p in parameters]:
                raise self._fault(tr("'{arg}' is given twice, or is no parameter", arg=keyword.arg))
            self._given[str(keyword.arg)] = keyword.value
        if missing := [p.name for p in parameters if p.name not in self._given and not p.default]:
            raise self._fault(tr("the sample lacks {missing}", missing=", ".join(missing)))

    def arguments(self, variation: Variation) -> dict[str, Any]:
        return {name: self._value(node, name, variation) for name, node in self._given.items()}

    def _fault(self, cause: str) -> UsageError:
        return UsageError(f"{self.place}: {cause}")

    def _value(self, node: ast.expr, parameter: str, variation: Variation) -> Any:
        match node:
            case ast.Call(func=ast.Name(id="tensor")):
                return self._tensor(node, parameter, variation)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._value(item, parameter, variation) for item in items]
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in NAMED_CODES:
                kinds = {p.name: p.kind for p in self._function.schema.parameters}
                if kinds[parameter] == "int":
                    return NAMED_CODES[name]
                if name in CODES.values():
                    return Dtype(name)
                raise self._fault(
                    tr("torch has no {name}; only a parameter of type int takes it", name=name)
                )
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError):
            raise self._fault(
                tr("'{text}' is no literal, dtype or tensor()", text=ast.unparse(node))
            ) from None

    def _tensor(self, call: ast.Call, parameter: str, variation: Variation) -> Tensor:
        options = {str(k.arg): self._value(k.value, parameter, variation) for k in call.keywords}
        shape: list[Any] = []
        for size in (self._value(node, parameter, variation) for node in call.args):
            shape += _LEADING[: variation.leading] if size is ... else [size]
        limits = limits_of(self._function, parameter)
        allowed = [name for name in limits.dtypes if name in CODES.values()] if limits else []
        usual = variation.dtype if variation.dtype in allowed or not allowed else allowed[0]
        dtype = options.pop("dtype", Dtype(usual))
        if (
            not all(isinstance(size, int) and size >= 0 for size in shape)
            or not isinstance(dtype, Dtype)
            or options.keys() - {"low", "high", "values"}
        ):
            raise self._fault(tr("tensor() takes sizes, and then dtype, low, high or values"))
        tensor = Tensor(tuple(shape), dtype, tuple(options.items()))
        if tensor.numel() > _MOST_ELEMENTS:
            raise self._fault(
                tr("a tensor may have {most:,} elements at most", most=_MOST_ELEMENTS)
            )
        return tensor
