"""Makes new inputs out of good ones."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple


class Sample(NamedTuple):
    name: str  # A file's name. Samples borrow text from those with the same suffix.
    data: bytes


_TOKEN = re.compile(rb"\w+|[ \t]+|.", re.DOTALL)
_PHRASE = re.compile(rb"""[\w.:]+(?:\([^()]*\))?|"[^"\n]*"|'[^'\n]*'""")
_AWKWARD = [
    *(b"", b" ", b"\t", b"\n", b"\r", b"\r\n", b"\f", b"\\", b"\\\n", b"\0", b"\xff", b"\xe4\xb8"),
    *(bytes([mark]) for mark in b"\"'`()[]{}<>,;:=#*$&|./-"),
    *(text.encode() for text in ("中", "\ufeff", "\u00a0", "\u2028", "😀")),
    *(b"0", b"-1", b"0.5", b"1e999", b"4294967296", b"9" * 30),
]
_MOST_BYTES = 2**17


def tokens(data: bytes) -> list[bytes]:
    return _TOKEN.findall(data)


def lines(data: bytes) -> list[bytes]:
    return data.splitlines(keepends=True)


class Mutator:
    """Input number N depends only on the seed, the samples and N."""

    def __init__(self, samples: Sequence[Sample], words: Sequence[str], seed: int) -> None:
        self._families: dict[str, list[Sample]] = defaultdict(list)
        for sample in samples:
            self._families[PurePath(sample.name).suffix].append(sample)
        self._words = [word.encode() for word in words] or _AWKWARD
        self._seed = seed

    def __getitem__(self, number: int) -> Sample:
        draw = random.Random(f"{self._seed} {number}")
        families = list(self._families.values())
        # A suffix with few samples still gets its turns.
        [family] = draw.choices(families, [len(family) ** 0.5 for family in families])
        name, data = draw.choice(family)
        for _ in range(draw.choice((1, 1, 2, 2, 3, 4, 8))):
            data = self._change(data, draw.choice(family).data, draw)[:_MOST_BYTES]
        return Sample(name, data)

    def _change(self, data: bytes, other: bytes, draw: random.Random) -> bytes:
        # Text that still parses gets deepest, and swapping whole phrases mostly keeps it so.
        if draw.random() < 0.35 and (phrases := list(_PHRASE.finditer(data))):
            old = draw.choice(phrases)
            new = draw.choice(draw.choice((_PHRASE.findall(other) or self._words, self._words)))
            return data[: old.start()] + new.replace(b"@@", old[0]) + data[old.end() :]
        split = draw.choice((tokens, lines))
        parts = split(data)
        start = draw.randint(0, len(parts))
        end = start + draw.choice((0, 0, 1, 1, 2, 5))
        taken = b"".join(parts[start:end])
        borrowed = split(other)
        first = draw.randint(0, len(borrowed))
        choices = {
            b"".join(borrowed[first : first + draw.choice((1, 2, 5, 1000))]): 6.0,
            draw.choice(self._words).replace(b"@@", taken): 6.0,
            draw.choice(_AWKWARD): 5.0,
            b"": 2.0,
            taken * 2: 1.0,
            taken * 3000: 0.05,
        }
        [new] = draw.choices(list(choices), list(choices.values()))
        return b"".join([*parts[:start], new, *(parts[end:] if draw.random() < 0.95 else [])])
