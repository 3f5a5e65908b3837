"""An SVG in which the modules below a depth are closed, as a notebook shows it."""

import html
from collections import defaultdict
from dataclasses import dataclass

from npuport.errors import UsageError
from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.folding import fold
from npuport.graph.formatters.dot import COLOURS
from npuport.graph.formatters.layout import MAX_BOXES
from npuport.graph.work import bytes_of, duration, flops_of, seconds_in
from npuport.language import tr

# An operator, by its node's id, or a module's forward or backward.
_Box = int | tuple[str, bool]


@dataclass(frozen=True)
class Picture:
    svg: str

    def _repr_svg_(self) -> str:
        return self.svg


def draw(graph: ComputationGraph, depth: int = 3) -> Picture:
    """The folded graph, with one box for each module whose path has `depth` parts.

    A box has the colour of the worst mark inside it. Weights are left out.
    """
    import pygraphviz

    if depth < 1:
        raise UsageError(tr("the depth must be at least 1, not {depth}", depth=depth))
    graph = fold(graph)
    members: dict[_Box, list[GraphNode]] = defaultdict(list)
    for node in graph.iter_nodes():
        operator = node.operator
        if operator.op_name not in ("parameter", "buffer", "constant"):
            parts = operator.module.split(".") if operator.module else []
            module = ".".join(parts[:depth]), operator.backward
            members[module if len(parts) >= depth else node.id].append(node)
    if len(members) > MAX_BOXES:
        raise UsageError(
            tr(
                "a picture has at most {max_boxes} boxes, and this needs {count}",
                max_boxes=MAX_BOXES,
                count=len(members),
            )
        )

    picture = pygraphviz.AGraph(directed=True, ranksep=0.3, nslimit=4, mclimit=0.5)
    picture.node_attr.update(shape="box", style="filled", fontname="monospace", fontsize=10)
    index_of: dict[int, int] = {}
    for index, (box, nodes) in enumerate(members.items()):
        index_of |= {node.id: index for node in nodes}
        marks = {graph.nodes[node.id].get("support") for node in nodes}
        colour = next((colour for mark, colour in COLOURS.items() if mark in marks), "white")
        lines = (html.escape(line).replace("\\", "\\\\") for line in _lines(graph, box, nodes))
        picture.add_node(index, label="\\n".join(lines), fillcolor=colour)
    links = [(index_of.get(source), index_of.get(target)) for source, target in graph.edges]
    picture.add_edges_from(link for link in links if None not in link and link[0] != link[1])
    return Picture(picture.draw(format="svg", prog="dot").decode())


def svg_formatter(graph: ComputationGraph) -> str:
    return draw(graph).svg


def _lines(graph: ComputationGraph, box: _Box, nodes: list[GraphNode]) -> list[str]:
    first = nodes[0].operator
    if isinstance(box, int):
        path, lines = first.module, [first.label, first.module]
    else:
        path, lines = box[0], [graph.graph["modules"].get(box[0], ""), box[0]]
    for block, blocks in graph.graph["repeats"].items():
        if f"{path}.".startswith(f"{block}."):
            lines[1] += f" ×{len(blocks)}"
    operators = [node.operator for node in nodes if not node.operator.is_boundary]
    moved, flops = sum(map(bytes_of, operators)), sum(filter(None, map(flops_of, operators)))
    seconds = sum(seconds_in(graph, node) or 0 for node in nodes)
    lines += [tr("backward") * first.backward, tr("{moved:,} bytes", moved=moved) if moved else ""]
    lines += [
        f"{flops:,} FLOPs" if flops else "",
        tr("about {time}", time=duration(seconds)) if seconds else "",
    ]
    return list(filter(None, lines))
