"""Merges the files that the processes of a run leave (src/emulator/runtime/records.cpp)."""

import json
import os
import struct
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from npuport.diagnostics import Diagnostic, find_rule, from_stored
from npuport.language import language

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
            "findings": [found.as_dict(language()) for found in self.findings],
            "peak_memory": self.peak_memory,
        }


def _files(folder: Path, suffix: str) -> list[Path]:
    """The pytest plugin gives each worker a folder of its own."""
    return sorted([*folder.glob(f"*{suffix}"), *folder.glob(f"worker-*/**/*{suffix}")])


def _sum_counters(folder: Path, suffix: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for path in _files(folder, suffix):
        for name, value in _COUNTER.iter_unpack(path.read_bytes()):
            if value:  # A long name is cut, perhaps within a character.
                total[name.rstrip(b"\0").decode(errors="replace")] += value
    return total


class FindingsReader:
    """Follows the findings of a run that is going on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._bytes_read: Counter[Path] = Counter()

    def read_new(self) -> list[Diagnostic]:
        lines = []
        for path in _files(self._folder, ".findings"):
            if path.stat().st_size > self._bytes_read[path]:
                with path.open("rb") as file:
                    file.seek(self._bytes_read[path])
                    # What follows the last line end is a write that is unfinished or was cut short.
                    *whole, unfinished = file.read().split(b"\n")
                    self._bytes_read[path] = file.tell() - len(unfinished)
                lines += whole
        return [from_stored(json.loads(line.decode(errors="replace"))) for line in lines]


def allow_repeated_findings() -> None:
    """A process makes a finding once for each line. After this, it makes each once more."""
    if "torch_npu._C" in sys.modules:
        import ctypes

        observer = Path(os.environ["NPUPORT_TOOLKIT"], "lib64", "libnpuport_observer.so")
        ctypes.CDLL(str(observer)).npuport_forget_findings()


def read_findings(folder: Path) -> list[Diagnostic]:
    """Every process's findings, each in the order that it made them, with any repeats."""
    return FindingsReader(folder).read_new()


def read_results(folder: Path, devices: int) -> Results:
    """The merged records. Findings are sorted by place, and the ranks' repeats are dropped."""
    distinct = {(f.file, f.line, f.rule, repr(f.fields)): f for f in read_findings(folder)}
    peaks = _sum_counters(folder, ".peaks")
    return Results(
        launches=dict(sorted(_sum_counters(folder, ".launches").items())),
        findings=[distinct[key] for key in sorted(distinct)],
        peak_memory=[peaks[str(device)] for device in range(devices)],
    )
