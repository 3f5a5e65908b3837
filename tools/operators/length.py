"""How much a spec has to say."""

from pathlib import Path
from typing import NamedTuple

from npuport.opgen import reading


class Length(NamedTuple):
    lines: int
    """Those that are not blank."""
    without_samples: int
    by_hand: bool
    """Whether it has C++ that the language did not print."""


def measure(spec: Path) -> Length:
    text = reading.read_text(spec)
    document = reading.read_document(str(spec), text)
    samples, lets = document.find("samples"), document.find("let")
    filled = {number for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    sampled = range(samples.line, samples.last_line + 1) if samples else ()
    by_hand = any(let.find("cpp") for let in (lets.items if lets else []))
    return Length(len(filled), len(filled.difference(sampled)), by_hand)
