"""Reads a project's TOML."""

import tomllib
from typing import Any

from npuport._native.scan import refuse_if_far_too_deep
from npuport.language import tr

_MOST_TOKENS = 2000  # A key of 1,000 parts. tomllib's time grows with the square of their number.


def load_toml(text: str) -> dict[str, Any]:
    """ValueError if it is not valid, or nests too deeply."""
    refuse_if_far_too_deep(text, _MOST_TOKENS)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(tr("it nests too deeply")) from None
