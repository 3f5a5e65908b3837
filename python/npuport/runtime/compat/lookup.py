"""Names that are looked up when they are first used, since making them may start the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_PROVIDERS: dict[str, Any] = {}


def _provides(*names: str) -> Callable[[Callable[[str], Any]], Callable[[str], Any]]:
    """The decorated function gives the value of each of these names. "*" is every other name."""

    def register(provider: Any) -> Any:
        _PROVIDERS.update(dict.fromkeys(names, provider))
        return provider

    return register
