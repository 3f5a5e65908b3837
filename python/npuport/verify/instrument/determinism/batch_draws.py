"""Gives the parts of a split batch the random numbers that the whole batch drew."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_thread = threading.local()


class Draws:
    """The draws of one call on a whole batch."""

    def __init__(self) -> None:
        self.whole: list[torch.Tensor] = []
        self.matched = True
        """Whether each draw of each part had its counterpart."""
        self._used: dict[int, int] = {}
        self._turn: int | None = None

    @contextmanager
    def taken(self, *, part: bool) -> Iterator[None]:
        """Keep the draws of the whole batch, or deal them out to its next part."""
        before = getattr(_thread, "draws", None)
        _thread.draws, self._turn = self, 0 if part else None
        try:
            yield
        finally:
            _thread.draws = before

    def exchange(self, drawn: torch.Tensor) -> torch.Tensor:
        if self._turn is None:
            self.whole.append(drawn.detach().clone())
            return drawn
        turn, self._turn = self._turn, self._turn + 1
        if turn < len(self.whole) and (whole := self.whole[turn]).dim() == drawn.dim():
            axes = [axis for axis in range(drawn.dim()) if whole.size(axis) != drawn.size(axis)]
            if not axes:
                return whole
            start, size = self._used.get(turn, 0), drawn.size(axes[0])
            if len(axes) == 1 and start + size <= whole.size(axes[0]):
                self._used[turn] = start + size
                return whole.narrow(axes[0], start, size)
        self.matched = False
        return drawn


def exchange(drawn: torch.Tensor) -> torch.Tensor:
    """The numbers to use for a draw: its own, unless a part of a batch is running."""
    draws: Draws | None = getattr(_thread, "draws", None)
    return drawn if draws is None else draws.exchange(drawn)
