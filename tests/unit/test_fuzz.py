"""A short seeded run of each fuzzing target finds nothing, and finds what is planted for it."""

import importlib
import pkgutil
import re

import pytest
from hypothesis import HealthCheck, find, given, settings
from hypothesis import strategies as st
from tools.fuzz import targets
from tools.fuzz.sample import Sample

TOKEN = re.compile(rb"\w+|[ \t]+|.", re.DOTALL)
AWKWARD = [
    *(b"", b" ", b"\t", b"\n", b"\r", b"\r\n", b"\f", b"\\", b"\\\n", b"\0", b"\xff", b"\xe4\xb8"),
    *(bytes([mark]) for mark in b"\"'`()[]{}<>,;:=#*$&|./-"),
    *(text.encode() for text in ("中", "\ufeff", "\u00a0", "\u2028", "😀")),
    *(b"0", b"-1", b"0.5", b"1e999", b"4294967296", b"9" * 30, b"@@@@"),
]


@st.composite
def changed(draw, samples, words):
    """A sample with a few runs of tokens replaced. In a word, @@ is the text that it replaces."""
    name, data = draw(st.sampled_from(samples))
    pieces = st.sampled_from([word.encode() for word in words]) | st.sampled_from(AWKWARD)
    for _ in range(draw(st.integers(1, 4))):
        tokens = TOKEN.findall(data)
        start = draw(st.integers(0, len(tokens)))
        run = slice(start, start + draw(st.integers(0, 3)))
        tokens[run] = [draw(pieces).replace(b"@@", b"".join(tokens[run]))]
        data = b"".join(tokens)
    return Sample(name, data)


def test_a_planted_fault_is_found_and_shrunk():
    inputs = changed([Sample("a.txt", b"one two")], ["[@@]", "wrong"])
    assert find(inputs, lambda sample: b"wrong" in sample.data) == ("a.txt", b"wrongone two")


@pytest.mark.parametrize("name", [found.name for found in pkgutil.iter_modules(targets.__path__)])
def test_a_target_holds(name):
    target = importlib.import_module(f"{targets.__name__}.{name}")
    samples = target.samples()
    for sample in samples:
        target.check(sample)

    @settings(max_examples=200, suppress_health_check=[HealthCheck.too_slow])
    @given(changed(samples, target.WORDS))
    def holds(sample):
        target.check(sample)

    holds()
