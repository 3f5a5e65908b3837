"""Reads the trace of one process (src/emulator/runtime/trace.h, and hooks.py)."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_NEARBY_LAUNCHES = 8


class Site(NamedTuple):
    """Where in the program something was done. What backward does is placed at its forward."""

    file: str = ""
    line: int = 0
    module: str = ""
    backward: bool = False

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line


class Launch(NamedTuple):
    name: str
    kind: str
    device: int
    site: Site
    seconds: float
    flops: float
    bytes: float
    host_waits: bool
    slow_path: str
    wasted_seconds: float
    replayed: bool
    """Whether a graph ran it, at no cost to the host."""

    @property
    def is_kernel(self) -> bool:
        return self.kind not in ("collective", "copy", "graph")


class Level(NamedTuple):
    """The most that torch_npu's allocator had handed out around one operator."""

    bytes: int
    launches: int
    """How many the process had made by then."""


@dataclass
class Allocation:
    """A storage. It lives from one of its device's levels up to another."""

    bytes: int
    site: Site
    first_level: int
    end_level: int | None = None
    use: str = ""


@dataclass
class DeviceTrace:
    levels: list[Level] = field(default_factory=list)
    allocations: list[Allocation] = field(default_factory=list)


@dataclass
class Trace:
    """A place in it is the number of launches before that place."""

    launches: list[Launch] = field(default_factory=list)
    devices: dict[int, DeviceTrace] = field(default_factory=lambda: defaultdict(DeviceTrace))
    step_ends: list[int] = field(default_factory=list)
    calls: dict[tuple[int, str], list[int]] = field(default_factory=lambda: defaultdict(list))
    """Where each call starts, of each module that no other module called."""
    stopped: bool = False
    """Whether the process was ended after its steps."""


def read_trace(path: Path, name_file: Callable[[str], str] = str) -> Trace:
    with path.open(errors="replace") as lines:
        # A line with no end is a write that was cut short.
        return parse_events((json.loads(line) for line in lines if line.endswith("\n")), name_file)


def parse_events(events: Iterable[list[object]], name_file: Callable[[str], str] = str) -> Trace:
    trace = Trace()
    sites = {0: Site()}
    # A device tells of a free at its next operator, by when another may have that address.
    live: dict[tuple[int, int], Allocation] = {}
    newest: dict[int, Allocation] = {}
    for event in events:
        match event:
            case ["launch", name, kind, device, int(site), *cost]:
                trace.launches.append(Launch._make([name, kind, device, sites[site], *cost]))
            case ["level", int(device), int(level)]:
                trace.devices[device].levels.append(Level(level, len(trace.launches)))
            case ["alloc", int(device), int(address), int(size), int(site)]:
                owner = trace.devices[device]
                allocation = Allocation(size, _placed(sites[site], trace), len(owner.levels))
                live[device, address] = newest[address] = allocation
                owner.allocations.append(allocation)
            case ["free", int(device), int(address)]:
                allocation = live.pop((device, address))
                allocation.end_level = len(trace.devices[device].levels)
                if newest.get(address) is allocation:
                    del newest[address]
            case ["site", int(number), str(file), int(line), str(module), bool(backward)]:
                sites[number] = Site(name_file(file), line, module, backward)
            case ["use", str(use), list(addresses)]:
                for allocation in filter(None, map(newest.get, addresses)):
                    # A cache that is a module's buffer is no weight.
                    allocation.use = use if use == "cache" else allocation.use or use
            case ["call", int(identity), str(name)]:
                trace.calls[identity, name].append(len(trace.launches))
            case ["step"]:
                trace.step_ends.append(len(trace.launches))
            case ["stop"]:
                trace.stopped = True
    return trace


def _placed(site: Site, trace: Trace) -> Site:
    """Autograd stores a gradient in a node that no line made, right after the one that gave it."""
    if site.backward and not site.file:
        latest = (launch.site for launch in reversed(trace.launches[-_NEARBY_LAUNCHES:]))
        return next((each for each in latest if each.backward and each.file), site)
    return site
