"""Has Graphviz place the boxes of one module."""

import functools
from typing import TypedDict

from npuport.errors import UsageError
from npuport.language import tr

BOX_HEIGHT = 26
MAX_BOXES = 3000
_POINTS_PER_INCH = 72


class Layout(TypedDict):
    """In pixels, from the top left."""

    size: tuple[int, int]
    centres: list[tuple[int, int]]
    bends: list[list[tuple[int, int]]]
    """For each link, the points that it passes between its ends."""


@functools.lru_cache(maxsize=256)
def lay_out(widths: tuple[int, ...], links: tuple[tuple[int, int], ...]) -> Layout:
    """Place boxes of these widths in layers, so that the links between them point down."""
    import pygraphviz

    if len(widths) > MAX_BOXES:
        raise UsageError(
            tr(
                "one module runs {count} operators of its own, and a page can lay out "
                "{max_boxes}: trace a part of the model, or write the model-explorer format",
                count=len(widths),
                max_boxes=MAX_BOXES,
            )
        )
    graph = pygraphviz.AGraph(directed=True, splines="polyline", ranksep=0.35, nodesep=0.2)
    graph.graph_attr.update(nslimit=4, mclimit=0.5)  # Bounds the time on a large module.
    graph.node_attr.update(shape="box", label="", height=BOX_HEIGHT / _POINTS_PER_INCH)
    for index, width in enumerate(widths):
        graph.add_node(index, width=width / _POINTS_PER_INCH)
    graph.add_edges_from(links, arrowhead="none")
    graph.layout("dot")

    _, _, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> tuple[int, int]:
        x, y = map(float, text.split(","))
        return round(x), round(top - y)

    # A route is a chain of Bezier curves, so every third of its points lies on it.
    routes = [graph.get_edge(*link).attr["pos"].split()[3:-1:3] for link in links]
    return Layout(
        size=(round(right), round(top)),
        centres=[point(graph.get_node(index).attr["pos"]) for index in range(len(widths))],
        bends=[[point(text) for text in route] for route in routes],
    )
