"""One input of a target."""

from typing import NamedTuple


class Sample(NamedTuple):
    name: str
    """A file's name, which tells the reader what it holds."""
    data: bytes
