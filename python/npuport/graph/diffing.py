"""What differs between two graphs, such as a model's and its port's."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.steps import Step, call_steps, derived_backward, operator_steps
from npuport.language import tr


@dataclass(frozen=True)
class Difference:
    kind: Literal["removed", "added", "changed"]
    before: GraphNode | None
    after: GraphNode | None
    detail: str = ""
    """How a changed operator differs."""
    label: str = ""
    """The operator's label, or across devices that of the call which it is a part of."""

    def __str__(self) -> str:
        node = self.after or self.before
        assert node is not None
        place = tr(" in {module}", module=node.operator.module) if node.operator.module else ""
        kinds = {"removed": tr("removed"), "added": tr("added"), "changed": tr("changed")}
        label = self.label or node.operator.label
        return f"{kinds[self.kind]} {label}{place}{': ' if self.detail else ''}{self.detail}"


def diff(before: ComputationGraph, after: ComputationGraph) -> list[Difference]:
    """Operators are aligned module by module. Devices and strides are no difference.

    So between graphs from different devices the calls are compared, such as `linear`, and not the
    operators that each device computes them by.
    """
    by_calls = _devices(before) != _devices(after) and all(
        "composites" in graph.graph for graph in (before, after)
    )
    old_groups, new_groups = _by_module(before, by_calls), _by_module(after, by_calls)
    differences = []
    pairs: list[tuple[Step, Step]] = []
    for key in old_groups | new_groups:
        old, new = old_groups[key], new_groups[key]
        names = [step.name for step in old], [step.name for step in new]
        matcher = difflib.SequenceMatcher(None, *names, autojunk=False)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            old_part, new_part = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                pairs += zip(old_part, new_part, strict=True)
            else:
                differences += [
                    Difference("removed", s.node, None, "", s.name[2]) for s in old_part
                ]
                differences += [Difference("added", None, s.node, "", s.name[2]) for s in new_part]

    partner = {was.node.id: now.node.id for was, now in pairs}
    matched = set(partner.values())
    for was, now in pairs:
        if detail := "; ".join([*_changes(was, now), *_rewiring(was, now, partner, matched)]):
            differences.append(Difference("changed", was.node, now.node, detail, now.name[2]))
    return differences


def _devices(graph: ComputationGraph) -> set[str]:
    tensors = (tensor for node in graph.iter_nodes() for tensor in node.operator.outputs)
    return {tensor.device.partition(":")[0] for tensor in tensors}


def _by_module(graph: ComputationGraph, by_calls: bool) -> dict[tuple[str, bool], list[Step]]:
    groups = defaultdict(list)
    skipped = derived_backward(graph) if by_calls else set()
    for step in call_steps(graph) if by_calls else operator_steps(graph):
        if step.node.id not in skipped:
            groups[step.node.operator.module, step.node.operator.backward].append(step)
    return groups


def _changes(old: Step, new: Step) -> Iterator[str]:
    was, now = old.arguments, new.arguments
    for name in was | now:
        if was.get(name) != now.get(name):
            yield f"{name} {was.get(name, 'absent')} -> {now.get(name, 'absent')}"


def _rewiring(old: Step, new: Step, partner: dict[int, int], matched: set[int]) -> Iterator[str]:
    """The inputs that come from another operator. One that was added or removed says enough."""
    was, now = old.producers, new.producers
    for slot in sorted(was.keys() & now.keys()):
        comparable = was[slot] <= partner.keys() and now[slot] <= matched
        if comparable and {partner[source] for source in was[slot]} != now[slot]:
            yield tr("{slot} comes from another operator", slot=slot)
