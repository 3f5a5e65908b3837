"""The knowledge base, and the one kind of finding. Imports no torch."""

from npuport._native.chips import Chip, Finding, all_chips, find_chip, rows, tables

__all__ = ["Chip", "Finding", "all_chips", "find_chip", "rows", "tables"]
