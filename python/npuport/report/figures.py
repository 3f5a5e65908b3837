"""The page's figures, as plain data: a change side by side, and the differences as a heat map."""

import bisect
import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from npuport.verify import Difference, Divergence

Pieces = list[tuple[str, bool]]
"""A text, as runs that have or have not changed."""

SHADES = (0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
"""The largest relative error of each shade but the last."""
MOST_ROWS, MOST_STEPS = 40, 40
_MOST_WORDS = 2000  # Matching takes time that grows with the square of this.


def side_by_side(before: str, after: str) -> tuple[Pieces, Pieces]:
    old, new = (
        re.findall(r"\w+|\s+|.", textwrap.dedent(text.replace("\r\n", "\n")))
        for text in (before, after)
    )
    if not new or max(len(old), len(new)) > _MOST_WORDS:
        return [("".join(old), False)], [("".join(new), False)]
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[a:b]), tag != "equal") for tag, a, b, _, _ in edits if a < b],
        [("".join(new[a:b]), tag != "equal") for tag, _, _, a, b in edits if a < b],
    )


@dataclass(frozen=True)
class Cell:
    difference: Difference

    @property
    def shade(self) -> int:
        error = self.difference.error
        return len(SHADES) if math.isnan(error) else bisect.bisect_left(SHADES, error)

    @property
    def is_over(self) -> bool:
        return not self.difference.error <= self.difference.tolerance


@dataclass(frozen=True)
class HeatMap:
    steps: list[int]
    rows: dict[str, list[Cell | None]]
    """By module, in the order in which the program reached them."""
    rows_left_out: int


def heat_map(differences: Sequence[Difference], divergence: Divergence | None) -> HeatMap | None:
    """The worst of each module and step, in the pass that diverged or else the program's own."""
    in_float32 = divergence is not None and divergence.difference.float32_pass
    worst: dict[tuple[str, int], Cell] = {}
    for difference in differences:
        if difference.float32_pass == in_float32:
            key, cell = (difference.name, difference.step), Cell(difference)
            worst[key] = max(worst.get(key, cell), cell, key=_badness)
    if not worst:
        return None
    by_badness = sorted(worst, key=lambda key: _badness(worst[key]), reverse=True)
    steps = sorted(list(dict.fromkeys(step for _, step in by_badness))[:MOST_STEPS])
    names = list(dict.fromkeys(name for name, _ in by_badness))
    shown = set(names[:MOST_ROWS])
    rows = {name: [worst.get((name, step)) for step in steps] for name, _ in worst if name in shown}
    return HeatMap(steps, rows, len(names) - len(rows))


def _badness(cell: Cell) -> tuple[bool, float]:
    return cell.is_over, cell.difference.error
