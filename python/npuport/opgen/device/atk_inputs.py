"""An ATK case as the arguments of the aclnn operator, and as those of the torch function."""

import math
import re
from collections.abc import Callable
from typing import Any

import torch

from npuport._native import opgen as native
from npuport.language import tr
from npuport.opgen.dtypes import ALIASES
from npuport.opgen.plugin_kernel import passed_by

_MOST_ELEMENTS = 1 << 26
# ATK names an attribute's type as C does.
_DTYPES = ALIASES | {"int": "int64", "int64_t": "int64", "int8_t": "int8", "attr_bool": "bool"}
_ABSENT = (None, "default", "null", "None")


class Unusable(Exception):
    """A case that cannot be run here, and why."""


def _dtype(name: str) -> torch.dtype:
    dtype = getattr(torch, _DTYPES.get(name, name), None)
    if not isinstance(dtype, torch.dtype):
        raise Unusable(tr("torch has no dtype '{name}'", name=name))
    return dtype


def _between(bounds: Any) -> float:
    low, high = bounds if isinstance(bounds, list) else (bounds, bounds)
    return float(low + (high - low) * torch.rand(()))


def _draw(values: Any, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """`values` is a normal distribution, two bounds, or the values to choose from."""
    if math.prod(shape) > _MOST_ELEMENTS:
        raise Unusable(tr("a tensor has over {most:,} elements", most=_MOST_ELEMENTS))
    if isinstance(values, dict):
        return (torch.randn(shape) * _between(values["std"]) + _between(values["mean"])).to(dtype)
    listed = [
        float(v) if isinstance(v, str) else v
        for v in (values if isinstance(values, list) else [values])
    ]
    if len(listed) != 2 or not all(map(math.isfinite, listed)) or dtype == torch.bool:
        choices = torch.tensor(listed, dtype=torch.float64 if float in map(type, listed) else None)
        return choices[torch.randint(len(listed), shape)].to(dtype)
    low, high = sorted(listed)
    if dtype.is_floating_point or dtype.is_complex:
        return (torch.rand(shape, dtype=torch.float64) * (high - low) + low).to(dtype)
    return torch.randint(int(low), int(high) + 1, shape).to(dtype)


def _value(item: Any, kind: str) -> Any:
    if isinstance(item, list):
        values = [_value(each, kind.removesuffix("[]")) for each in item]
        return None if None in values else values if kind.endswith("[]") else values[0]
    values = item.get("range_values")
    single = values[0] if isinstance(values, list) and values else values
    if single in _ABSENT:
        return None
    if kind.endswith("[]"):
        return _value([item], kind)
    if kind == "str":
        return str(single)
    if kind == "ScalarType":
        return _dtype(str(single))
    if kind == "Tensor":
        return _draw(values, item["shape"] or [], _dtype(item["dtype"]))
    if isinstance(values, bool | int | float):
        return {"int": int, "float": float, "bool": bool}.get(kind, type(values))(values)
    plain = {"int": torch.int64, "bool": torch.bool, "float": torch.float64}
    return _draw(values, [], plain.get(kind) or _dtype(item["dtype"])).item()


def aclnn_inputs(case: dict[str, Any], function: native.Function) -> dict[str, Any]:
    """By the spec's names. An input goes by its name, or else by its position."""
    arguments = [passed.argument for passed in passed_by(function) if not passed.is_output]
    found = {}
    try:
        for position, item in enumerate(case["inputs"]):
            name = native.bare_name((item[0] if isinstance(item, list) else item).get("name") or "")
            named = [p for p in passed_by(function) if native.bare_name(p.argument.c_name) == name]
            if named and named[0].is_output:
                continue
            argument = named[0].argument if named else arguments[position]
            found[argument.name] = _value(item, argument.kind)
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise Unusable(tr("its inputs do not fit the prototype: {error!r}", error=error)) from None
    return found


def torch_arguments(
    inputs: dict[str, Any], function: native.Function, call: Callable[[dict[str, Any]], list[Any]]
) -> dict[str, Any]:
    """Arguments that make the kernel pass these inputs. `call` gives what it would pass."""
    parameters = {parameter.name: parameter for parameter in function.schema.parameters}
    arguments: dict[str, Any] = {}
    computed = []
    for position, passed in enumerate(passed_by(function)):
        if (value := inputs.get(passed.argument.name)) is None:
            continue
        words = (word.removesuffix("_copy") for word in re.findall(r"\w+", passed.value.python))
        sources = [parameters[word] for word in dict.fromkeys(words) if word in parameters]
        alike = [source.name for source in sources if source.kind == passed.argument.kind]
        arguments |= dict.fromkeys(alike[:1], value)
        if "Tensor" not in passed.argument.kind:
            computed.append((position, passed.argument.name, value, sources))
    for parameter in parameters.values():
        if parameter.optional and not parameter.default:
            arguments.setdefault(parameter.name, None)

    # Where the kernel translates, as from a mode's number to its name, the number is searched for.
    for position, name, value, sources in computed:
        texts = re.findall(r'"(.*?)"', passed_by(function)[position].value.python)
        tries = {"int": range(-1, 300), "bool": (False, True), "str": texts}
        changes = [{}, *({s.name: each} for s in sources for each in tries.get(s.kind, ()))]
        for change in changes:
            try:
                if call(arguments | change)[position] == value:
                    arguments |= change
                    break
            except (LookupError, TypeError, ValueError, ArithmeticError, RuntimeError):
                if change == {} and len(sources) == 1 and arguments.get(sources[0].name) == value:
                    break  # The case fails for another reason, which its run will show.
        else:
            raise Unusable(
                tr(
                    "no arguments of the torch function give {name}={value!r}",
                    name=name,
                    value=value,
                )
            )
    return arguments
