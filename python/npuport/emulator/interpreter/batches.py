"""Runs a launch's programs in batches, since Python's time for a step is the same for any number.

The first axis of every value is over the batch's programs, with one entry where they all agree. If
they take different paths, their writes are undone, and those that agreed run again together.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_MOST_PROGRAMS = 1024
_MOST_ELEMENTS = 2**17  # In one value, so that a step's operands stay in the processor's cache.
_MOST_WRITTEN = 2**24  # Elements. To undo one takes up to 16 bytes.
_MOST_SPLITS = 6  # Each repeats the work before it.


class _DivergedError(Exception):
    def __init__(self, paths: Any) -> None:
        self.paths = paths
        """A number for each program. Those with the same one can run together."""


@dataclass
class Batch:
    grid: tuple[int, ...]
    numbers: Any
    """Of its programs, counted along the grid's first axis first."""
    undo: list[Callable[[], None]] | None = None
    """What takes back each write, if that may be needed."""
    written: int = 0
    largest_block: int = 1
    """In elements, for one program."""
    needs_order: bool = False

    def indices(self, axis: int) -> Any:
        """The programs' places along an axis of the grid."""
        places = np.unravel_index(self.numbers, self.grid, order="F")[axis]
        return (places[:1] if (places == places[0]).all() else places).astype(np.int32)

    def program(self, row: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.numbers[row], self.grid, order="F")))

    def record_write(self, elements: int, undo: Callable[[], None]) -> None:
        assert self.undo is not None
        self.undo.append(undo)
        self.written += elements
        if self.written > _MOST_WRITTEN and (count := len(self.numbers)) > 1:
            raise _DivergedError(np.arange(count) < count // 2)

    def take_back(self) -> None:
        while self.undo:
            self.undo.pop()()

    def run(self, program: Callable[[], object]) -> None:
        global current
        outer, current = current, self
        try:
            program()
        finally:
            current = outer


current = Batch((1, 1, 1), np.arange(1))


def agreed(data: Any) -> Any:
    """The one element that steers the programs, as a Python number. They part if theirs differ."""
    values = data.reshape(len(data))
    if len(values) > 1 and (values != values[0]).any():
        raise _DivergedError(values)
    return values[0].item()


def one_at_a_time() -> None:
    """From here on the launch's programs run singly and in order: one may wait for another."""
    current.needs_order = True
    if len(current.numbers) > 1:
        raise _DivergedError(current.numbers)


def _run_together(grid: tuple[int, ...], numbers: Any, program: Callable[[], object]) -> Any:
    """Returns the programs that are still to run, because one of them needs them in order."""
    pending = [(numbers, 0)]
    while pending:
        numbers, splits = pending.pop()
        batch = Batch(grid, numbers, undo=[])
        try:
            batch.run(program)
        except _DivergedError as diverged:
            batch.take_back()
            if batch.needs_order:
                return np.sort(np.concatenate([numbers, *(left for left, _ in pending)]))
            paths = diverged.paths if splits < _MOST_SPLITS else numbers
            groups = [numbers[paths == path] for path in np.unique(paths)]
            pending += [(group, splits + 1) for group in groups]
            pending.sort(key=lambda each: -each[0][0])
    return numbers[:0]


def run(
    grid: tuple[int, ...], program: Callable[[], object], after_first: Callable[[], None]
) -> None:
    """The first program runs alone, and shows how many of them fit in a batch."""
    count = math.prod(grid)
    if not count:
        return
    first = Batch(grid, np.arange(1))
    first.run(program)
    after_first()
    most = 1 if first.needs_order else min(_MOST_PROGRAMS, _MOST_ELEMENTS // first.largest_block)
    start = 1
    while start < count:
        numbers = np.arange(start, min(start + max(most, 1), count))
        start += len(numbers)
        if len(numbers) > 1:
            numbers = _run_together(grid, numbers, program)
            most = 1 if len(numbers) else most
        for row in range(len(numbers)):
            Batch(grid, numbers[row : row + 1]).run(program)
