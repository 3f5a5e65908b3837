"""The fuzzer finds what is planted for it, and a short seeded run finds nothing in ours."""

import importlib
import os
import pkgutil

import pytest
from tools.fuzz import targets
from tools.fuzz.mutate import Mutator, Sample
from tools.fuzz.trial import first_fault, shrink


def fragile(sample):
    if b"crash" in sample.data:
        os._exit(9)
    assert b"wrong" not in sample.data, "a broken promise"


@pytest.mark.parametrize(
    ("word", "kind"), [("crash", "exit status 9"), ("wrong", "AssertionError: a broken promise")]
)
def test_a_planted_fault_is_found_and_shrunk(word, kind):
    inputs = Mutator([Sample("a.txt", b"one two three\n" * 5)], [f" {word} "], seed=1)
    passed, fault = first_fault(fragile, (inputs[number] for number in range(100)))
    assert fault.kind == kind
    assert shrink(fragile, inputs[passed], kind) == ("a.txt", word.encode())


@pytest.mark.parametrize("name", [found.name for found in pkgutil.iter_modules(targets.__path__)])
def test_a_target_holds(name):
    target = importlib.import_module(f"{targets.__name__}.{name}")
    inputs = Mutator(target.samples(), target.WORDS, seed=0)
    for sample in (*target.samples(), *(inputs[number] for number in range(200))):
        target.check(sample)
