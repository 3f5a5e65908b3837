"""The knowledge base. Imports no torch."""

from npuport._native.chips import (
    Chip,
    Support,
    all_chips,
    aten_support,
    find_chip,
    rows,
    tables,
)
from npuport.diagnostics import Diagnostic as Finding

__all__ = ["Chip", "Finding", "Support", "all_chips", "aten_support", "find_chip", "rows", "tables"]
