"""The one kind of finding, and the registry of all rules (src/base). Imports no torch."""

from collections.abc import Mapping
from typing import Any

import npuport._native.scan  # noqa: F401  Loading it registers the scan's rules.
from npuport._native.diagnostics import Diagnostic, Rule, find_rule, rule_names
from npuport.language import Lang

__all__ = ["Diagnostic", "Lang", "Rule", "find_rule", "from_stored", "rules", "to_stored"]

_STORED_KEYS = ("rule", "file", "line", "end_line", "fields")


def rules(lang: Lang = "en") -> dict[str, Rule]:
    """Every rule by its name, in the order of the alphabet."""
    return {name: find_rule(name, lang) for name in rule_names()}


def to_stored(diagnostic: Diagnostic) -> dict[str, Any]:
    """The form that is kept for npuport to read again. `as_dict` gives the one for users."""
    return {key: getattr(diagnostic, key) for key in _STORED_KEYS}


def from_stored(stored: Mapping[str, Any]) -> Diagnostic:
    return Diagnostic(*(stored[key] for key in _STORED_KEYS))
