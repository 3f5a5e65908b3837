"""Pairs the files that two runs left, and finds the first that differs."""

import filecmp
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from npuport.runtime.sandbox.writes import INDEX
from npuport.verify.files import contents, noise
from npuport.verify.files.tensors import Tensor
from npuport.verify.files.values import Gap, gap
from npuport.verify.result import Difference, Divergence

# How many times the control's error an error may be and still be noise, as for traced values.
_MARGIN = 16
# A replacement for a CUDA-only layer or optimiser keeps other settings than that did.
_OPTIONAL = re.compile(r"<object>|param_groups|\bstep$")


@dataclass(frozen=True)
class Left:
    """What a run left behind. Names are relative to the project, where they lie in it."""

    written: dict[str, Path]
    """Where each file is kept, in the order of writing."""
    removed: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()
    """The ported files that some process read."""

    @classmethod
    def load(cls, folder: Path, project: Path) -> "Left | None":
        """What the sandbox kept in `folder`; None if it could not."""
        if not (folder / INDEX).exists():
            return None
        index = json.loads((folder / INDEX).read_text())

        def names(key: str) -> list[str]:
            return [path.removeprefix(f"{project}/") for path in index[key]]

        written = {name: folder / str(number) for number, name in enumerate(names("written"))}
        return cls(written, frozenset(names("removed")), frozenset(index["read"]))

    @cached_property
    def results(self) -> dict[str, Path]:
        return {name: path for name, path in self.written.items() if not noise.is_by_product(name)}


@dataclass
class FileComparison:
    compared: int = 0
    uncompared: list[str] = field(default_factory=list)
    """The files whose bytes differ, in a format that is not known."""
    divergence: Divergence | None = None


def compare_files(
    reference: Left,
    port: Left,
    allowed: float,
    *,
    control: Left | None = None,
    by_content: Callable[[str], bool] = lambda name: True,
) -> FileComparison:
    """Compare what the reference left with what the port did. The port may write more files.

    `allowed` is the tolerance. What also differs in `control`, the reference run once more, is
    set aside. A file that is not `by_content` need only exist.
    """
    result = FileComparison()
    unstable = reference.results.keys() - control.results.keys() if control else set()
    in_port = _pairs(reference, port, unstable)
    in_control = _pairs(reference, control, unstable) if control else {}
    gaps: list[tuple[str, Gap]] = []
    for name, path in reference.results.items():
        if name not in in_port:
            if control is None or name in in_control:
                gaps.append((name, Gap(math.inf, allowed, "missing")))
        elif filecmp.cmp(path, in_port[name], shallow=False):
            result.compared += 1
        elif by_content(name):
            try:
                first = _first_gap(name, path, in_port[name], in_control.get(name), allowed)
            except Exception:  # Each format's reader has errors of its own.
                result.uncompared.append(name)
            else:
                result.compared += 1
                gaps += [first] if first else []
    for name in filterfalse(noise.is_by_product, sorted(reference.removed ^ port.removed)):
        states = ("removed", "kept") if name in reference.removed else ("kept", "removed")
        gaps.append((name, Gap(math.inf, allowed, "value", *states)))
    if gaps:
        name, found = gaps[0]
        error = found.error if math.isfinite(found.error) else 1.0
        difference = Difference("", 0, "file", name, error, found.allowed, float32_pass=False)
        result.divergence = Divergence(difference, found.how, found.expected, found.found, "", 0)
    return result


def _pairs(reference: Left, other: Left, unstable: set[str]) -> dict[str, Path]:
    """The other run's file for each of the reference's. `unstable` names change with each run."""

    def kind(name: str) -> tuple[int, str]:
        return name.count("/"), re.sub(r"\d", "", PurePosixPath(name).suffix)

    pairs: dict[str, Path] = {}
    left = dict(other.results)
    keys: tuple[Callable[[str], object], ...] = (str, noise.neutral, kind)
    for key in keys:
        offered: dict[object, list[str]] = {}
        for name in reversed(left):
            offered.setdefault(key(name), []).append(name)
        for name in reference.results:
            if (
                name not in pairs
                and (key is not kind or name in unstable)
                and offered.get(key(name))
            ):
                pairs[name] = left.pop(offered[key(name)].pop())
    return pairs


def _first_gap(
    name: str, reference: Path, port: Path, control: Path | None, allowed: float
) -> tuple[str, Gap] | None:
    with ExitStack() as opened:
        expected = contents.read(reference, name, opened)
        if not contents.is_known(port, name):
            return name, Gap(math.inf, allowed, "value", "a readable file", "a damaged one")
        again = contents.read(control, name, opened) if control else expected
        for key, found in _gaps(expected, contents.read(port, name, opened), allowed):
            if (
                key in again
                and not found.error <= _MARGIN * gap(expected[key], again[key], allowed).error
            ):
                return f"{name}: {key}".removesuffix(": "), found
    return None


def _gaps(
    expected: dict[str, contents.Value], found: dict[str, contents.Value], allowed: float
) -> Iterator[tuple[str, Gap]]:
    if contents.A_LOG in expected or contents.A_LOG in found:
        return
    for key, value in expected.items():
        if key in found:
            if not (between := gap(value, found[key], allowed)).error <= between.allowed:
                yield key, between
        elif not _OPTIONAL.search(key) or (isinstance(value, Tensor) and not key.endswith("step")):
            yield key, Gap(math.inf, allowed, "missing")
