"""Marks each operator with what the knowledge base says of it on a chip."""

import re

from npuport.chips import Chip, all_chips, aten_support, find_chip
from npuport.diagnostics import Diagnostic
from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.exec_observer.exec_trace import OperatorRecord
from npuport.graph.fusions import chains_from

# Kernels that torch picks for one kind of device, where torch_npu would pick others.
_OTHER_DEVICES = re.compile(r"_for_cpu|mkldnn|cudnn|_flash_attention|_efficient_attention")


def mark_support(graph: ComputationGraph, chip: Chip | str | None = None) -> list[Diagnostic]:
    """Set each operator's node attributes `support` and `support_note`, and give the findings.

    `support` is `supported`, `refused`, `cpu-fallback`, `fusable` or `unknown`. The findings are
    those of the middle three, once for each source line, rejections first.
    """
    target = find_chip(chip) if isinstance(chip, str) else chip or all_chips()[0]
    graph.graph["chip"] = target.name
    found: dict[str, list[Diagnostic]] = {"refused": [], "cpu-fallback": [], "fusable": []}

    def mark(node: GraphNode, support: str, note: str, finding: Diagnostic | None = None) -> None:
        graph.nodes[node.id].update(support=support, support_note=note)
        if finding:
            found[support].append(_located(finding, node.operator))

    nodes = _on_the_device(graph)
    for node in nodes:
        mark(node, *_verdict(node.operator, target))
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
    placed = [
        node
        for node in nodes
        if any(tensor.device != "cpu" for tensor in node.operator.inputs + node.operator.outputs)
    ]
    return placed or nodes


def _verdict(operator: OperatorRecord, chip: Chip) -> tuple[str, str, Diagnostic | None]:
    """The mark, its reason, and its finding if it is one."""
    if operator.namespace != "aten":
        return "unknown", "the knowledge base covers ATen's operators alone", None
    if _OTHER_DEVICES.search(operator.base_name):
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
