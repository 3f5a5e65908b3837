"""The JSON that holds a whole graph, and loads again."""

import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch

from npuport.graph.exec_observer.exec_dag import FORMAT, ComputationGraph, GraphEdge, GraphNode
from npuport.graph.exec_observer.exec_trace import OperatorRecord, TensorInfo
from npuport.graph.formatters.sharing import Quoter
from npuport.language import tr
from npuport.sharing import Cleaner


def json_formatter(graph: ComputationGraph) -> str:
    stacks: dict[str, int] = {}
    nodes = []
    quoter = Quoter()
    for node in graph.iter_nodes():
        operator = quoter.operator(node.operator)
        fields = {
            "inputs": [_tensor_to_json(tensor) for tensor in operator.inputs],
            "outputs": [_tensor_to_json(tensor) for tensor in operator.outputs],
            "traceback": stacks.setdefault(json.dumps(operator.traceback), len(stacks)),
            "scalars": {name: _scalar_to_json(value) for name, value in operator.scalars.items()},
        }
        marks = {name: value for name, value in graph.nodes[node.id].items() if name != "node"}
        nodes.append({"id": node.id, "operator": vars(operator) | fields, "attributes": marks})
    edges = [
        {
            "id": edge.id,
            "source": edge.source_node_id,
            "target": edge.target_node_id,
            "tensor": _tensor_to_json(edge.tensor),
        }
        for edge in graph.iter_edges()
    ]

    def shared(value: object) -> object:
        return _scalar_to_json(quoter.scalar(value))

    saved = {
        "format": FORMAT,
        "attributes": _with_scalars(graph.graph, shared),
        "stacks": [json.loads(stack) for stack in stacks],
        "nodes": nodes,
        "edges": edges,
    }
    return json.dumps(saved, allow_nan=False)


def from_json(text: str | bytes) -> ComputationGraph:
    """The graph that `graph.format("json")` wrote. Raises ValueError for anything else."""
    try:
        saved = json.loads(text)
        if saved["format"] > FORMAT:
            raise ValueError(
                tr("its format is {format}, so it needs a newer npuport", format=saved["format"])
            )
        return _graph_from_json(saved)
    except KeyError as error:
        raise ValueError(
            tr("cannot load this as a saved graph: it lacks {error}", error=error)
        ) from None
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(tr("cannot load this as a saved graph: {error}", error=error)) from None


def _graph_from_json(saved: dict[str, Any]) -> ComputationGraph:
    graph = ComputationGraph(**_with_scalars(saved["attributes"], _scalar_from_json))
    locate = cache(Cleaner(Path.cwd()).locate)
    for stack in saved["stacks"]:
        for frame in stack:
            frame["filename"] = locate(frame["filename"])
    for node in saved["nodes"]:
        operator = node["operator"]
        fields = {
            "inputs": [_tensor_from_json(tensor) for tensor in operator["inputs"]],
            "outputs": [_tensor_from_json(tensor) for tensor in operator["outputs"]],
            "traceback": saved["stacks"][operator["traceback"]],
            "scalars": {name: _scalar_from_json(v) for name, v in operator["scalars"].items()},
        }
        record = OperatorRecord(**operator | fields)
        graph.add_node(GraphNode(node["id"], record), **node["attributes"])
    for edge in saved["edges"]:
        tensor = _tensor_from_json(edge["tensor"])
        graph.add_edge(GraphEdge(edge["id"], edge["source"], edge["target"], tensor))
    return graph


def _with_scalars(attributes: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    """A graph's attributes, with the scalars of its composites converted."""
    if "composites" not in attributes:
        return attributes
    composites = [
        {
            **call,
            "inputs": [(slot, text, tuple(sources)) for slot, text, sources in call["inputs"]],
            "scalars": {name: convert(value) for name, value in call["scalars"].items()},
        }
        for call in attributes["composites"]
    ]
    return attributes | {"composites": composites}


def _tensor_to_json(tensor: TensorInfo) -> dict[str, Any]:
    return vars(tensor) | {"dtype": str(tensor.dtype).removeprefix("torch.")}


def _tensor_from_json(saved: dict[str, Any]) -> TensorInfo:
    dtype = vars(torch).get(saved["dtype"])
    if not isinstance(dtype, torch.dtype):
        raise ValueError(tr("torch has no dtype '{dtype}'", dtype=saved["dtype"]))
    fields = {**saved, "dtype": dtype, "shape": torch.Size(saved["shape"])}
    fields.update((name, tuple(saved[name])) for name in ("stride", "sources"))
    return TensorInfo(**fields)


def _scalar_to_json(value: object) -> object:
    """JSON has no infinity, which masks are full of."""
    if isinstance(value, list):
        return [_scalar_to_json(item) for item in value]
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _scalar_from_json(value: object) -> object:
    if isinstance(value, list):
        return [_scalar_from_json(item) for item in value]
    return float(value["float"]) if isinstance(value, dict) else value
