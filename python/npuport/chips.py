"""The knowledge base, and the one kind of finding. Imports no torch."""

from npuport._native.chips import (
    Chip,
    Finding,
    Support,
    all_chips,
    aten_support,
    find_chip,
    rows,
    tables,
)

__all__ = ["Chip", "Finding", "Support", "all_chips", "aten_support", "find_chip", "rows", "tables"]
