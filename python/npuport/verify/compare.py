"""Compares the trace files of two runs, and finds the first place where they diverge."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, cast

import numpy as np

from npuport.verify.instrument.record import trace_file
from npuport.verify.instrument.record.projection import WIDTH
from npuport.verify.instrument.record.tolerance import tolerance
from npuport.verify.instrument.record.trace_file import Value
from npuport.verify.result import Difference, Divergence, Kind

How = Literal["value", "shape", "device", "autocast", "missing"]

# How many times the control's error an error may be and still be noise. A single number is a
# single sample of that noise, which may happen to be small.
_MARGIN = 4
_MARGIN_FOR_ONE_NUMBER = 16
# Rounding does not move a module's output this far.
_UNREPEATABLE = 0.25


@dataclass
class Comparison:
    """How one run stands to its reference."""

    compared: int = 0
    noisy: int = 0
    """How many values were beyond their tolerance, but not beyond the control's own error."""
    unrepeatable: bool = False
    in_16_bits: bool = False
    divergence: Divergence | None = None
    differences: list[Difference] = field(default_factory=list)

    @property
    def max_diff(self) -> float | None:
        return max((difference.error for difference in self.differences), default=None)


class _Row(NamedTuple):
    process: str
    expected: Value
    found: Value | None
    noise: float
    """The control's error at this place."""


def relative_error(expected: Value, found: Value) -> float:
    """The norm of the difference over the reference's norm; 1 where they cannot be subtracted."""
    if _shape(expected) != _shape(found) or expected.extremes != found.extremes:
        return 1.0
    theirs, ours = np.frombuffer(expected.numbers), np.frombuffer(found.numbers)
    if theirs.size != ours.size:
        return 1.0
    scale = max(float(np.linalg.norm(theirs)), expected.floor) or math.sqrt(max(theirs.size, 1))
    return min(float(np.linalg.norm(theirs - ours)) / scale, 1e30)


def compare(
    reference: Path,
    port: Path,
    *,
    control: Path | None = None,
    complete: Collection[str] | None = None,
    original: bool = True,
    float32_pass: bool = False,
) -> Comparison:
    """Compare the trace files in two runs' folders.

    `control` is the reference once more, perturbed. `complete` names the trace files that the port
    must match to their ends, where not all. `original` is false if the reference is the port on
    a CPU.
    """
    result = Comparison()
    worst: dict[tuple[str, int, str, str], Difference] = {}
    first: dict[How, tuple[int, Divergence]] = {}
    throughout: set[How] = {"value", "shape", "missing"}
    for path in sorted(reference.glob("*.trace"), key=_start):
        for row in _rows(path, port / path.name, control and control / path.name):
            expected, found = row.expected, row.found
            allowed = tolerance(expected.kind, expected.precision)
            result.in_16_bits |= expected.precision != "float32"
            if found and not original:
                # On a CPU the port may do without the 16 bits that it uses on an NPU.
                allowed = max(allowed, tolerance(found.kind, found.precision))
                result.in_16_bits |= found.precision != "float32"
            error = relative_error(expected, found) if found else 1.0
            difference = Difference(
                row.process,
                expected.step,
                cast("Kind", expected.kind),
                expected.name,
                error,
                allowed,
                float32_pass,
            )
            how: How | None = None
            if found is None:
                if not expected.required or not (complete is None or path.name in complete):
                    continue
                how = "missing"
            elif error > allowed:
                how = "value" if _shape(expected) == _shape(found) else "shape"
            if how and _is_noise(row, error):
                result.noisy += 1
                result.unrepeatable |= expected.kind == "output" and row.noise > _UNREPEATABLE
                continue
            if found is not None:
                # Where both runs hold nothing but NaN, nothing has been shown.
                result.compared += expected.extremes[0] < math.prod(expected.shape)
                key = (row.process, expected.step, expected.kind, expected.name)
                if key not in worst or error > worst[key].error:
                    worst[key] = difference
                if original and (misplaced := _misplacement(expected, found)):
                    how = how or misplaced
                    # A port may run one layer another way on purpose, but not the whole model.
                    if expected.required:
                        throughout.add(misplaced)
            if how and (how not in first or expected.time < first[how][0]):
                first[how] = expected.time, _divergence(difference, how, expected, found)
    divergences = [first[how] for how in throughout if how in first]
    result.divergence = min(divergences, key=lambda timed: timed[0])[1] if divergences else None
    result.differences = list(worst.values())
    return result


def _start(path: Path) -> int:
    with closing(trace_file.Reader(path)) as reader:
        return next((value.time for _, value in reader.values()), 0)


def _rows(reference: Path, port: Path, control: Path | None) -> Iterator[_Row]:
    with ExitStack() as stack:
        expected_trace, found_trace, control_trace = (
            stack.enter_context(closing(trace_file.Reader(path)))
            if path and path.exists()
            else None
            for path in (reference, port, control)
        )
        assert expected_trace is not None
        process = expected_trace.get(trace_file.ABOUT)[0]
        noise: dict[tuple[str, str], float] = defaultdict(float)

        def measure_noise(key: int, expected: Value) -> None:
            if control_trace is not None and (again := control_trace.get(key)) is not None:
                place = expected.kind, expected.name
                noise[place] = max(noise[place], relative_error(expected, again))

        # Every step starts from the same weights, so a gradient's noise at any step speaks for
        # all. Other noise may grow, and what comes later must not excuse what came first.
        if control_trace is not None:
            for key, expected in expected_trace.values():
                if expected.kind == "gradient":
                    measure_noise(key, expected)
        for key, expected in expected_trace.values():
            measure_noise(key, expected)
            found = found_trace.get(key) if found_trace else None
            yield _Row(process, expected, found, noise[expected.kind, expected.name])


def _is_noise(row: _Row, error: float) -> bool:
    single = math.prod(row.expected.shape) == 1
    margin = _MARGIN_FOR_ONE_NUMBER if single else _MARGIN
    return row.found is not None and error <= margin * row.noise


def _shape(value: Value) -> tuple[int, ...]:
    """A program that reads a number does not mind how many ones its shape had."""
    return tuple(size for size in value.shape if size != 1 or value.kind != "read")


def _misplacement(expected: Value, found: Value) -> How | None:
    if expected.kind != "output" or not expected.on_device:
        return None
    if not found.on_device:
        return "device"
    return "autocast" if expected.autocast != found.autocast else None


def _divergence(
    difference: Difference, how: How, expected: Value, found: Value | None
) -> Divergence:
    def describe(value: Value | None, device: str) -> str:
        if value is None or how == "missing":
            return ""
        return {
            "value": _numbers(value),
            "shape": str(list(value.shape)),
            "device": device if value.on_device else "cpu",
            "autocast": "on" if value.autocast else "off",
        }[how]

    shown = describe(expected, "cuda"), describe(found, "npu")
    return Divergence(difference, how, *shown, expected.file, expected.line)


def _numbers(value: Value) -> str:
    """A few numbers as they are, and more of them by their root mean square."""
    numbers, count = np.frombuffer(value.numbers), math.prod(value.shape)
    if count <= 4 and numbers.size < WIDTH:
        text = ", ".join(f"{number:.6g}" for number in numbers)
    else:
        text = f"rms {np.linalg.norm(numbers) / math.sqrt(count):.3g}"
    names = ("nan", "inf", "-inf")
    extremes = [f"{n} × {name}" for n, name in zip(value.extremes, names, strict=True) if n]
    return ", ".join(extremes if sum(value.extremes) >= count else [text, *extremes])
