"""Finds a steady step in a trace."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from npuport.estimate.events import Launch, Trace
from npuport.language import tr


@dataclass(frozen=True)
class Step:
    kind: Literal["optimiser", "call", "run"]
    """What it is: one turn of the optimiser, one call of a model, or all of the run."""
    count: int
    """How many the run made."""
    launches: list[Launch]
    model: str = ""

    @property
    def description(self) -> str:
        what = (
            tr("optimiser step")
            if self.kind == "optimiser"
            else tr("call of {model}", model=self.model)
        )
        if self.kind == "run":
            return tr("the whole run, which has no optimiser step and calls no module")
        if self.count == 1:
            return tr("the only {what}, which includes its warm-up", what=what)
        return tr("a steady {what}, of {count} that ran", what=what, count=self.count)


def steady_step(trace: Trace) -> Step:
    """Of the steps after the warm-up, that with the median kernel time."""
    first_call = min((starts[0] for starts in trace.calls.values()), default=0)
    if ends := trace.step_ends:
        bounds = [first_call if first_call < ends[0] else 0, *ends]
        return Step("optimiser", len(ends), _median(trace, bounds))
    if not trace.calls:
        return Step("run", 1, trace.launches)
    (_, model), starts = max(trace.calls.items(), key=lambda item: _own_seconds(trace, item[0][1]))
    if len(starts) == 1:
        return Step("call", 1, trace.launches[first_call:], model)
    # What follows the last call may be the end of the program, and no part of a step.
    is_last_whole = trace.stopped or (len(starts) == 2 and starts[0] == first_call)
    bounds = [*starts, len(trace.launches)] if is_last_whole else starts
    return Step("call", len(starts), _median(trace, bounds), model)


def kernel_seconds(launches: list[Launch]) -> float:
    return sum(launch.seconds for launch in launches if launch.is_kernel)


def _median(trace: Trace, bounds: list[int]) -> list[Launch]:
    steps = [trace.launches[first:end] for first, end in pairwise(bounds)]
    # The first makes the optimiser's state, and in the second DDP rebuilds its buckets.
    steady = sorted(steps[2:] or steps[-1:], key=kernel_seconds)
    return steady[(len(steady) - 1) // 2]


def _own_seconds(trace: Trace, model: str) -> float:
    return sum(each.seconds for each in trace.launches if each.site.module.startswith(model))
