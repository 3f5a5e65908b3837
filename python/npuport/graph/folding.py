"""Folds each run of identical numbered blocks, such as a model's layers, into its first."""

import itertools
from collections import defaultdict
from collections.abc import Hashable

from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphEdge, GraphNode


def fold(graph: ComputationGraph) -> ComputationGraph:
    """A smaller copy. Its `graph["repeats"]` lists, by each kept block, all that it stands for."""
    repeats = dict(graph.graph.get("repeats", {}))
    kept_for: dict[int, int] = {}
    # For each node, the runs that it is in, by their first blocks, and its block's place in each.
    places: dict[int, dict[str, int]] = defaultdict(dict)
    for blocks in _numbered_blocks(graph):
        # Blocks inside one that is folded away already are gone with it.
        left = {path: nodes for path, nodes in blocks.items() if nodes[0].id not in kept_for}
        for _, run in itertools.groupby(left.items(), lambda block: _structure(*block)):
            (first_path, first), *others = run
            if others:
                repeats[first_path] = [first_path, *(path for path, _ in others)]
            for place, (_, nodes) in enumerate([(first_path, first), *others]):
                for node in nodes:
                    places[node.id][first_path] = place
            for _, nodes in others:
                kept_for.update((node.id, kept.id) for node, kept in zip(nodes, first, strict=True))

    folded = graph.copy()
    folded.graph["repeats"] = repeats
    folded.remove_nodes_from(kept_for)
    _reattach(graph, folded, kept_for, places)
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


def _reattach(
    graph: ComputationGraph,
    folded: ComputationGraph,
    kept_for: dict[int, int],
    places: dict[int, dict[str, int]],
) -> None:
    """What read or fed a block that is gone now reads or feeds the block that stands for it."""

    def kept(node_id: int) -> int:
        return kept(kept_for[node_id]) if node_id in kept_for else node_id

    for edge in graph.iter_edges():
        ends = edge.source_node_id, edge.target_node_id
        source, target = map(kept, ends)
        if (source, target) == ends or source >= target or _is_within_a_run(graph, ends, places):
            continue
        writer, reader = folded.nodes_of([source, target])
        # One input or output for each layer, as of a KV cache or gradients, is folded with them.
        if writer.operator.is_boundary and target != edge.target_node_id:
            continue
        if reader.operator.is_boundary and any(
            node.operator.is_boundary for node in writer.get_successors()
        ):
            continue
        parallel = folded.get_edge_data(source, target, {}).get("edges", ())
        if all(other.tensor.varname != edge.tensor.varname for other in parallel):
            folded.add_edge(GraphEdge(edge.id, source, target, edge.tensor))


def _is_within_a_run(
    graph: ComputationGraph, ends: tuple[int, int], places: dict[int, dict[str, int]]
) -> bool:
    """Whether an edge leads on through a run's blocks, and not round to another call of them."""
    writer, reader = graph.nodes_of(ends)
    writers, readers = places[writer.id], places[reader.id]
    steps = [readers[run] - writers[run] for run in writers if run in readers]
    step = next(filter(None, steps), 0)
    if step == 0 or writer.operator.backward != reader.operator.backward:
        return step != 0
    return (step < 0) == reader.operator.backward
