"""What differs between two graphs, such as a model's and its port's."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode


@dataclass(frozen=True)
class Difference:
    kind: Literal["removed", "added", "changed"]
    before: GraphNode | None
    after: GraphNode | None
    detail: str = ""
    """How a changed operator differs."""

    def __str__(self) -> str:
        node = self.after or self.before
        assert node is not None
        place = f" in {node.operator.module}" if node.operator.module else ""
        return f"{self.kind} {node.operator.label}{place}{': ' if self.detail else ''}{self.detail}"


def diff(before: ComputationGraph, after: ComputationGraph) -> list[Difference]:
    """Operators are aligned module by module. Devices and strides are no difference."""
    old_groups, new_groups = _by_module(before), _by_module(after)
    differences = []
    pairs: list[tuple[GraphNode, GraphNode]] = []
    for key in old_groups | new_groups:
        old, new = old_groups[key], new_groups[key]
        matcher = difflib.SequenceMatcher(None, _names(old), _names(new), autojunk=False)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            old_part, new_part = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                pairs += zip(old_part, new_part, strict=True)
            else:
                differences += [Difference("removed", node, None) for node in old_part]
                differences += [Difference("added", None, node) for node in new_part]

    partner = {old_node.id: new_node.id for old_node, new_node in pairs}
    matched = set(partner.values())
    for old_node, new_node in pairs:
        details = [*_changes(old_node, new_node), *_rewiring(old_node, new_node, partner, matched)]
        if details:
            differences.append(Difference("changed", old_node, new_node, "; ".join(details)))
    return differences


def _by_module(graph: ComputationGraph) -> dict[tuple[str, bool], list[GraphNode]]:
    groups = defaultdict(list)
    for node in graph.iter_nodes():
        groups[node.operator.module, node.operator.backward].append(node)
    return groups


def _names(nodes: list[GraphNode]) -> list[tuple[str, str, str]]:
    return [(node.operator.namespace, node.operator.op_name, node.operator.label) for node in nodes]


def _changes(old: GraphNode, new: GraphNode) -> Iterator[str]:
    was, now = _arguments(old), _arguments(new)
    for name in was | now:
        if was.get(name) != now.get(name):
            yield f"{name} {was.get(name, 'absent')} -> {now.get(name, 'absent')}"


def _arguments(node: GraphNode) -> dict[str, str]:
    operator = node.operator
    tensors = {tensor.varname: tensor.type_text for tensor in operator.inputs + operator.outputs}
    scalars = {name: repr(value) for name, value in operator.scalars.items() if name != "device"}
    return tensors | scalars


def _rewiring(
    old: GraphNode, new: GraphNode, partner: dict[int, int], matched: set[int]
) -> Iterator[str]:
    """The inputs that come from another operator. One that was added or removed says enough."""
    was, now = _producers(old), _producers(new)
    for slot in sorted(was.keys() & now.keys()):
        comparable = was[slot] <= partner.keys() and now[slot] <= matched
        if comparable and {partner[source] for source in was[slot]} != now[slot]:
            yield f"{slot} comes from another operator"


def _producers(node: GraphNode) -> dict[str, set[int]]:
    producers = defaultdict(set)
    for edge in node.get_incoming_edges():
        producers[edge.tensor.varname].add(edge.source_node_id)
    return producers
