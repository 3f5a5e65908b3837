"""Marks each operator with what the knowledge base, or the emulator, says of it on a chip."""

import re

import torch

from npuport.chips import Chip, all_chips, aten_support, find_chip
from npuport.diagnostics import Diagnostic
from npuport.emulator import is_not_emulated, is_rejection
from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.exec_observer.exec_trace import OperatorRecord
from npuport.graph.fusions import chains_from
from npuport.graph.probing import OTHER_DEVICES, Answer, ask_emulator

_USUAL_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_MOST_DIMENSIONS = 8
_NOT_BY_SIZE = ("refused-dtype", "refused-operator", "refused-rank")

Verdict = tuple[str, str, Diagnostic | None]
"""The mark, its reason, and its finding if it is one."""


def mark_support(
    graph: ComputationGraph, chip: Chip | str | None = None, *, emulate: bool = False
) -> list[Diagnostic]:
    """Set each operator's node attributes `support` and `support_note`, and give the findings.

    `support` is `supported`, `refused`, `cpu-fallback`, `fusable` or `unknown`. The findings are
    those of the middle three, once for each source line, rejections first.

    With `emulate`, what the tables leave in doubt is tried on the emulator, in another process.
    If that cannot run, UsageError is raised.
    """
    target = find_chip(chip) if isinstance(chip, str) else chip or all_chips()[0]
    graph.graph["chip"] = target.name
    found: dict[str, list[Diagnostic]] = {"refused": [], "cpu-fallback": [], "fusable": []}

    def mark(node: GraphNode, support: str, note: str, finding: Diagnostic | None = None) -> None:
        graph.nodes[node.id].update(support=support, support_note=note)
        if finding:
            found[support].append(_located(finding, node.operator))

    nodes = _on_the_device(graph)
    verdicts = {node.id: _verdict(node.operator, target) for node in nodes}
    if emulate:
        asked = [node for node in nodes if _is_in_doubt(node.operator, verdicts[node.id][0])]
        all_on_npu = not any(map(_leaves_the_host, nodes))
        answers = ask_emulator([node.operator for node in asked], target, all_on_npu)
        for node, answer in zip(asked, answers, strict=True):
            verdicts[node.id] = _emulated(node.operator, target, answer) or verdicts[node.id]
    for node in nodes:
        mark(node, *verdicts[node.id])
    for node in nodes:
        for fused, chain in chains_from(node):
            if all(graph.nodes[link.id].get("support") != "refused" for link in chain):
                steps = ", ".join(link.operator.label for link in chain)
                fields = {"case": "observed", "operator": fused, "steps": steps}
                finding = Diagnostic("fusable", fields=fields)
                for link in chain:
                    mark(link, "fusable", finding.message, finding if link is chain[0] else None)

    findings = (finding for each in found.values() for finding in each)
    return list(dict.fromkeys(findings))


def _on_the_device(graph: ComputationGraph) -> list[GraphNode]:
    """The operators that touch an accelerator; all of them, if the trace was made without one."""
    nodes = [node for node in graph.iter_nodes() if not node.operator.is_boundary]
    return list(filter(_leaves_the_host, nodes)) or nodes


def _leaves_the_host(node: GraphNode) -> bool:
    return any(tensor.device != "cpu" for tensor in node.operator.inputs + node.operator.outputs)


def _is_in_doubt(operator: OperatorRecord, mark: str) -> bool:
    """The tables hold the dtypes and ranks of kernels. Other limits are in the emulator's code."""
    if mark != "supported":
        return mark == "unknown"
    return bool(operator.scalars) or any(
        tensor.dtype not in _USUAL_DTYPES or len(tensor.shape) > _MOST_DIMENSIONS
        for tensor in operator.inputs + operator.outputs
    )


def _emulated(operator: OperatorRecord, chip: Chip, answer: Answer) -> Verdict | None:
    for finding in answer.findings:
        # Cutting the sizes down may itself have broken a limit on them.
        if is_rejection(finding) and (not answer.shrunk or finding.rule in _NOT_BY_SIZE):
            return "refused", finding.message, finding
    if answer.error is None or any(map(is_not_emulated, answer.findings)):
        return None
    if answer.error:
        cause = answer.error.strip().partition("\n")[0]
        # The checks of torch_npu itself leave no finding, and end with a code such as ERR01002.
        is_certain = not answer.shrunk or "invalid type" in answer.error
        if not (is_certain and re.search(r"\bERR0[01]00[1237]\b", answer.error)):
            return "unknown", f"on the emulator, a call like it raised: {cause}", None
        name = f"{operator.namespace}::{operator.base_name}"
        fields = {"case": "raises", "operator": name, "chip": chip.name, "error": cause}
        finding = Diagnostic("refused-operator", fields=fields)
        return "refused", finding.message, finding
    for finding in answer.findings:
        if finding.rule == "cpu-fallback":
            return "cpu-fallback", finding.message, finding
    return "supported", f"it ran on the emulator{', at smaller sizes' * answer.shrunk}", None


def _verdict(operator: OperatorRecord, chip: Chip) -> Verdict:
    if operator.namespace != "aten":
        return "unknown", "the knowledge base covers ATen's operators alone", None
    if OTHER_DEVICES.search(operator.base_name):
        return "unknown", "an NPU runs another operator here: trace on npu to see which", None
    inputs = [
        (int(position[1]), str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape))
        for tensor in operator.inputs
        if (position := re.match(r"args\[(\d+)", tensor.varname))
    ]
    support = aten_support(f"aten.{operator.op_name}", inputs, chip)
    match support.verdict:
        case "accepted":
            return "supported", " or ".join(support.kernels), None
        case "unknown":
            return "unknown", support.message, None
        case verdict:
            return verdict, support.message, support.diagnostic


def _located(finding: Diagnostic, operator: OperatorRecord) -> Diagnostic:
    frame = operator.source_frame
    file, line = (frame["filename"], frame["lineno"]) if frame else ("", 0)
    return finding.replace(file=file, line=line, end_line=line)
