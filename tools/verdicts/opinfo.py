"""Each sample of torch's operator database is traced on the CPU and marked, and run on the NPU."""

import functools
import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, cast
from unittest import mock

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import OpInfo, SampleInput

from npuport.conformance.calls import arguments, mover
from npuport.conformance.judge import Records, judge_error, judge_success
from npuport.conformance.supervisor import Channel, supervise
from npuport.graph import NativeModuleExtractor, mark_support

_WORST_FIRST = ("refused", "unknown", "cpu-fallback", "supported")
# A run that the emulator cannot finish has no verdict, and the graph should have none either.
_MARKS = {"pass": "supported", "fallback": "cpu-fallback", "refused": "refused", "fail": "refused"}
_TIMEOUT, _CASES_A_WORKER = 300, 150

Verdicts = dict[str, tuple[str, str]]
"""By case, the mark and its reason."""


class _Case(torch.nn.Module):
    def __init__(self, op: OpInfo, sample: SampleInput) -> None:
        super().__init__()
        self.op = op
        self.sample = sample

    def on(self, device: str) -> tuple[list[Any], dict[str, Any]]:
        return arguments(self.op, self.sample, mover(device))

    def forward(self, args: Any, kwargs: Any) -> None:
        self.op(*args, **kwargs)


class _Cases(torch.nn.ModuleDict):
    def forward(self, inputs: list[Any]) -> None:
        for case, given in zip(self.values(), inputs, strict=True):
            case(*given)


def _cases(dtype: torch.dtype, most: int, seed: int, only: str) -> _Cases:
    """The samples that the CPU can run."""
    cases = _Cases()
    for op in op_db:
        if dtype not in op.supported_dtypes("cpu") or not re.search(only, op.full_name):
            continue
        samples = list(op.sample_inputs_func(op, "cpu", dtype, False))
        for index in random.Random(seed).sample(range(len(samples)), min(most, len(samples))):
            case = _Case(op, samples[index])
            try:
                case(*case.on("cpu"))
            except Exception:
                continue
            cases[f"{op.full_name.replace('.', '/')} {index}"] = case
    return cases


def _marked(cases: _Cases) -> Verdicts:
    """The worst mark of each case. One that only makes views has no operator to mark."""
    inputs = [cast(_Case, case).on("cpu") for case in cases.values()]
    graph = NativeModuleExtractor.create(cases, (inputs,)).extract_dag()
    mark_support(graph, os.environ["NPUPORT_CHIP"], emulate=True)
    found = defaultdict(list)
    for _, node in graph.nodes(data=True):
        if mark := node.get("support"):
            operator = node["node"].operator
            verdict = mark.replace("fusable", "supported")
            found[operator.module].append((verdict, f"{operator.op_name}: {node['support_note']}"))
    return {
        name: min(found[name], key=lambda v: _WORST_FIRST.index(v[0]), default=("supported", ""))
        for name in cases
    }


def _run(cases: list[tuple[str, Any]], channel: Channel) -> None:
    records = Records()
    for name, case in cases:
        if name not in channel.done:
            channel.begin(name)
            try:
                case(*case.on("npu"))
            except Exception as error:
                channel.finish(judge_error(name, error, records.take()))
            else:
                channel.finish(judge_success(name, records.take()))


def _ran(cases: _Cases) -> Verdicts:
    listed, verdicts = list(cases.items()), {}
    for start in range(0, len(listed), _CASES_A_WORKER):
        job = functools.partial(_run, listed[start : start + _CASES_A_WORKER])
        for case, kind, detail in supervise("", job, _TIMEOUT, verbose=False):
            verdicts[case] = _MARKS.get(kind, "unknown"), detail
        Records().clear()
    return verdicts


# Some entries save the generators' states, which starts the NPU. A fork could then not use it.
@mock.patch("torch.testing._utils.freeze_rng_state", nullcontext)
def agreement(dtypes: Sequence[str], most: int, seed: int, only: str) -> float:
    """Prints each disagreement, and the counts for each pair of verdicts."""
    pairs: Counter[tuple[str, str]] = Counter()
    for dtype in dtypes:
        torch.default_generator.manual_seed(seed)
        cases = _cases(getattr(torch, dtype), most, seed, only)
        if torch.get_device_module("npu").is_initialized():
            raise RuntimeError("a sample has started the NPU, so no worker can use it")
        ran, marked = _ran(cases), _marked(cases)
        for name in cases:
            (mark, note), (outcome, detail) = marked[name], ran[name]
            pairs[mark, outcome] += 1
            if mark != outcome:
                print(dtype, name, f"graph: {mark}", f"run: {outcome}", note, detail, sep="\t")
    for (mark, outcome), count in pairs.most_common():
        print(f"{count} are {mark} in the graph, and {outcome} in the run")
    agreed = sum(count for (mark, outcome), count in pairs.items() if mark == outcome)
    print(f"{agreed} of {pairs.total()} agree ({agreed / pairs.total():.2%})")
    return agreed / pairs.total()
