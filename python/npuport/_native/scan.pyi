from collections.abc import Mapping, Sequence
from typing import Any

from npuport._native.chips import Chip, Finding

def language_of(path: str) -> str:
    """The language in which the scan reads this file, or "" if it does not read it."""

def scan_project(
    sources: Sequence[tuple[str, bytes]],
    other_files: Sequence[str],
    *,
    grammars: Mapping[str, object],
    chip: Chip,
    lang: str,
    findings: Sequence[Finding],
) -> dict[str, Any]:
    """The fields of `npuport.scan.Scan`, as plain containers. Every text is UTF-8."""

def rules(lang: str) -> list[dict[str, Any]]:
    """The fields of each `npuport.scan.Rule`."""
