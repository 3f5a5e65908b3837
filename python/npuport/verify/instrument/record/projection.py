"""Random projection (CountSketch) of an array to a few numbers that preserve distances.

Each element is given a fixed random sign and added to one of `WIDTH` sums. That is linear, and
keeps lengths to about a tenth, so the distance between two projections estimates the distance
between their arrays. Every element counts, which a sample could not promise.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

WIDTH = 64
_CHUNK = WIDTH * 1024
# Masks use the type's lowest number for minus infinity. Summed, it would drown all else.
_HUGE = 1e30


class Projection(NamedTuple):
    numbers: NDArray[np.float64]
    """The elements themselves if there are at most `WIDTH`. Extremes count as zero."""
    extremes: tuple[int, int, int]
    """How many elements are NaN, hugely positive and hugely negative."""


@cache
def _signs() -> NDArray[np.float64]:
    bits = np.random.PCG64(0).random_raw(2 * _CHUNK) & 1
    return 1.0 - 2.0 * bits


def project_array(array: NDArray[Any]) -> Projection:
    flat = array.reshape(-1)
    sums = np.zeros(min(flat.size, WIDTH))
    extremes = [0, 0, 0]
    for index, start in enumerate(range(0, flat.size, _CHUNK)):
        chunk = flat[start : start + _CHUNK].astype(np.float64)
        ordinary = np.abs(chunk) < _HUGE
        if not ordinary.all():
            for which, found in enumerate((np.isnan(chunk), chunk >= _HUGE, chunk <= -_HUGE)):
                extremes[which] += int(found.sum())
            chunk[~ordinary] = 0
        if flat.size > WIDTH:
            # Each chunk reads the signs from another offset, or equal chunks would add up in step.
            offset = index * 40503 % _CHUNK
            chunk *= _signs()[offset : offset + chunk.size]
        rest = chunk.size % WIDTH
        if chunk.size >= WIDTH:
            sums += chunk[: chunk.size - rest].reshape(-1, WIDTH).sum(axis=0)
        sums[:rest] += chunk[chunk.size - rest :]
    return Projection(sums, (extremes[0], extremes[1], extremes[2]))
