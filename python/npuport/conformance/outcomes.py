"""The outcome of a case."""

from typing import NamedTuple

# From best to worst. A case with several calls gets the worst of theirs.
KINDS = (
    *("skip", "pass", "fallback", "refused", "reported", "not-emulated"),
    *("fail", "wrong", "hang", "crash"),
)
PASSING = ("pass", "fallback")
# What the lists of OpInfo are made with.
DTYPES = ("float32", "float16", "bfloat16")
SAMPLES = 20


class CaseOutcome(NamedTuple):
    case: str
    kind: str
    detail: str = ""
