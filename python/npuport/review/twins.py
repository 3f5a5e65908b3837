"""Decides, for each original, which twin stands: the scan's, or one that a person has mended."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from npuport.review.record import Origin, Record, digest, find_twins, twin_path
from npuport.scan import Scan, Twin


@dataclass(frozen=True)
class Ported:
    """The twin that stands for one original."""

    twin: Twin
    origin: Origin
    on_disk: bool
    by_hand: bool = False
    stale: bool = False
    """The original has changed since. Only a twin mended by hand can be: others are rewritten."""


def choose_twins(root: Path, record: Record, found: Scan) -> dict[str, Ported]:
    """The twins of the port, by their originals' paths."""
    by_anyone = find_twins(root)
    chosen = {}
    for name in sorted({*found.twins, *record.twins, *by_anyone}):
        if not (root / name).is_file():
            continue
        original = (root / name).read_bytes()
        path, rewritten, origin = (
            twin_path(root, name),
            found.twins.get(name),
            record.twins.get(name),
        )
        present = path.read_bytes() if path.is_file() else None
        up_to_date = rewritten is not None and present == rewritten.content
        if present is None or up_to_date or (origin and digest(present) == origin.written):
            if rewritten:
                origin = Origin(digest(original), digest(rewritten.content))
                chosen[name] = Ported(rewritten, origin, on_disk=up_to_date)
        elif origin or name in by_anyone:
            origin = origin or Origin(digest(original), written=None)
            chosen[name] = Ported(
                _mapped(present, rewritten or _unchanged(original)),
                origin,
                on_disk=True,
                by_hand=True,
                stale=origin.original != digest(original),
            )
    return chosen


def obsolete_twins(root: Path, record: Record, chosen: dict[str, Ported]) -> list[Path]:
    """The twins that we wrote, that nobody has edited, and that no original needs any more."""
    return [
        path
        for name, origin in record.twins.items()
        if name not in chosen
        and (path := twin_path(root, name)).is_file()
        and digest(path.read_bytes()) == origin.written
    ]


def _unchanged(original: bytes) -> Twin:
    return Twin(original, range(1, original.count(b"\n") + 2))


def _mapped(content: bytes, base: Twin) -> Twin:
    """`content` as a twin, with the line map of the `base` that it was edited from."""
    # Stripped, so that a block keeps its place when it is indented or saved with other line ends.
    old, new = ([line.strip() for line in text.split(b"\n")] for text in (base.content, content))
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        last = max(end, start + 1)
        lines += [base.original_line(min(start + 1 + i, last)) for i in range(new_end - new_start)]
    return Twin(content, lines)
