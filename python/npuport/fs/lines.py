"""Which lines of two versions of a file correspond. Every line map and diff is made from this."""

from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple


class Block(NamedTuple):
    """A run of lines, counted from 0, as `difflib` has its opcodes."""

    tag: Literal["equal", "replace"]
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Block]:
    """Both versions as alternating equal and changed blocks.

    difflib takes quadratic time over lines that repeat, as a port's do.
    """
    from rapidfuzz.distance import Levenshtein  # Slow to import, and a plain scan needs none.

    numbers: dict[Hashable, int] = {}
    before, after = ([numbers.setdefault(line, len(numbers)) for line in s] for s in (old, new))
    blocks: list[Block] = []
    for step in Levenshtein.opcodes(before, after):
        tag: Literal["equal", "replace"] = "equal" if step.tag == "equal" else "replace"
        block = Block(tag, step.src_start, step.src_end, step.dest_start, step.dest_end)
        if blocks and blocks[-1].tag == tag:
            block = blocks.pop()._replace(old_end=block.old_end, new_end=block.new_end)
        blocks.append(block)
    return blocks
