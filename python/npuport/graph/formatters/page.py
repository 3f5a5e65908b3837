"""One self-contained HTML page. The model's text reaches it only as JSON."""

import unicodedata
from collections import defaultdict
from itertools import takewhile
from operator import eq
from typing import Any

import jinja2

from npuport.graph.exec_observer.exec_dag import ComputationGraph, GraphNode
from npuport.graph.exec_observer.exec_trace import Frame
from npuport.graph.folding import fold
from npuport.graph.formatters.layout import BOX_HEIGHT, lay_out
from npuport.graph.formatters.sharing import Quoter
from npuport.graph.marks import MARK_NAMES
from npuport.graph.work import work_of
from npuport.language import language, tr

_BACKWARD = "(backward)"

# A box is an operator, by its node's id, or a module, by the parts of its path.
_Path = tuple[str, ...]
_Box = int | _Path


def html_formatter(graph: ComputationGraph) -> str:
    graph, quoter = fold(graph), Quoter()
    frames: dict[tuple[str, int], Frame] = {}
    for node in graph.iter_nodes():
        frames |= {(frame["filename"], frame["lineno"]): frame for frame in node.operator.traceback}
    frame_index = {place: index for index, place in enumerate(frames)}

    data: dict[str, Any] = {
        "chip": graph.graph.get("chip"),
        "boxHeight": BOX_HEIGHT,
        "words": {mark: tr(name) for mark, name in MARK_NAMES.items()} | {"found": tr("found")},
        "frames": [quoter.excerpt(frame) for frame in frames.values()],
        "root": _Boxes(graph, frame_index, quoter).module(()),
    }
    loader = jinja2.PackageLoader("npuport.graph", "page")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html")
    return template.render(title=data["root"]["label"], data=data, tr=tr, lang=language())


class _Boxes:
    """The graph as nested boxes. An edge links the two boxes under which its ends part."""

    def __init__(
        self, graph: ComputationGraph, frame_index: dict[tuple[str, int], int], quoter: Quoter
    ) -> None:
        self._quoter = quoter
        self._graph = graph
        self._frame_index = frame_index
        self._children: dict[_Path, dict[_Box, None]] = defaultdict(dict)
        self._links: dict[_Path, dict[tuple[_Box, _Box], None]] = defaultdict(dict)

        chains = {node.id: _chain(node) for node in graph.iter_nodes()}
        for path, boxes in chains.values():
            for depth, box in enumerate(boxes):
                self._children[path[:depth]][box] = None
        for source, target in graph.edges:
            (path, sources), (other_path, targets) = chains[source], chains[target]
            shared = sum(takewhile(bool, map(eq, path, other_path)))
            self._links[path[:shared]][sources[shared], targets[shared]] = None

    def module(self, path: _Path) -> dict[str, Any]:
        index = {box: position for position, box in enumerate(self._children[path])}
        boxes = [self._operator(box) if isinstance(box, int) else self.module(box) for box in index]
        links = tuple((index[source], index[target]) for source, target in self._links[path])

        name = ".".join(path[1:] if path[:1] == (_BACKWARD,) else path)
        kind = "" if path == (_BACKWARD,) else self._graph.graph["modules"].get(name, "")
        repeats = len(self._graph.graph["repeats"].get(name, ()))
        words = [*path[-1:], kind, f"×{repeats}" if repeats else ""]
        return {
            **_labelled(" ".join(filter(None, words)) or "model", extra=14),
            "path": name,
            "boxes": boxes,
            "links": links,
            **lay_out(tuple(box["width"] for box in boxes), links),
        }

    def _operator(self, node_id: int) -> dict[str, Any]:
        attributes = self._graph.nodes[node_id]
        operator = attributes["node"].operator
        stack = [self._frame_index[f["filename"], f["lineno"]] for f in operator.traceback]
        tensors = operator.inputs + operator.outputs
        source = operator.source_frame
        return {
            **_labelled(operator.label.removeprefix(f"{operator.module}.")),
            "name": f"{operator.namespace}::{operator.op_name}",
            "path": operator.module,
            "boundary": operator.is_boundary,
            "support": attributes.get("support"),
            "note": attributes.get("support_note"),
            "details": [
                (t.varname, tr("{type_text} on {device}", type_text=t.type_text, device=t.device))
                for t in tensors
            ]
            + [(name, str(self._quoter.scalar(value))) for name, value in operator.scalars.items()]
            + list(work_of(self._graph, attributes["node"]).items()),
            "stack": stack,
            "source": source and self._frame_index[source["filename"], source["lineno"]],
        }


def _chain(node: GraphNode) -> tuple[_Path, list[_Box]]:
    """The path of the module that holds a node, and the boxes from the outermost to the node."""
    path = tuple(filter(None, node.operator.module.split(".")))
    if node.operator.backward:
        path = (_BACKWARD, *path)
    return path, [*(path[: depth + 1] for depth in range(len(path))), node.id]


def _labelled(label: str, extra: int = 0) -> dict[str, Any]:
    """A label, and the width of its box in the page's 12-pixel monospaced font."""
    columns = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in label)
    return {"label": label, "width": round(min(columns, 60) * 7.3) + 20 + extra}
