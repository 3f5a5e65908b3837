"""The formats that `ComputationGraph.format` writes."""

from collections.abc import Callable

from npuport.graph.exec_observer.exec_dag import ComputationGraph
from npuport.graph.exec_observer.formats import FORMATTERS
from npuport.graph.formatters.dot import dot_formatter
from npuport.graph.formatters.model_explorer import model_explorer_formatter
from npuport.graph.formatters.page import html_formatter
from npuport.graph.formatters.picture import svg_formatter
from npuport.graph.formatters.saved import json_formatter

__all__ = ["dot_formatter", "format_graph", "list_formatters", "register_formatter"]

Formatter = Callable[[ComputationGraph], str]

FORMATTERS.update(
    {
        "dot": dot_formatter,
        "json": json_formatter,
        "model-explorer": model_explorer_formatter,
        "html": html_formatter,
        "svg": svg_formatter,
    }
)


def register_formatter(name: str) -> Callable[[Formatter], Formatter]:
    """A decorator that adds a format, or replaces the one of that name."""

    def register(formatter: Formatter) -> Formatter:
        FORMATTERS[name] = formatter
        return formatter

    return register


def list_formatters() -> list[str]:
    return list(FORMATTERS)


def format_graph(name: str, graph: ComputationGraph) -> str:
    return graph.format(name)
