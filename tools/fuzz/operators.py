"""What the targets for an operator's API doc, def and spec share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from npuport.errors import UsageError
from tools.checkouts import REPOSITORY

FILES = REPOSITORY / "tests" / "fixtures" / "operator"
PAGE = FILES / "aclnnScaledGate.md"
DEFINITION = FILES / "scaled_gate_def.cpp"
SPEC = FILES / "spec.yaml"


@contextmanager
def rejecting() -> Iterator[None]:
    """A file may be rejected, with its name and a line."""
    try:
        yield
    except UsageError as error:
        assert re.match(r".+:[1-9]\d*: \S", str(error)), "a rejection has no file and line"
