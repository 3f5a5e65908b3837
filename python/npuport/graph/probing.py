"""Asks the emulator what a chip does with operators, by calling each on made-up values."""

import json
import math
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from npuport.chips import Chip
from npuport.diagnostics import Diagnostic
from npuport.emulator import Options, Session
from npuport.errors import UsageError
from npuport.graph.exec_observer.exec_trace import OperatorRecord, TensorInfo
from npuport.runtime.sandbox.temporary import temporary_folder

# Kernels that torch picks for one kind of device, where torch_npu would pick others.
OTHER_DEVICES = re.compile(r"_for_cpu|mkldnn|cudnn|_flash_attention|_efficient_attention")
# A call with a larger tensor is made with every size cut down to `_SHRUNK`.
_MOST_ELEMENTS, _SHRUNK = 1 << 20, 16
_MEMORY_FORMATS = {
    "Contiguous": "contiguous_format",
    "Preserve": "preserve_format",
    "ChannelsLast": "channels_last",
    "ChannelsLast3d": "channels_last_3d",
}


@dataclass(frozen=True)
class Answer:
    error: str | None = None
    """What the call raised where the CPU does not; "" if it ran, None if it could not be made."""
    findings: Sequence[Diagnostic] = ()
    shrunk: bool = False
    """Whether the call had smaller sizes than the operator's."""


def ask_emulator(operators: Sequence[OperatorRecord], chip: Chip, all_on_npu: bool) -> list[Answer]:
    """An answer for each, from one process. Raises UsageError if the emulator cannot run."""
    calls = [_call(_as_on_an_npu(operator), all_on_npu) for operator in operators]
    texts = [json.dumps(call) if call else "" for call in calls]
    lines = {text: line for line, text in enumerate(dict.fromkeys(filter(None, texts)), 1)}
    if not lines:
        return [Answer()] * len(operators)
    with (
        Session(Options(chip.soc, devices=1, emulate=True)) as session,
        temporary_folder() as folder,
    ):
        asked, results = folder / "calls.jsonl", folder / "results.json"
        asked.write_text("\n".join(lines))
        program = Path(__file__).with_name("replay.py")
        done = subprocess.run(
            [sys.executable, "-P", program, asked, results],
            env=session.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            cause = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
            raise UsageError(f"the emulator failed: {cause}")
        errors = json.loads(results.read_text())
        findings = defaultdict(list)
        for finding in session.results().findings:
            if Path(finding.file).name == asked.name:
                findings[finding.line].append(finding)
    return [
        Answer(errors[lines[text] - 1], findings[lines[text]], call["shrunk"]) if call else Answer()
        for call, text in zip(calls, texts, strict=True)
    ]


def _as_on_an_npu(operator: OperatorRecord) -> OperatorRecord:
    """The CPU's attention kernel as the call that chose it."""
    if operator.base_name != "_scaled_dot_product_flash_attention_for_cpu":
        return operator
    query, key, value, *mask = operator.inputs
    return replace(
        operator,
        op_name="scaled_dot_product_attention.default",
        inputs=[query, key, value, *(replace(each, varname="args[3]") for each in mask)],
        scalars=operator.scalars | {"enable_gqa": query.shape[-3] != key.shape[-3]},
    )


def _call(operator: OperatorRecord, all_on_npu: bool) -> dict[str, Any] | None:
    """What `replay.py` reads, or None if the call cannot be made again."""
    name, _, overload = operator.op_name.partition(".")
    try:
        schema = getattr(getattr(getattr(torch.ops, operator.namespace), name), overload)._schema
    except AttributeError:
        return None
    # A saved graph may come from anyone, so only operators that compute are run.
    if operator.namespace not in ("aten", "npu") or "filename" in str(schema):
        return None
    if OTHER_DEVICES.search(name) and operator.namespace == "aten":
        return None
    tensors = operator.inputs + operator.outputs
    shrunk = any(_span(tensor) > _MOST_ELEMENTS for tensor in tensors)
    if shrunk and not operator.inputs:
        operator = replace(operator, scalars=_with_small_size(operator.scalars))

    arguments: dict[str, Any] = {}
    for position, parameter in enumerate(schema.arguments):
        slot = f"kwargs['{parameter.name}']" if parameter.kwarg_only else f"args[{position}]"
        given = {
            tensor.varname.removeprefix(slot): _tensor(tensor, shrunk, all_on_npu)
            for tensor in operator.inputs
            if tensor.varname.startswith(slot)
        }
        if "" in given:
            arguments[parameter.name] = given[""]
        elif given:
            count = 1 + max(int(index.strip("[]")) for index in given)
            arguments[parameter.name] = [given.get(f"[{index}]") for index in range(count)]
        elif parameter.name == "device":
            on_npu = all_on_npu or any(tensor.device != "cpu" for tensor in operator.outputs)
            arguments["device"] = {"on_npu": on_npu}
        elif parameter.name in operator.scalars:
            arguments[parameter.name] = _scalar(operator.scalars[parameter.name])
        elif not parameter.has_default_value():
            arguments[parameter.name] = None
    names = {"namespace": operator.namespace, "op_name": operator.op_name}
    return {**names, "arguments": arguments, "shrunk": shrunk}


def _span(tensor: TensorInfo) -> int:
    steps = zip(tensor.shape, tensor.stride, strict=False)
    return max(math.prod(tensor.shape), sum((size - 1) * step for size, step in steps))


def _with_small_size(scalars: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(scalars.get("size"), list):
        return scalars
    return scalars | {"size": [min(size, _SHRUNK) for size in scalars["size"]]}


def _tensor(tensor: TensorInfo, shrunk: bool, all_on_npu: bool) -> dict[str, Any]:
    shape = [min(size, _SHRUNK) if shrunk else size for size in tensor.shape]
    dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": shape,
        "stride": dense if shrunk or len(tensor.stride) != len(shape) else tensor.stride,
        "on_npu": all_on_npu or tensor.device != "cpu",
    }


def _scalar(value: Any) -> Any:
    """The recorder keeps dtypes, memory formats and complex numbers as text."""
    if not isinstance(value, str):
        return value
    if value.startswith("torch.") or value in _MEMORY_FORMATS:
        return {"torch": _MEMORY_FORMATS.get(value, value.removeprefix("torch."))}
    if parts := re.fullmatch(r"(-?[\d.]+(?:e[+-]\d+)?)([+-][\d.]+(?:e[+-]\d+)?)j", value):
        return {"complex": list(map(float, parts.groups()))}
    return value
