"""Launches a CUDA kernel on a chip with no SIMT mode. Written by npuport.

An extension carries this text, and launch.h calls `launch`. The kernel runs as its translation to
Triton, as the torch version in its slot, or else on the host.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import inspect
import json
import linecache
import os
import re
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .scalars import in_turns, on_scalars

_MOST_LANES = 256  # so that a long kernel's vectors fit in the Unified Buffer
_TO_DEVICE, _TO_HOST = 1, 2
_EMULATOR = Path(os.environ.get("ASCEND_HOME_PATH", ""), "lib64", "libnpuport_simt.so")
_NOT_ON_THE_CHIP = ("", "float64", "uint16")

_PRELUDE = """\
import triton
import triton.language as tl
try:
    from triton.language.extra.cann import libdevice
except ImportError:
    from triton.language.extra.ascend import libdevice

@triton.jit
def divide(a, b):
    if (a + b).dtype.is_floating():
        quotient = a / b
    else:
        quotient = a // b
    return quotient

@triton.jit
def spill_store(place, value):
    if value.dtype.is_floating():
        bits = value.to(tl.float32).to(tl.int32, bitcast=True).to(tl.int64)
    else:
        bits = value.to(tl.int64)
    tl.store(place, bits)

@triton.jit
def spill_load(place, like):
    bits = tl.load(place)
    if like.dtype.is_floating():
        value = bits.to(tl.int32).to(tl.float32, bitcast=True).to(like.dtype)
    else:
        value = bits.to(like.dtype)
    return value

