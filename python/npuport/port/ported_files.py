"""Decides which ported file stands for each original: the scan's, or one edited by hand."""

from dataclasses import dataclass
from pathlib import Path

from npuport.fs.lines import align
from npuport.port.manifest import Manifest, Origin, digest, find_ported_files, ported_path
from npuport.port.provenance import Provenance
from npuport.scan import PortedFile, Scan


@dataclass(frozen=True)
class PlannedFile:
    """The ported file that stands for one original."""

    file: PortedFile
    origin: Origin
    on_disk: bool
    by_hand: bool = False
    stale: bool = False
    """The original has changed since, or may have. One known to be unedited is rewritten."""


@dataclass(frozen=True)
class Choice:
    """What becomes of each ported file. The keys are the originals' paths."""

    standing: dict[str, PlannedFile]
    obsolete: list[Path]
    """Those that npuport wrote, that nobody has edited, and that no original needs any more."""
    left_out: dict[str, Origin]
    """Those that are not touched, since their originals were not reviewed."""


def choose_ported_files(root: Path, manifest: Manifest, found: Scan) -> Choice:
    """Settle each ported file that the scan wants, the manifest lists or the project holds."""
    provenance, choice = Provenance(root, manifest), Choice({}, [], {})
    by_anyone = set(find_ported_files(root, found.files))
    for name in sorted(
        {*found.ported_files, *manifest.ported_files, *manifest.left_out, *by_anyone}
    ):
        path, rewritten, entry = (
            ported_path(root, name),
            found.ported_files.get(name),
            manifest.entry(name),
        )
        present = path.read_bytes() if path.is_file() else None
        unedited = present is not None and bool(provenance.unedited(name, present))
        if name not in found.files or not (root / name).is_file():
            if unedited and not (root / name).exists():
                choice.obsolete.append(path)
            elif entry and present is not None:
                choice.left_out[name] = entry
            continue
        original = (root / name).read_bytes()
        up_to_date = rewritten is not None and present == rewritten.content
        if present is None or up_to_date or unedited:
            if rewritten:
                made = Origin(digest(original), digest(rewritten.content))
                choice.standing[name] = PlannedFile(rewritten, made, on_disk=up_to_date)
            elif unedited:
                choice.obsolete.append(path)
        elif entry or name in by_anyone:
            origin = provenance.of_edited(name, present, rewritten.content if rewritten else None)
            origin = origin or Origin(digest(original), written=None)
            choice.standing[name] = PlannedFile(
                _mapped(present, rewritten or _unchanged(original)),
                origin,
                on_disk=True,
                by_hand=True,
                stale=origin.original != digest(original),
            )
    return choice


def _unchanged(original: bytes) -> PortedFile:
    return PortedFile(original, range(1, original.count(b"\n") + 2))


def _mapped(content: bytes, base: PortedFile) -> PortedFile:
    """`content` as a ported file, with the line map of the `base` that it was edited from."""
    # Stripped, so that a block keeps its place when it is indented or saved with other line ends.
    old, new = ([line.strip() for line in text.split(b"\n")] for text in (base.content, content))
    lines = []
    for _, start, end, new_start, new_end in align(old, new):
        last = max(end, start + 1)
        lines += [base.original_line(min(start + 1 + i, last)) for i in range(new_end - new_start)]
    return PortedFile(content, lines)
