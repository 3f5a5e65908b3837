"""The formats of a graph, by name. `graph.formatters` fills the table."""

from collections.abc import Callable
from typing import Any

FORMATTERS: dict[str, Callable[[Any], str]] = {}
