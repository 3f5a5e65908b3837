"""An estimate, put together from the traces of a run's processes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from npuport.chips import Chip
from npuport.diagnostics import Diagnostic
from npuport.emulator import Results, is_not_emulated, is_rejection
from npuport.estimate.events import Launch, Trace
from npuport.estimate.memory import DeviceMemory, device_memory
from npuport.estimate.slow_paths import Ranked, rank
from npuport.estimate.steps import Step, steady_step
from npuport.estimate.timing import Timing, time_step
from npuport.estimate.units import size
from npuport.language import language

NO_MODULE = "(outside modules)"


@dataclass
class Share:
    """The part of a step that a module, a line or an operator has."""

    name: str
    launches: int = 0
    forward_seconds: float = 0
    backward_seconds: float = 0

    @property
    def seconds(self) -> float:
        return self.forward_seconds + self.backward_seconds


@dataclass(frozen=True)
class Estimate:
    """The step and its timing are those of the slowest process."""

    command: str
    chip: Chip
    devices: int
    exit_code: int
    stopped: bool
    """Whether the command was ended after its steps."""
    memory: list[DeviceMemory]
    """Of the devices that were used."""
    step: Step
    timing: Timing
    findings: list[Ranked]

    @property
    def fits(self) -> bool | None:
        """None if the command failed while it still fitted."""
        if not all(device.fits for device in self.memory):
            return False
        return None if self.exit_code else True

    @property
    def is_rejected(self) -> bool:
        return any(is_rejection(each.finding) for each in self.findings)

    def findings_of(self, kind: str) -> list[Ranked]:
        """Those that are a blocker, a slow path, an assumption or not emulated."""
        return [each for each in self.findings if _kind_of(each.finding) == kind]

    def by_module(self) -> list[Share]:
        """Each with the modules inside it. Numbered ones, such as layers, are added up."""

        def with_outer(launch: Launch) -> list[str]:
            parts = re.sub(r"(?<=\.)\d+(?=\.|$)", "*", launch.site.module).split(".")
            return [".".join(parts[: n + 1]) or NO_MODULE for n in range(len(parts))]

        return _shares(self.step.launches, with_outer)

    def by_operator(self) -> list[Share]:
        return _shares(self.step.launches, lambda launch: [launch.name])

    def as_json(self) -> dict[str, Any]:
        peaks = {device.device: device.allocated for device in self.memory}
        timing = self.timing
        return {
            "format": 1,
            "fits": self.fits,
            "chip": self.chip.soc,
            "exit_code": self.exit_code,
            "peak_memory": [peaks.get(device, 0) for device in range(self.devices)],
            "kernel_seconds": timing.kernels,
            "collective_seconds": timing.collectives,
            "copy_seconds": timing.copies,
            "host_seconds": timing.host,
            "step_seconds": [timing.least, timing.most],
            "bound": timing.bound,
            "launches": timing.launches,
            "step": {"kind": self.step.kind, "count": self.step.count, "stopped": self.stopped},
            "memory": list(map(_memory_as_json, self.memory)),
            "findings": [
                {
                    **each.finding.as_dict(language()),
                    "seconds": each.seconds,
                    "calls": each.calls,
                    "bytes": each.bytes,
                }
                for each in self.findings
            ],
            "modules": list(map(vars, self.by_module())),
            "operators": list(map(vars, self.by_operator())),
        }


def put_together(
    traces: list[Trace],
    results: Results,
    *,
    command: str,
    chip: Chip,
    capacity: int,
    exit_code: int,
) -> Estimate:
    memory = []
    for device, reserved in enumerate(results.peak_memory):
        users = [trace.devices[device] for trace in traces if trace.devices[device].levels]
        if users:
            memory.append(device_memory(device, users, reserved, chip, capacity))
    # A launcher or a helper process may launch a little, and has no steps.
    stepping = [trace for trace in traces if trace.step_ends] or traces
    steps = [(trace, steady_step(trace)) for trace in stepping]
    timed = [(trace, step, time_step(step.launches, chip)) for trace, step in steps]
    trace, step, timing = max(timed, key=lambda each: each[2].most)
    findings = list(results.findings)
    if too_full := [each for each in memory if not each.fits]:
        findings.insert(0, _out_of_memory(max(too_full, key=lambda each: each.needed)))
    return Estimate(
        command,
        chip,
        len(results.peak_memory),
        exit_code,
        any(each.stopped for each in traces),
        memory,
        step,
        timing,
        rank(findings, trace, step, timing, chip),
    )


def _kind_of(finding: Diagnostic) -> str:
    if is_not_emulated(finding):
        return "not emulated"
    if finding.rule == "assumed-value":
        return "assumption"
    return "slow path" if finding.severity == "advice" else "blocker"


def _out_of_memory(memory: DeviceMemory) -> Diagnostic:
    file, line = next(((each.file, each.line) for each in memory.lines if each.file), ("", 0))
    fields = {
        "device": str(memory.device),
        "needed": size(memory.needed),
        "capacity": size(memory.capacity),
    }
    return Diagnostic("out-of-memory", file, line, line, fields)


def _shares(launches: list[Launch], names_of: Callable[[Launch], Iterable[str]]) -> list[Share]:
    shares: dict[str, Share] = defaultdict(lambda: Share(""))
    for launch in launches:
        for name in names_of(launch):
            share = shares[name]
            share.name = name
            share.launches += 1
            share.backward_seconds += launch.seconds if launch.site.backward else 0
            share.forward_seconds += 0 if launch.site.backward else launch.seconds
    return sorted(shares.values(), key=lambda share: -share.seconds)


def _memory_as_json(memory: DeviceMemory) -> dict[str, Any]:
    names = ("device", "fits", "allocated", "reserved", "allowance", "needed", "capacity", "parts")
    lines = [line._asdict() for line in memory.lines]
    return {**{name: getattr(memory, name) for name in names}, "lines": lines}