"""


class _Argument(NamedTuple):
    kind: str
    """number, type, pointer or input (to constants); shared, local or dynamic for scratch."""
    dtype: str
    value: Any

    @property
    def is_pointer(self) -> bool:
        return self.kind in ("pointer", "input")

    @property
    def number(self) -> Any:
        return float.fromhex(self.value) if isinstance(self.value, str) else self.value

    @property
    def is_on_the_chip(self) -> bool:
        is_narrowed = self.kind in ("number", "type") and self.dtype == "float64"
        return is_narrowed or self.dtype not in _NOT_ON_THE_CHIP


class _Launch(NamedTuple):
    grid: list[int]
    block: list[int]
    shared_bytes: int
    stream: int
    translated: list[Any] | None
    """The arguments of the translation, if there is one."""
    given: list[Any]
    """Those of the kernel itself."""
    allocations: list[list[int]]
    """The start and the size of each that the extension has made itself."""
    on_host: list[int]
    """A function of C++ that runs the kernel there, and its first argument."""


class _ForTriton:
    """All that Triton asks of a tensor."""

    def __init__(self, address: int, dtype: torch.dtype) -> None:
        self.data_ptr, self.dtype = lambda: address, dtype


def _npu() -> Any:
    return vars(torch)["npu"]


@functools.lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def _defined(source: str, is_triton: bool) -> dict[str, Any]:
    text = _PRELUDE + source if is_triton else source
    # Triton reads a kernel's source.
    name = f"<kernel {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    scope: dict[str, Any] = {"__name__": __name__, "torch": torch}
    exec(compile(text, name, "exec"), scope)
    if is_triton:
        parameters = inspect.signature(scope["kernel"]).parameters.values()
        # Triton would make a Python number of an argument that is 1.
        plain = [each.name for each in parameters if each.annotation is each.empty]
        scope["kernel"] = scope["triton"].jit(scope["kernel"], do_not_specialize=plain)
    return scope


def _start(
    name: str,
    source: str,
    arguments: list[Any],
    shared: dict[int, str],
    programs: int,
    **sizes: Any,
) -> None:
    """Huawei's compiler fails on most loops that carry vectors, so there threads go one by one.

    The emulator has the compiler check that form, and runs the wide one, which it does far sooner.
    """
    narrow, narrow_sizes = source, dict(sizes)
    if " while " in source and "THREADS_COOPERATE" in _defined(source, True):
        source = source.replace("def kernel(", "def kernel(spill_area, ")
        narrow, count = in_turns(source, tuple(shared.items()))
        arguments = [_memory(count * programs * sizes["LANES"], torch.int64), *arguments]
    elif " while " in source:
        narrow = on_scalars(source, "0")
        narrow_sizes = {"PARTS": arguments[-3] * arguments[-2] * arguments[-1], "LANES": 1}
    kernel, for_a_card = (_defined(each, True)["kernel"] for each in (source, narrow))
    kernel.__name__ = for_a_card.__name__ = re.sub(r"\W+", "_", name).strip("_")
    if _EMULATOR.exists():
        kernel[(programs,)](*arguments, **sizes, compiled_as=(for_a_card, narrow_sizes))
    else:
        for_a_card[(programs,)](*arguments, **narrow_sizes)


def _memory(count: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(max(count, 1), dtype=dtype, device="npu")


def _run_translation(name: str, source: str, launch: _Launch) -> None:
    scope = _defined(source, True)
    threads = launch.block[0] * launch.block[1] * launch.block[2]
    lanes = max(1 << (threads - 1).bit_length(), 8)
    if not scope.get("THREADS_COOPERATE"):
        lanes = min(lanes, _MOST_LANES)
    parts = -(-threads // lanes)
    tasks = launch.grid[0] * launch.grid[1] * launch.grid[2] * parts
    cores = _npu().get_device_properties(_npu().current_device()).vector_core_num
    programs = min(tasks, cores)

    dynamic_bytes, dynamic = -(-max(launch.shared_bytes, 1) // 32) * 32, None
    arguments: list[Any] = []
    shared: dict[int, str] = {}
    for each in map(_Argument._make, launch.translated or ()):
        if each.kind in ("shared", "dynamic"):
            shared[len(arguments)] = str(len(arguments)) if each.kind == "shared" else each.kind
        dtype = getattr(torch, each.dtype.replace("float64", "float32"))
        if each.kind == "number":
            arguments.append(each.number)
        elif each.kind == "type":
            name_in_triton = str(dtype)[len("torch.") :].replace("bool", "int1")
            arguments.append(getattr(scope["tl"], name_in_triton))
        elif each.is_pointer:
            arguments.append(_ForTriton(each.value, dtype) if each.value else _memory(lanes, dtype))
        elif each.kind == "dynamic":
            if dynamic is None:
                dynamic = _memory(programs * dynamic_bytes, torch.uint8)
            arguments += [dynamic.view(dtype), dynamic_bytes // dtype.itemsize]
        else:
            count = each.value * (lanes if each.kind == "local" else 1)
            arguments += [_memory(programs * count, dtype), count]
    arguments += [*launch.grid, *launch.block]
    _start(name, source, arguments, shared, programs, PARTS=parts, LANES=lanes)


def _allocations(launch: _Launch) -> list[range]:
    found = [range(start, start + size) for start, size in launch.allocations]
    for segment in _npu().memory_snapshot():
        start = segment["address"]
        for block in segment["blocks"]:
            if block["state"] != "inactive":
                found.append(range(start, start + block["requested_size"]))
            start += block["size"]
    return found


def _holder(address: int, allocations: list[range]) -> range:
    """The allocation of a pointer, which may be to its end. Null is in an empty one."""
    holders = [each for each in allocations if each.start <= address <= each.stop]
    if address and not holders:
        raise ValueError("it was given a pointer to memory that is not the device's")
    return max(holders, key=lambda each: each.start, default=range(0))


def _run_slot(kernel: Any, launch: _Launch) -> None:
    import torch_npu

    allocations, device = _allocations(launch), torch.device("npu", _npu().current_device())

    def as_torch(each: _Argument) -> Any:
        if not each.is_pointer:
            return each.number
        if not each.value:
            return None
        dtype = getattr(torch, each.dtype or "uint8")
        size = _holder(each.value, allocations).stop - each.value
        storage = torch_npu._C._construct_storage_from_data_pointer(each.value, device, size)
        empty = torch.empty(0, dtype=dtype, device=device)
        return empty.set_(storage, 0, (size // dtype.itemsize,), (1,))

    with torch.no_grad():
        kernel(launch.grid, launch.block, *(as_torch(_Argument(*each)) for each in launch.given))


def _copy(to: int, source: int, size: int, kind: int) -> None:
    count = ctypes.c_size_t(size)
    copy = ctypes.CDLL("libascendcl.so").aclrtMemcpy
    if size and (error := copy(ctypes.c_void_p(to), count, ctypes.c_void_p(source), count, kind)):
        raise RuntimeError(f"a copy between the host and the device failed with {error}")


def _run_on_host(launch: _Launch) -> None:
    """On a copy of each allocation that it has a pointer into."""
    _npu().synchronize()
    allocations = _allocations(launch)
    pointers = [each for each in map(_Argument._make, launch.given) if each.is_pointer]
    holders = [_holder(each.value, allocations) for each in pointers]
    # With room behind it, as torch leaves on the device: kernels often read a little too far.
    copies = {
        held: torch.zeros(len(held) + 512, dtype=torch.uint8, device="cpu") for held in holders
    }
    for held, copy in copies.items():
        _copy(copy.data_ptr(), held.start, len(held), _TO_HOST)
    moved = [
        each.value and copies[held].data_ptr() + each.value - held.start
        for each, held in zip(pointers, holders)  # noqa: B905 (Python 3.8)
    ]
    function, context = launch.on_host
    run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(function)
    run(context, (ctypes.c_void_p * len(moved))(*moved))
    for held in {held for each, held in zip(pointers, holders) if each.kind == "pointer"}:  # noqa: B905
        _copy(held.start, copies[held].data_ptr(), len(held), _TO_DEVICE)


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _say_it_runs_on_the_host(name: str, file: bytes, line: int) -> None:
    warnings.warn(f"the kernel {name} runs on the host, which is slow", stacklevel=1)
    if _EMULATOR.exists():
        report = ctypes.CDLL(str(_EMULATOR)).npuport_simt_report_v1
        report(os.fsencode(os.path.realpath(file)), line, b"kernel-on-host", name.encode())


def _on_stream(handle: int) -> Any:
    npu = _npu()
    if handle == npu.current_stream().npu_stream:
        return contextlib.nullcontext()
    is_default = handle in (0, npu.default_stream().npu_stream)
    return npu.stream(npu.default_stream() if is_default else npu.ExternalStream(handle))


def launch(name: str, file: bytes, line: int, source: str, description: str) -> str:
    """Gives the text of the error, if there is one."""
    try:
        launch = _Launch(*json.loads(description))
        if 0 in launch.grid or 0 in launch.block:
            return ""
        sys.audit("npu_port.launch", file, line)  # For a verification's coverage.
        with _on_stream(launch.stream):
            if launch.translated is None and "kernel" in _defined(source, False):
                _run_slot(_defined(source, False)["kernel"], launch)
            elif launch.translated is not None and all(
                _Argument(*each).is_on_the_chip for each in launch.translated
            ):
                _run_translation(name, source, launch)
            else:
                _say_it_runs_on_the_host(name, file, line)
                _run_on_host(launch)
    except Exception:
        return traceback.format_exc()
    return ""
