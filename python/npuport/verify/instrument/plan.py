"""What the harness tells the processes of one run, and the files in which they answer."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

VARIABLE = "NPUPORT_VERIFY_PLAN"

LineMap = list[tuple[int, int, int, int]]
"""Runs of lines as (first, last, the original's line for `first`, 1 if the rest follow or 0)."""


@dataclass(frozen=True)
class Plan:
    """The settings of one run."""

    folder: str
    """Where this run writes."""
    root: str
    """Where it sees the project: at its real path, or in a copy."""
    source: str
    """The project's real path."""
    reference_folder: str | None = None
    """The folder of the reference run that this one replays. None in a reference run."""
    shim_devices: int = 0
    """How many GPUs the shim reports. With none, there is no shim."""
    replicas: int = 0
    """Into how many parts DataParallel splits a batch by default. With none, it is left alone."""
    port_splits: bool = False
    """Whether the port splits such a batch too."""
    samples: bool = True
    """Whether gradients are sampled once they have used their room. If not, comparing ends."""
    float32: bool = False
    compiled: list[str] = field(default_factory=list)
    """The calls of torch.compile, as FILE:LINE, at which the port really compiles."""
    perturb: bool = False
    steps: int | None = None
    tiny: bool = False
    trace_bytes: int = 2**31
    lines: dict[str, LineMap] = field(default_factory=dict)
    covered: list[str] = field(default_factory=list)
    """The Python files whose line coverage is wanted."""
    watched: list[str] = field(default_factory=list)
    """The other files, which count as reached once they are opened."""

    def save(self) -> Path:
        path = Path(self.folder, "plan.json")
        path.write_text(json.dumps(asdict(self)))
        return path

    @classmethod
    def load(cls) -> "Plan":
        return cls(**json.loads(Path(os.environ[VARIABLE]).read_text()))

    def log(self, topic: str, *entry: str | int) -> None:
        """Add an entry to a list that all the run's processes share."""
        with Path(self.folder, f"{topic}.log").open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def has_logged(self, topic: str) -> bool:
        return Path(self.folder, f"{topic}.log").exists()

    def logged(self, topic: str) -> list[list[Any]]:
        """The complete entries of a shared list."""
        if not self.has_logged(topic):
            return []
        lines = Path(self.folder, f"{topic}.log").read_text().split("\n")
        return [json.loads(line) for line in lines[:-1]]
