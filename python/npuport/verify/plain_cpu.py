"""Guesses whether the original can do without CUDA, since finding out costs a run."""

import re
from collections.abc import Iterable

_ASKS = re.compile(rb"(?m)^(?![ \t]*assert\b)[^#\n]*\b(is_available|device_count|accelerator)\b")
_NAMES_CUDA = re.compile(rb"(?m)^[^#\n]*cuda")


def may_do_without_cuda(originals: Iterable[bytes]) -> bool:
    """True if the files that ran ask whether there is a GPU, or leave the choice to a library."""
    texts = list(originals)
    return any(map(_ASKS.search, texts)) or not any(map(_NAMES_CUDA.search, texts))
