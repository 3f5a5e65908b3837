"""Gives a translation and its kernel the same random arguments, and compares all that they write.

Sizes are guessed from names, so many draws make no sense. One is dropped if the kernel itself
crashes or writes nothing, and if the two differ where the kernel has a race. Both forms of a
translation are compared: the wide one, and the one on scalars that a card gets.
"""

import ctypes
import json
import mmap
import os
import random
import re
import signal
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import triton.language as tl

from npuport.runtime.include.routed import launcher

_BYTES = 1 << 17  # for each pointer, which points to the middle
_DRAWS, _WANTED = 32, 2
_FIRST_UNUSUAL = 16  # From this draw on, some have whole numbers, one thread or longer sides.
_COUNTS = re.compile(r"(n_?threads|num_kernels|n|count|total\w*|output_size|num_count)$", re.I)
_ONES = re.compile(r"stride|dilation|group")
_SWITCHES = re.compile(r"mode|pad|use_|is_|align|type|method|flag|offset$|ratio|flip|_grad$")


class _Kernel(ctypes.Structure):
    _fields_ = (("call", ctypes.c_void_p), ("parameters", ctypes.c_char_p))


class _Draw:
    """One launch's arguments. All its tensors lie in one piece of memory."""

    def __init__(self, text: str, parameters: Sequence[tuple[str, str, str]], seed: int) -> None:
        dice, numbers = random.Random(seed), np.random.default_rng(seed)
        grid = [2 if axis == "x" or f"blockIdx.{axis}" in text else 1 for axis in "xyz"]
        block = [8, 4, 1] if "threadIdx.y" in text else [32, 1, 1]
        has_barrier = "asc_syncthreads" in text
        is_whole, is_alone, is_long = (seed >= _FIRST_UNUSUAL and seed & bit for bit in (1, 2, 4))
        if is_alone and not has_barrier:
            grid = block = [1, 1, 1]
        self.sizes = (ctypes.c_uint * 6)(*grid, *block)
        self.values: list[Any] = []
        self.dtypes = [dtype for _, kind, dtype in parameters if kind != "number"]
        parts: list[Any] = []
        part: Any
        side = dice.choice([2, 3, 4])
        for name, kind, dtype in parameters:
            if kind != "number":
                count = _BYTES // np.dtype(dtype).itemsize
                if dtype.startswith("float"):
                    part = numbers.uniform(-(seed % 2), dice.choice([1, side]), count)
                    part = part.round() if is_whole else part
                else:
                    end = 2 if dtype == "bool" else 8 if is_long else 3
                    part = numbers.integers(seed % 3 == 2, end, count)
                self.values.append(len(parts) * _BYTES + _BYTES // 2)
                parts.append(part.astype(dtype).view(np.uint8))
            elif axis := re.fullmatch(r"(\w+)_(size|stride)(\d)", name):
                rank = sum(each[0].startswith(f"{axis[1]}_size") for each in parameters)
                is_size = axis[2] == "size"
                self.values.append(
                    np.array(side if is_size else 4 ** (rank - 1 - int(axis[3])), dtype)
                )
            elif axis := re.search("Stride_([xyzw])$", name):
                self.values.append(np.array(4 ** "xyzw".index(axis[1]), dtype))
            elif dtype.startswith("float"):
                self.values.append(np.array(dice.uniform(0.3, 1.5), dtype))
            elif dtype == "bool" or _SWITCHES.search(name):
                self.values.append(np.array(dice.randrange(2), dtype))
            else:
                size = side if seed % 4 < 2 else dice.choice([2, 3, 4])
                size = dice.choice([size, 20]) if is_long else size
                if _COUNTS.match(name) and not self.values:
                    size = 32 if has_barrier else 40  # All of a block must reach its barrier.
                self.values.append(np.array(1 if _ONES.search(name) else size, dtype))
        self.memory = np.concatenate(parts)

    def arguments(self, base: int) -> Any:
        self._held = [np.array(base + v) if isinstance(v, int) else v for v in self.values]
        return (ctypes.c_void_p * len(self._held))(*(each.ctypes.data for each in self._held))

    def agree(self, first: Any, second: Any, largest_addend: float = 0) -> bool:
        """Atomics come in any order, so a sum is known only to its largest addend's last bits."""
        tolerance = 1e-4 + 4 * np.finfo(np.float32).eps * largest_addend
        pairs = zip(first.reshape(-1, _BYTES), second.reshape(-1, _BYTES), self.dtypes, strict=True)
        return all(
            np.allclose(a.view(dtype), b.view(dtype), 1e-3, tolerance, equal_nan=True)
            if dtype.startswith("float")
            else np.array_equal(a, b)
            for a, b, dtype in pairs
        )


def _on_host(library: Any, call: Any, draw: _Draw, *, is_reversed: bool = False) -> Any:
    """The memory that it leaves, or None."""
    memory = np.frombuffer(mmap.mmap(-1, draw.memory.size), np.uint8)
    memory[:] = draw.memory
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, 0.05)
        arguments = draw.arguments(memory.ctypes.data)
        os._exit(not library.run_on_host(call, draw.sizes, arguments, is_reversed) & 1)
    return None if os.waitpid(child, 0)[1] else memory


