"""Reads a written file as named values: tensors, numbers and texts."""

import csv
import io
import json
import wave
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

from npuport.verify.files import noise, pickles
from npuport.verify.files.tensors import Tensor, from_bytes

Value = Tensor | str | bool | int | float | None

A_LOG = "<log>"
"""The one key of a file that turned out to be a log."""

_LONGEST_TEXT = 2**26
_MOST_VALUES = 10**6
_IMAGES = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")
_SAFETENSORS = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}


def read(path: Path, name: str, opened: ExitStack) -> dict[str, Value]:
    """The values in `path`, which the program called `name`. Tensors need `opened` to stay open.

    It raises if the file is damaged or has no known format.
    """
    values: dict[str, Value] = {}
    for key, value in _flattened(_load(path, name, opened), "", ()):
        values[key.removeprefix(".").replace("_orig_mod.", "")] = value
        if len(values) > _MOST_VALUES:
            raise ValueError("too many values")
    return values


def is_known(path: Path, name: str) -> bool:
    """Whether `read` can read it."""
    try:
        with ExitStack() as opened:
            read(path, name, opened)
    except Exception:  # Each format's reader has errors of its own.
        return False
    return True


def _load(path: Path, name: str, opened: ExitStack) -> Any:
    file = opened.enter_context(path.open("rb"))
    head, suffix = file.read(12), PurePosixPath(name).suffix.lower()
    file.seek(0)
    if head.startswith(b"PK\3\4"):
        return _archive(opened.enter_context(zipfile.ZipFile(file)))
    if head.startswith(b"\x93NUMPY"):
        return _npy(file, path)
    if suffix == ".safetensors":
        return _safetensors(file)
    if head.startswith((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")) and suffix != ".bin":
        return pickles.load(file)
    if head[8:] == b"WAVE":
        with wave.open(file) as sound:
            samples = np.frombuffer(sound.readframes(-1), f"<i{sound.getsampwidth()}")
        return Tensor("samples", lambda: samples)
    if Image.registered_extensions().get(suffix) in _IMAGES:
        return _image(file)
    if path.stat().st_size > _LONGEST_TEXT or "\0" in (text := file.read().decode("utf-8-sig")):
        raise ValueError("no known format")
    return _text(text, name, suffix)


def _archive(archive: zipfile.ZipFile) -> Any:
    names = archive.namelist()
    if pickled := next((name for name in names if name.endswith("/data.pkl")), None):
        return pickles.load_archive(archive, pickled)
    return {name.removesuffix(".npy"): _npy(io.BytesIO(archive.read(name))) for name in names}


def _npy(file: IO[bytes], path: Path | None = None) -> Any:
    version = np.lib.format.read_magic(file)
    header = (
        np.lib.format.read_array_header_1_0
        if version == (1, 0)
        else np.lib.format.read_array_header_2_0
    )
    if header(file)[2].hasobject:
        return pickles.load(io.BytesIO(file.read()))
    file.seek(0)
    return Tensor.of(np.load(path or file, "r" if path else None, allow_pickle=False))


def _safetensors(file: IO[bytes]) -> dict[str, Any]:
    header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    start = file.tell()

    def array(entry: Mapping[str, Any], dtype: str) -> NDArray[Any]:
        first, end = entry["data_offsets"]
        file.seek(start + first)
        return from_bytes(file.read(end - first), dtype).reshape(entry["shape"])

    tensors = {"__metadata__": header.pop("__metadata__", None)}
    for key, entry in header.items():
        kind = entry["dtype"].rstrip("0123456789")
        dtype = entry["dtype"].replace(kind, _SAFETENSORS.get(kind, kind.lower()))
        tensors[key] = Tensor(dtype, partial(array, entry, dtype))
    return tensors


def _image(file: IO[bytes]) -> Any:
    with Image.open(file, formats=_IMAGES) as image:
        # A plot is a log: it has times and device names in it, and a curve moves by whole pixels.
        if "matplotlib" in image.info.get("Software", "").lower():
            return {A_LOG: None}
        frames = []
        for number in range(getattr(image, "n_frames", 1)):
            image.seek(number)
            frames.append(np.asarray(image.convert("RGB") if image.format == "GIF" else image))
        is_lossy = image.format in ("JPEG", "GIF", "WEBP")
        return Tensor("lossy" if is_lossy else "samples", partial(np.stack, frames))


def _text(text: str, name: str, suffix: str) -> Any:
    if suffix in (".json", ".jsonl"):
        try:
            return json.loads(text)
        except ValueError:
            return [json.loads(line) for line in text.splitlines() if line.strip()]
    if suffix in (".yaml", ".yml"):
        return list(yaml.load_all(text, yaml.BaseLoader))  # It builds no objects.
    if suffix in (".csv", ".tsv"):
        head, *rows = [
            *csv.reader(io.StringIO(text), delimiter="," if suffix == ".csv" else "\t")
        ] or [[]]
        kept = [
            [
                cell
                for n, cell in enumerate(row)
                if not any(map(noise.is_of_the_machine, head[n : n + 1]))
            ]
            for row in (head, *rows)
        ]
        # A table may also have a name and its value in each row.
        return _numbered(
            [row for row in kept if not any(map(noise.is_of_the_machine, row[:1]))], "row"
        )
    if noise.is_log(name, text):
        return {A_LOG: None}
    return _numbered(
        [line for line in text.splitlines() if not noise.is_about_the_machine(line)], "line"
    )


def _numbered(items: list[Any], unit: str) -> dict[str, Any]:
    return {f"{unit}s": len(items)} | {f"{unit} {n}": item for n, item in enumerate(items, 1)}


def _flattened(thing: Any, key: str, above: tuple[int, ...]) -> Iterator[tuple[str, Value]]:
    if id(thing) in above:
        return
    above = (*above, id(thing))
    thing = pickles.simplified(thing)
    if isinstance(thing, Tensor):
        if not noise.is_generator_state(key):
            yield key, thing
    elif isinstance(thing, pickles.Opaque):
        for part in (thing.arguments or {}, thing.items, thing.state or {}):
            yield from _flattened(part, f"{key}.<object>", above)
    elif isinstance(thing, Mapping):
        for name, item in thing.items():
            yield from _flattened(item, f"{key}.{noise.neutral(str(name))}", above)
    elif isinstance(thing, list | tuple):
        if not noise.is_of_the_machine(key):
            yield f"{key} length".strip(), len(thing)
        for index, item in enumerate(thing):
            yield from _flattened(item, f"{key}[{index}]", above)
    elif not (noise.is_of_the_machine(key) or noise.is_generator_state(key)):
        if isinstance(thing, set | frozenset):
            yield key, repr(sorted(map(repr, thing)))
        elif isinstance(thing, bytes | bytearray | complex):
            yield key, repr(thing)
        elif not isinstance(thing, type):
            yield key, thing
