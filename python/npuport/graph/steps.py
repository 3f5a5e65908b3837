"""A graph as what `diff` compares: its operators, or the calls that are alike on any device."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.exec_observer.exec_trace import OperatorRecord

# They say where a tensor lies, and nothing of its values.
_PLACEMENT = ("device", "pin_memory", "non_blocking", "memory_format")


@dataclass(frozen=True)
class Step:
    node: GraphNode
    """Its operator, or the last of them."""
    name: tuple[str, str, str]
    """The namespace, the operator with its overload, and the label."""
    arguments: dict[str, str]
    producers: dict[str, set[int]]
    """For each input, the ids of the steps' nodes that it comes from."""


def operator_steps(graph: ComputationGraph) -> list[Step]:
    steps = []
    for node in graph.iter_nodes():
        operator, producers = node.operator, defaultdict(set)
        for edge in node.get_incoming_edges():
            producers[edge.tensor.varname].add(edge.source_node_id)
        types = {tensor.varname: tensor.type_text for tensor in operator.inputs + operator.outputs}
        arguments = types | _texts(operator.scalars, without=["device"])
        steps.append(Step(node, _name(operator), arguments, producers))
    return steps


def call_steps(graph: ComputationGraph) -> list[Step]:
    """A step for each call that the program made, however torch computed it.

    Copies that change no value are left out, as they follow from strides, which differ by device.
    """
    nodes = list(graph.iter_nodes())
    last = {node.operator.composite: node.id for node in nodes}
    origins: dict[int, set[int]] = {}
    steps = []

    def origins_of(values: Iterable[int]) -> set[int]:
        return set().union(*(origins.get(value, ()) for value in values))

    for node in nodes:
        operator = node.operator
        if operator.composite < 0 and (_only_copies(operator) or operator.op_name == "constant"):
            read = origins_of(value for tensor in operator.inputs for value in tensor.sources)
            origins.update((tensor.id, read) for tensor in operator.outputs)
            continue
        own = node.id if operator.composite < 0 else last[operator.composite]
        origins.update((tensor.id, {own}) for tensor in operator.outputs)
        if own != node.id:
            continue
        if operator.composite < 0:
            name, scalars = _name(operator), operator.scalars
            tensors = operator.inputs + (operator.outputs if operator.is_boundary else [])
            inputs = [(tensor.varname, tensor.type_text, tensor.sources) for tensor in tensors]
        else:
            call = graph.graph["composites"][operator.composite]
            name = (call["namespace"], call["op_name"], call["op_name"].partition(".")[0])
            inputs, scalars = call["inputs"], call["scalars"]
        arguments = {slot: text for slot, text, _ in inputs} | _texts(scalars, without=_PLACEMENT)
        producers = {slot: origins_of(sources) for slot, _, sources in inputs}
        steps.append(Step(node, name, arguments, producers))
    return steps


def derived_backward(graph: ComputationGraph) -> set[int]:
    """The backward nodes that torch derived from a forward operator, by that device's formulas."""

    def site(node: GraphNode) -> object:
        stack = node.operator.traceback
        return node.operator.module, *((frame["filename"], frame["lineno"]) for frame in stack)

    nodes = [node for node in graph.iter_nodes() if not node.operator.is_boundary]
    forward = {site(node) for node in nodes if not node.operator.backward}
    return {node.id for node in nodes if node.operator.backward and site(node) in forward}


def _only_copies(operator: OperatorRecord) -> bool:
    if operator.base_name not in ("clone", "contiguous", "_to_copy"):
        return False
    return operator.inputs[0].dtype == operator.outputs[0].dtype


def _name(operator: OperatorRecord) -> tuple[str, str, str]:
    return operator.namespace, operator.op_name, operator.label


def _texts(scalars: Mapping[str, Any], *, without: Iterable[str]) -> dict[str, str]:
    return {name: repr(value) for name, value in scalars.items() if name not in without}