@dataclass
class _Result:
    memory: Any = None
    error: str = ""
    has_clashed: bool = False
    """Whether two lanes stored to one place at once."""
    largest_addend: float = 0


def _unmasked(block: Any, mask: Any) -> Any:
    data, lanes = np.broadcast_arrays(block.handle.data, mask.handle.data)
    return data[lanes]


def _translated(library: Any, call: Any, name: str, draw: _Draw, *, for_a_card: bool) -> _Result:
    memory, result = torch.from_numpy(draw.memory).to("npu"), _Result()
    store, add = tl.store, tl.atomic_add

    def watched_store(pointer: Any, value: Any, mask: Any = None) -> None:
        places = () if mask is None else _unmasked(pointer, mask)
        result.has_clashed |= len(set(places)) < len(places)
        store(pointer, value, mask)

    def watched_add(pointer: Any, value: Any, mask: Any) -> None:
        addends = np.abs(_unmasked(value, mask))
        result.largest_addend = addends[np.isfinite(addends)].max(initial=result.largest_addend)
        add(pointer, value, mask)

    source, arguments = json.loads(
        library.route(call, draw.sizes, draw.arguments(memory.data_ptr()))
    )
    launch = json.dumps([draw.sizes[:3], draw.sizes[3:], 1 << 14, 0, arguments, [], [], []])
    with (
        mock.patch.multiple(tl, store=watched_store, atomic_add=watched_add),
        mock.patch.object(launcher, "_EMULATOR", Path("absent")) if for_a_card else nullcontext(),
    ):
        result.error = launcher.launch(name, b"", 0, ctypes.string_at(source).decode(), launch)
    result.memory = memory.cpu().numpy()
    return result


def compare(library: Any, number: int, name: str, text: str) -> tuple[str, str]:
    """An outcome and its detail."""
    library.route.restype, getter = ctypes.c_char_p, getattr(library, f"kernel_{number}")
    getter.restype = _Kernel
    kernel = getter()
    call, kinds = ctypes.c_void_p(kernel.call), json.loads(kernel.parameters)
    listed = text[text.rindex("(NPU_GRID,") :].partition("{")[0]
    names = re.findall(r"(\w+)\s*(?:\[\w*\]\s*)?[,)]", listed)[1:]
    if len(names) != len(kinds) or any(
        each[1] == "float64" and each[0] != "number" for each in kinds
    ):
        return "not-compared", "its arguments cannot be drawn"
    # A `void*` is taken to be to the template's float.
    parameters = [
        (name, kind, dtype or "float32")
        for name, (kind, dtype, _) in zip(names, kinds, strict=True)
    ]
    equal = 0
    for seed in range(_DRAWS):
        draw = _Draw(text, parameters, seed)
        wanted = _on_host(library, call, draw)
        if wanted is None or np.array_equal(wanted, draw.memory):
            continue
        # The last draws are for a kernel with a race in all. Only their agreement says something.
        may_race = seed >= _DRAWS - 4
        if "asc_syncthreads" not in text and not may_race:  # The reversed order has no barriers.
            backwards = _on_host(library, call, draw, is_reversed=True)
            if backwards is None or not draw.agree(wanted, backwards):
                continue
        for for_a_card in (False,) if equal else (False, True):
            found = _translated(library, call, name, draw, for_a_card=for_a_card)
            if found.error:
                return "failed", found.error.strip().splitlines()[-1].rpartition(" says: ")[2]
            if draw.agree(wanted, found.memory, found.largest_addend):
                continue
            if not found.has_clashed and not may_race:
                return "differs", f"seed {seed}{', on scalars' * for_a_card}"
            break
        else:
            equal += 1
        if equal == _WANTED:
            break
    return ("equal", "") if equal else ("not-compared", "no draw made sense")
