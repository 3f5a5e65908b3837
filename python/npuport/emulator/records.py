"""Merges the files that the processes of a run leave (src/emulator/runtime/records.cpp)."""

import json
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from npuport.diagnostics import Diagnostic, find_rule, from_stored

_COUNTER = struct.Struct("=88sQ")


def is_rejection(finding: Diagnostic) -> bool:
    """Whether the chip would have raised an error here."""
    return find_rule(finding.rule).is_rejection


def is_not_emulated(finding: Diagnostic) -> bool:
    """Whether this is a gap in the emulator, and so says nothing about the program."""
    return finding.rule == "not-emulated"


@dataclass(frozen=True)
class Results:
    """What a run did, over all its processes. A card keeps no records, so there it is empty."""

    launches: dict[str, int] = field(default_factory=dict)
    findings: list[Diagnostic] = field(default_factory=list)
    peak_memory: list[int] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        """The document that `npuport run --json` writes."""
        return {
            "format": 1,
            "launches": self.launches,
            "findings": [found.as_dict() for found in self.findings],
            "peak_memory": self.peak_memory,
        }


def _sum_counters(folder: Path, suffix: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for path in folder.glob(f"*{suffix}"):
        for name, value in _COUNTER.iter_unpack(path.read_bytes()):
            if value:
                total[name.rstrip(b"\0").decode()] += value
    return total


def read_findings(folder: Path) -> list[Diagnostic]:
    """Every process's findings, each in the order that it made them, with any repeats."""
    return [
        from_stored(json.loads(line.decode(errors="replace")))
        for path in sorted(folder.glob("*.findings"))
        # What follows the last line end is a write that was cut short.
        for line in path.read_bytes().split(b"\n")[:-1]
    ]


def read_results(folder: Path, devices: int) -> Results:
    """The merged records. Findings are sorted by place, and the ranks' repeats are dropped."""
    distinct = {(f.file, f.line, f.rule, repr(f.fields)): f for f in read_findings(folder)}
    peaks = _sum_counters(folder, ".peaks")
    return Results(
        launches=dict(sorted(_sum_counters(folder, ".launches").items())),
        findings=[distinct[key] for key in sorted(distinct)],
        peak_memory=[peaks[str(device)] for device in range(devices)],
    )
