"""Reads parts of a model's tensors from safetensors files, and never more than a piece at once."""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from transformers.utils.hub import cached_file

from npuport.engine import w8a8
from npuport.engine.shares import Share
from npuport.errors import UsageError
from npuport.language import tr

_PIECE = 1 << 20
"""In elements."""
# The stored dtypes from which a matrix can be filled.
_FLOATS = ("F16", "BF16", "F32", "F64")
_INTEGERS = {torch.int8: ("I8",), torch.int64: ("I32", "I64")}
# How checkpoints spell what transformers' modules name otherwise. Those of a model that also sees
# images hold the decoder under a prefix.
_RENAMINGS = (
    (r"^(model\.language_model|language_model\.model)\.", "model."),
    (r"^language_model\.lm_head\.", "lm_head."),
    (r"\.block_sparse_moe\.", ".mlp."),
    (r"(\.experts\.\d+)\.w1\.", r"\1.gate_proj."),
    (r"(\.experts\.\d+)\.w2\.", r"\1.down_proj."),
    (r"(\.experts\.\d+)\.w3\.", r"\1.up_proj."),
)


def renamer(kind: str) -> Callable[[str], str]:
    """From a tensor's name in a checkpoint of a `model_type` to its name in transformers' model."""
    if kind != "deepseek_v4":
        return _renamed
    # Its checkpoints name nearly every tensor otherwise.
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping
    from transformers.core_model_loading import WeightRenaming

    steps = [
        each for each in get_checkpoint_conversion_mapping(kind) if type(each) is WeightRenaming
    ]

    def renamed(key: str) -> str:
        key = key.removeprefix("model.")
        for step in steps:
            key, _ = step.rename_source_key(key)
        return _renamed(key if key.startswith("lm_head.") else f"model.{key}")

    return renamed


def _renamed(key: str) -> str:
    for pattern, replacement in _RENAMINGS:
        key = re.sub(pattern, replacement, key)
    return key


def find_files(name: str) -> list[Path]:
    """The safetensors files of a folder, or of a model on the hub, which it downloads."""
    if quantised := sorted(Path(name).glob("quant_model_weight*.safetensors")):
        return quantised

    def fetch(file: str) -> str | None:
        return cached_file(name, file, _raise_exceptions_for_missing_entries=False)

    files = ["model.safetensors"]
    if fetch(files[0]) is None and (index := fetch("model.safetensors.index.json")):
        files = sorted(set(json.loads(Path(index).read_bytes())["weight_map"].values()))
    paths = []
    for file in files:
        if (path := fetch(file)) is None:
            raise UsageError(tr("{name} has no {file}", name=name, file=file))
        paths.append(Path(path))
    return paths


@dataclasses.dataclass(frozen=True)
class _Stored:
    path: Path
    key: str
    shape: list[int]
    dtype: str


class Checkpoint:
    """Its tensors go by their names in transformers' model, but each expert may have its own."""

    def __init__(self, paths: Sequence[Path], renamed: Callable[[str], str]) -> None:
        self.tensors: dict[str, _Stored] = {}
        self.used: set[str] = set()
        for path in paths:
            try:
                with safe_open(path, "pt") as file:
                    for key in file.keys():  # noqa: SIM118
                        part = file.get_slice(key)
                        stored = _Stored(path, key, part.get_shape(), part.get_dtype())
                        self.tensors[renamed(key)] = stored
            except SafetensorError as error:
                raise UsageError(
                    tr("cannot read {path}: {error}", path=path, error=error)
                ) from None

    def whole(self, name: str) -> torch.Tensor:
        stored = self.tensors[name]
        with safe_open(stored.path, "pt") as file:
            tensor: torch.Tensor = file.get_tensor(stored.key)
        return w8a8.decoded(name, tensor)

    def read(self, name: str, shape: Sequence[int], share: Share, out: torch.Tensor) -> None:
        """Fill `out` with a share of the tensor that the model has under `name`, with `shape`."""
        fused = re.fullmatch(r"(.*\.experts)\.(gate_up|down)_proj(_scale)?", name)
        if name in self.tensors or fused is None:
            self._copy(name, shape, share.axis, share.ranges, out)
            return
        parts = fused[2].split("_")
        height = shape[1] // len(parts)
        for expert in range(shape[0]):
            # The ranges of the gate's channels and of the others are alike, and a rank has both.
            for part, target in zip(parts, out[expert].chunk(len(parts)), strict=True):
                key = f"{fused[1]}.{expert}.{part}_proj.weight{fused[3] or ''}"
                ranges = share.ranges[:1] if share.axis > 0 else (range(height),)
                self._copy(key, (height, shape[2]), max(share.axis - 1, 0), ranges, target)

    def _copy(
        self, name: str, shape: Sequence[int], axis: int, ranges: Sequence[range], out: torch.Tensor
    ) -> None:
        if (stored := self.tensors.get(name)) is None:
            raise UsageError(tr("the checkpoint has no {name}", name=name))
        if [size for size in stored.shape if size != 1] != [size for size in shape if size != 1]:
            raise UsageError(
                tr(
                    "{key} has the shape {shape}, and not {wanted}",
                    key=stored.key,
                    shape=stored.shape,
                    wanted=list(shape),
                )
            )
        if len(shape) > 1 and stored.dtype not in _INTEGERS.get(out.dtype, _FLOATS):
            raise UsageError(
                tr(
                    "{key} has the dtype {dtype}, and is to be {wanted}",
                    key=stored.key,
                    dtype=stored.dtype,
                    wanted=out.dtype,
                )
            )
        self.used.add(name)
        for part, target in zip(ranges, out.split(list(map(len, ranges)), axis), strict=True):
            index = [slice(0, size) for size in shape]
            index[axis] = slice(part.start, part.stop)
            for rows, piece in self._pieces(name, shape, index):
                target[rows] = piece

    def _pieces(
        self, name: str, shape: Sequence[int], index: list[slice]
    ) -> Iterator[tuple[slice, torch.Tensor]]:
        stored = self.tensors[name]
        if len(shape) == 1 or stored.shape != list(shape):
            yield slice(None), self.whole(name).reshape(shape)[tuple(index)]
            return
        first, end = index[0].start, index[0].stop
        step = max(_PIECE // math.prod(shape[1:]), 1)
        for start in range(first, end, step):
            stop = min(start + step, end)
            # The pages that were read stay in the process's memory until the file is closed.
            with safe_open(stored.path, "pt") as file:
                piece = file.get_slice(stored.key)[(slice(start, stop), *index[1:])]
                yield slice(start - first, stop - first), piece
