"""Marks each operator with what the knowledge base, or the emulator, says of it on a chip."""

import re
from collections import defaultdict

from npuport.chips import Chip, all_chips, aten_support, find_chip
from npuport.diagnostics import Diagnostic
from npuport.emulator import is_not_emulated, is_rejection
from npuport.graph.calls import OTHER_DEVICES, Call, as_called
from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.exec_observer.exec_trace import OperatorRecord
from npuport.graph.fusions import chains_from
from npuport.graph.probing import Answer, ask_emulator
from npuport.language import language, tr

_BEST_FIRST = ("supported", "cpu-fallback", "unknown", "refused")
# torch_npu's forward gives these a mask or indices of its own form.
_OWN_MASKS = re.compile(r"(\w*max_pool\w+|native_dropout)_backward")
_NOT_BY_SIZE = ("refused-dtype", "refused-operator", "refused-rank")

Verdict = tuple[str, str, Diagnostic | None]
"""The mark, its reason, and its finding if it is one."""


def mark_support(
    graph: ComputationGraph, chip: Chip | str | None = None, *, emulate: bool = False
) -> list[Diagnostic]:
    """Set each operator's node attributes `support` and `support_note`, and give the findings.

    `support` is `supported`, `refused`, `cpu-fallback`, `fusable` or `unknown`. The findings are
    those of the middle three, once for each source line, rejections first.

    With `emulate`, each distinct call is also made on the emulator, in another process.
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
        _correct(verdicts, graph, nodes, target)
    for node in nodes:
        mark(node, *verdicts[node.id])
    for node in nodes:
        for fused, chain in chains_from(node):
            if all(graph.nodes[link.id].get("support") != "refused" for link in chain):
                steps = ", ".join(link.operator.label for link in chain)
                fields = {"case": "observed", "operator": fused, "steps": steps}
                finding = Diagnostic("fusable", fields=fields)
                for link in chain:
                    mark(
                        link,
                        "fusable",
                        finding.message_in(language()),
                        finding if link is chain[0] else None,
                    )

    findings = (finding for each in found.values() for finding in each)
    return list(dict.fromkeys(findings))


def _on_the_device(graph: ComputationGraph) -> list[GraphNode]:
    """The operators that touch an accelerator; all of them, if the trace was made without one."""
    nodes = [node for node in graph.iter_nodes() if not node.operator.is_boundary]
    return list(filter(_leaves_the_host, nodes)) or nodes


def _leaves_the_host(node: GraphNode) -> bool:
    return any(tensor.device != "cpu" for tensor in node.operator.inputs + node.operator.outputs)


def _correct(
    verdicts: dict[int, Verdict], graph: ComputationGraph, nodes: list[GraphNode], chip: Chip
) -> None:
    """The tables hold the dtypes and ranks of kernels. Other limits are in code, so run that."""
    parts: dict[int, list[GraphNode]] = defaultdict(list)
    for node in nodes:
        if node.operator.composite >= 0:
            parts[node.operator.composite].append(node)
    calls = [
        (call, members)
        for index, members in parts.items()
        if (call := as_called(graph.graph["composites"][index], [m.operator for m in members]))
    ]
    questions = [_call_of(node) for node in nodes] + [call for call, _ in calls]
    answers = ask_emulator(questions, chip, all_on_npu=not any(map(_leaves_the_host, nodes)))
    for node, answer in zip(nodes, answers, strict=False):
        verdicts[node.id] = _emulated(node.operator, chip, answer) or verdicts[node.id]
    for (call, members), answer in zip(calls, answers[len(nodes) :], strict=True):
        if (whole := _emulated(call.operator, chip, answer)) and whole[0] != "unknown":
            _follow(verdicts, call.operator, whole, [member.id for member in members])


def _call_of(node: GraphNode) -> Call:
    """A backward that would take other tensors on an NPU is reached through its forward."""
    if _differs_on_an_npu(node.operator):
        for earlier in node.get_predecessors():
            if f"{earlier.operator.base_name}_backward" == node.operator.base_name:
                return Call(earlier.operator, with_backward=True)
    return Call(node.operator)


def _differs_on_an_npu(operator: OperatorRecord) -> bool:
    is_there = any(tensor.device.startswith("npu") for tensor in operator.inputs)
    name = operator.base_name
    return bool(OTHER_DEVICES.search(name) or (_OWN_MASKS.fullmatch(name) and not is_there))


def _follow(
    verdicts: dict[int, Verdict], call: OperatorRecord, whole: Verdict, parts: list[int]
) -> None:
    """An NPU may compute a call by other operators, so the call's verdict outranks its parts'."""
    mark = whole[0]
    for part in parts:
        own = verdicts[part][0]
        if own == "unknown" or _BEST_FIRST.index(own) > _BEST_FIRST.index(mark):
            verdicts[part] = whole
            if mark == "supported":
                verdicts[part] = (
                    mark,
                    tr(
                        "as a part of {base_name}, {whole}",
                        base_name=call.base_name,
                        whole=whole[1],
                    ),
                    None,
                )
    if all(verdicts[part][0] != mark for part in parts):
        verdicts[parts[-1]] = whole


def _emulated(operator: OperatorRecord, chip: Chip, answer: Answer) -> Verdict | None:
    for finding in answer.findings:
        # Cutting the sizes down may itself have broken a limit on them.
        if is_rejection(finding) and (not answer.shrunk or finding.rule in _NOT_BY_SIZE):
            return "refused", finding.message_in(language()), finding
    if any(map(is_not_emulated, answer.findings)):
        return None
    if answer.error:
        cause = answer.error.strip().partition("\n")[0]
        # The checks of torch_npu itself leave no finding.
        if answer.shrunk and "invalid type" not in answer.error:
            return None
        name = f"{operator.namespace}::{operator.base_name}"
        fields = {"case": "raises", "operator": name, "chip": chip.name, "error": cause}
        finding = Diagnostic("refused-operator", fields=fields)
        return "refused", finding.message_in(language()), finding
    for finding in answer.findings:
        if finding.rule == "cpu-fallback":
            return "cpu-fallback", finding.message_in(language()), finding
    if answer.error is None:
        return None
    return (
        "supported",
        tr("it ran on the emulator") + tr(", at smaller sizes") * answer.shrunk,
        None,
    )


def _verdict(operator: OperatorRecord, chip: Chip) -> Verdict:
    if operator.namespace != "aten":
        return "unknown", tr("the knowledge base covers ATen's operators alone"), None
    if _differs_on_an_npu(operator):
        return "unknown", tr("an NPU runs another operator here: trace on npu to see which"), None
    inputs = [
        (int(position[1]), str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape))
        for tensor in operator.inputs
        if (position := re.match(r"args\[(\d+)", tensor.varname))
    ]
    support = aten_support(f"aten.{operator.op_name}", inputs, chip)
    note = support.diagnostic.message_in(language()) if support.diagnostic else ""
    match support.verdict:
        case "accepted":
            return "supported", " or ".join(support.kernels), None
        case "unknown":
            return "unknown", note, None
        case verdict:
            return verdict, note, support.diagnostic


def _located(finding: Diagnostic, operator: OperatorRecord) -> Diagnostic:
    frame = operator.source_frame
    file, line = (frame["filename"], frame["lineno"]) if frame else ("", 0)
    return finding.replace(file=file, line=line, end_line=line)
