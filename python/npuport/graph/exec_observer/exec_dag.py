"""The graph: operators as nodes, and the tensors between them as edges."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

import networkx as nx

from npuport.graph.exec_observer.exec_trace import ExecutionTrace, OperatorRecord, TensorInfo
from npuport.graph.exec_observer.formats import FORMATTERS
from npuport.graph.exec_observer.garbage import collection_paused
from npuport.language import tr

FORMAT = 1
"""The version of a saved graph, as JSON and as a pickle."""


class GraphNode:
    def __init__(self, id_: int, operator: OperatorRecord) -> None:
        self.id = id_
        self.operator = operator
        self.graph: ComputationGraph | None = None

    def __repr__(self) -> str:
        return f"<GraphNode {self.id} {self.operator.op_name}>"

    def get_incoming_edges(self) -> list["GraphEdge"]:
        return [] if self.graph is None else self.graph.edges_of(self.graph.pred[self.id].values())

    def get_outgoing_edges(self) -> list["GraphEdge"]:
        return [] if self.graph is None else self.graph.edges_of(self.graph.succ[self.id].values())

    def get_predecessors(self) -> list["GraphNode"]:
        return [] if self.graph is None else self.graph.nodes_of(self.graph.pred[self.id])

    def get_successors(self) -> list["GraphNode"]:
        return [] if self.graph is None else self.graph.nodes_of(self.graph.succ[self.id])

    def format_info(self) -> dict[str, str]:
        line = "{filename}:{lineno} [{module}.{function}] {code_context}"
        stack = "\n".join(line.format_map(frame) for frame in self.operator.traceback)
        return {"op_name": self.operator.op_name, "call_stack": stack}


class GraphEdge:
    """`tensor` is the target's input: the source's output, or a view of a part of it."""

    def __init__(
        self, id_: int, source_node_id: int, target_node_id: int, tensor: TensorInfo
    ) -> None:
        self.id = id_
        self.source_node_id = source_node_id
        self.target_node_id = target_node_id
        self.tensor = tensor
        self.graph: ComputationGraph | None = None

    def __repr__(self) -> str:
        return f"<GraphEdge {self.source_node_id} -> {self.target_node_id} {self.tensor.varname}>"

    def get_source_node(self) -> GraphNode | None:
        return None if self.graph is None else self.graph.get_node(self.source_node_id)

    def get_target_node(self) -> GraphNode | None:
        return None if self.graph is None else self.graph.get_node(self.target_node_id)

    def format_info(self) -> dict[str, str]:
        tensor = self.tensor
        return {"varname": tensor.varname, "dtype": str(tensor.dtype), "shape": str(tensor.shape)}


_Item = TypeVar("_Item", GraphNode, GraphEdge)


class ComputationGraph(nx.DiGraph):  # type: ignore[misc]
    """A networkx graph of node ids, in the order of execution.

    The objects live in networkx's own attributes, so its copies and subgraphs keep them: a node's
    GraphNode in `node`, and all the GraphEdges between two nodes in `edges`. `graph["modules"]` has
    each module's class by its path, and `graph["composites"]`, if present, the trace's.
    """

    graph: dict[str, Any]

    def __init__(self, *args: Any, **attributes: Any) -> None:
        super().__init__(*args, **attributes)
        self.graph = {"format": FORMAT, "modules": {}, "next_edge_id": 1} | self.graph
        self._edges_by_id: dict[int, GraphEdge] = {}

    def add_node(self, node: GraphNode, **attributes: Any) -> None:
        node.graph = self
        super().add_node(node.id, node=node, **attributes)

    def add_edge(self, edge: GraphEdge) -> None:
        source, target = edge.source_node_id, edge.target_node_id
        if source not in self._node or target not in self._node:
            raise ValueError(tr("{edge} joins a node that is not in the graph", edge=edge))
        parallel = self._succ[source].get(target, {}).get("edges", ())
        super().add_edge(source, target, edges=(*parallel, edge))
        edge.graph = self
        self._edges_by_id[edge.id] = edge
        self.graph["next_edge_id"] = max(self.graph["next_edge_id"], edge.id + 1)

    def remove_node(self, node_id: int) -> None:
        """Remove a node and its edges."""
        node = self.get_node(node_id)
        if node is None:
            raise ValueError(tr("the graph has no node {node_id}", node_id=node_id))
        edges = node.get_incoming_edges() + node.get_outgoing_edges()
        super().remove_node(node_id)
        node.graph = None
        for edge in edges:
            edge.graph = None

    def get_node(self, node_id: int) -> GraphNode | None:
        return self._own(self._node[node_id]["node"]) if node_id in self._node else None

    def get_edge(self, edge_id: int) -> GraphEdge | None:
        if edge_id not in self._edges_by_id:
            self.reconcile_edges()
        edge = self._edges_by_id.get(edge_id)
        return edge if edge and self.has_edge(edge.source_node_id, edge.target_node_id) else None

    def reconcile_edges(self) -> None:
        """Bring the index of edge ids up to date with changes made through networkx."""
        self._edges_by_id = {edge.id: edge for edge in self.iter_edges()}

    def iter_nodes(self) -> Iterator[GraphNode]:
        return iter(self.nodes_of(self))

    def iter_edges(self) -> Iterator[GraphEdge]:
        return iter(self.edges_of(attributes for _, _, attributes in self.edges(data=True)))

    def nodes_of(self, node_ids: Iterable[int]) -> list[GraphNode]:
        """The nodes with these ids, in the order of execution."""
        return [self._own(self._node[node_id]["node"]) for node_id in sorted(node_ids)]

    def edges_of(self, attributes: Iterable[dict[str, Any]]) -> list[GraphEdge]:
        """The edges in these attribute dictionaries of networkx's, by id."""
        edges = [self._own(edge) for each in attributes for edge in each.get("edges", ())]
        return sorted(edges, key=lambda edge: edge.id)

    @property
    def node_count(self) -> int:
        return len(self)

    @property
    def edge_count(self) -> int:
        """Parallel edges count, which they do not in networkx's `number_of_edges`."""
        return sum(len(edges) for _, _, edges in self.edges(data="edges", default=()))

    @property
    def next_edge_id(self) -> int:
        return int(self.graph["next_edge_id"])

    def copy(self, as_view: bool = False) -> Self:
        """A graph with nodes and edges of its own. The operators' records are shared."""
        other: Self = super().copy(as_view)
        if not as_view:
            for _, attributes in other.nodes(data=True):
                attributes["node"] = other._own(attributes["node"])
            for _, _, attributes in other.edges(data=True):
                attributes["edges"] = tuple(other.edges_of([attributes]))
        return other

    def format(self, format_preset: str) -> str:
        """As text: `dot`, `json`, `model-explorer`, `html`, `svg` or a registered format."""
        if format_preset not in FORMATTERS:
            raise KeyError(
                tr(
                    "unknown format '{format_preset}': choose {formatters}",
                    format_preset=format_preset,
                    formatters=", ".join(FORMATTERS),
                )
            )
        return FORMATTERS[format_preset](self)

    def _repr_svg_(self) -> str:
        return self.format("svg")

    def _own(self, item: _Item) -> _Item:
        """`item`, such that walking on from it stays in this graph, which may be a subgraph."""
        if item.graph is not self:
            item = copy.copy(item)
            item.graph = self
        return item


@collection_paused()
def trace_to_graph(trace: ExecutionTrace) -> ComputationGraph:
    """A node for each record, and an edge from each output to each input that reads it."""
    graph = ComputationGraph(modules=trace.modules)
    if trace.composites is not None:
        graph.graph["composites"] = trace.composites
    producers: dict[int, int] = {}
    edge_id = 1
    for index, operator in enumerate(trace.operators):
        graph.add_node(GraphNode(index, operator))
        for tensor in operator.inputs:
            for value in tensor.sources or (tensor.id,):
                if value in producers:
                    graph.add_edge(GraphEdge(edge_id, producers[value], index, tensor))
                    edge_id += 1
        for tensor in operator.outputs:
            producers[tensor.id] = index
    return graph
