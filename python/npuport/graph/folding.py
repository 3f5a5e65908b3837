"""Folds each run of identical numbered blocks, such as a model's layers, into its first."""

import itertools
from collections import defaultdict
from collections.abc import Hashable

from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphEdge, GraphNode


def fold(graph: ComputationGraph) -> ComputationGraph:
    """A smaller copy. Its `graph["repeats"]` lists, by each kept block, all that it stands for."""
    repeats = dict(graph.graph.get("repeats", {}))
    kept_for: dict[int, int] = {}
    for blocks in _numbered_blocks(graph):
        # Blocks inside one that is folded away already are gone with it.
        left = {path: nodes for path, nodes in blocks.items() if nodes[0].id not in kept_for}
        for _, run in itertools.groupby(left.items(), lambda block: _structure(*block)):
            (first_path, first), *others = run
            if others:
                repeats[first_path] = [first_path, *(path for path, _ in others)]
            for _, nodes in others:
                kept_for.update((node.id, kept.id) for node, kept in zip(nodes, first, strict=True))

    folded = graph.copy()
    folded.graph["repeats"] = repeats
    folded.remove_nodes_from(kept_for)
    _reattach_readers(graph, folded, kept_for)
    folded.remove_nodes_from(
        node.id
        for node in folded.iter_nodes()
        if node.operator.is_boundary and graph.degree[node.id] and not folded.degree[node.id]
    )
    return folded


def _numbered_blocks(graph: ComputationGraph) -> list[dict[str, list[GraphNode]]]:
    """For each container, outermost first, the nodes of its numbered children."""
    containers: dict[tuple[str, ...], dict[str, list[GraphNode]]] = defaultdict(dict)
    for node in graph.iter_nodes():
        if node.operator.op_name == "constant":  # It lies with its first reader, of however many.
            continue
        parts = tuple(node.operator.module.split("."))
        for depth, part in enumerate(parts):
            if part.isdecimal():
                path = ".".join(parts[: depth + 1])
                containers[parts[:depth]].setdefault(path, []).append(node)
    return [
        dict(sorted(containers[parent].items(), key=lambda item: int(item[0].rpartition(".")[2])))
        for parent in sorted(containers, key=len)
    ]


def _structure(path: str, nodes: list[GraphNode]) -> list[Hashable]:
    """Equal for two blocks that run the same operators on the same types, wired alike."""
    position = {node.id: index for index, node in enumerate(nodes)}
    return [
        (
            node.operator.op_name,
            node.operator.module.removeprefix(path),
            repr(node.operator.scalars),
            tuple(
                (t.dtype, t.shape, t.device) for t in node.operator.inputs + node.operator.outputs
            ),
            tuple(
                (edge.tensor.varname, position[edge.source_node_id])
                for edge in node.get_incoming_edges()
                if edge.source_node_id in position
            ),
        )
        for node in nodes
    ]


def _reattach_readers(
    graph: ComputationGraph, folded: ComputationGraph, kept_for: dict[int, int]
) -> None:
    """What read a block that is gone now reads the block that stands for it."""
    for edge in graph.iter_edges():
        source, target = edge.source_node_id, edge.target_node_id
        if source not in kept_for or target in kept_for:
            continue
        while source in kept_for:
            source = kept_for[source]
        reader, *others = folded.nodes_of([target]) + folded.nodes_of(folded.succ[source])
        # One output for each layer, as of a KV cache or of gradients, is folded with the layers.
        repeated = reader.operator.is_boundary and any(n.operator.is_boundary for n in others)
        if source < target and not repeated:
            folded.add_edge(GraphEdge(edge.id, source, target, edge.tensor))
