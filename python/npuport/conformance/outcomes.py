"""The outcome of a case."""

from typing import NamedTuple

# From best to worst. A case with several calls gets the worst of theirs.
KINDS = (
    *("skip", "pass", "fallback", "refused", "reported", "not-emulated"),
    *("fail", "wrong", "hang", "crash"),
)
PASSING = ("pass", "fallback")


class CaseOutcome(NamedTuple):
    case: str
    kind: str
    detail: str = ""
