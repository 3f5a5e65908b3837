"""The trace file: what one process recorded. It lasts only as long as the verification.

Each entry is a header and a pickle of built-in types, written at once, so a process that is
killed loses at most the entry that it was writing.
"""

import hashlib
import os
import pickle
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_HEADER = struct.Struct("<Q?Q")  # the key, whether a Value follows, the pickle's size

ABOUT = 0
"""The key of a trace file's first entry: the process's label and its arguments."""


class Value(NamedTuple):
    """A tensor to compare, as a random projection; or a setting."""

    kind: str
    name: str
    file: str
    line: int
    step: int
    time: int
    required: bool
    """Whether a port that never computes it is wrong."""
    shape: tuple[int, ...]
    numbers: bytes
    precision: str = "float32"
    """The coarsest floating type that can have gone into it."""
    on_device: bool = False
    autocast: bool = False
    floor: float = 0.0
    """The least norm to measure an error against, for values that may be all rounding."""
    extremes: tuple[int, int, int] = (0, 0, 0)
    bound: float = 0.0
    """The magnitude from which an element is an outlier."""
    outliers: bytes = b""
    positions: int = 0
    checksum: int | None = None
    """Of all its elements, if they must be equal."""


def key_of(place: tuple[object, ...], count: int) -> int:
    """The key of what happens at `place` for the `count`th time."""
    digest = hashlib.blake2b(repr((place, count)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


class Writer:
    """Makes a new trace file; FileExistsError if another process has taken the name."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self.entries = 0
        self.size = 0

    def write(self, key: int, content: object) -> None:
        is_value = isinstance(content, Value)
        data = pickle.dumps(tuple(content) if isinstance(content, Value) else content)
        self.size += os.writev(self._file.fileno(), [_HEADER.pack(key, is_value, len(data)), data])
        self.entries += 1

    def close(self) -> None:
        self._file.close()


class Reader:
    """Looks entries up by key. Only the index is held in memory."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._offsets: dict[int, int] = {}
        self._value_keys: list[int] = []
        offset, end = 0, path.stat().st_size
        while offset + _HEADER.size <= end:
            key, is_value, size = self._header(offset)
            if offset + _HEADER.size + size > end:
                break
            self._offsets[key] = offset
            if is_value:
                self._value_keys.append(key)
            offset += _HEADER.size + size

    def _header(self, offset: int) -> tuple[int, bool, int]:
        return _HEADER.unpack(os.pread(self._file.fileno(), _HEADER.size, offset))

    def __contains__(self, key: int) -> bool:
        return key in self._offsets

    def get(self, key: int) -> Any:
        """The entry with this key, or None."""
        offset = self._offsets.get(key)
        if offset is None:
            return None
        _, is_value, size = self._header(offset)
        content = pickle.loads(os.pread(self._file.fileno(), size, offset + _HEADER.size))
        return Value(*content) if is_value else content

    def values(self) -> Iterator[tuple[int, Value]]:
        """The values with their keys, in the order of recording."""
        return ((key, self.get(key)) for key in self._value_keys)

    def close(self) -> None:
        self._file.close()


def about(path: Path) -> tuple[str, list[str]]:
    """The label and the arguments of a trace file's process, without indexing the trace file."""
    with path.open("rb") as file:
        file.seek(_HEADER.size)
        label, arguments = pickle.load(file)
    return label, arguments
