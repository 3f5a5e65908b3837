"""Fakes `torch.cuda` and `torch.accelerator` as they look on a machine with Ampere GPUs."""

import time
from collections import defaultdict
from contextlib import ContextDecorator, nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from ..frames import caller
from ..patching import Function, in_every_thread, patch
from ..record.recorder import Recorder
from ..shim_state import capturing, device_index, mark
from . import distributed, graphs, legacy, replicas
from .caller_filter import caller_sees_gpu
from .tensors import FakeCudaMode
from .visibility import visible

# Programs size their caches by the free memory, and the host has to hold those.
_MEMORY = 2**31
_NAME = "CPU in place of a GPU"
_DO_NOTHING = (
    *("init", "synchronize", "empty_cache", "ipc_collect", "set_stream", "set_sync_debug_mode"),
    *("reset_peak_memory_stats", "reset_max_memory_allocated", "reset_max_memory_cached"),
    *("reset_accumulated_memory_stats", "set_per_process_memory_fraction"),
    *("manual_seed", "manual_seed_all", "seed", "seed_all", "set_rng_state", "set_rng_state_all"),
)
_READ_ZERO = (
    *("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"),
    *("memory_cached", "max_memory_cached", "utilization"),
)


class Event:
    def __init__(self, *args: object, **kwargs: object) -> None:
        self._time = 0.0

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        return (end_event._time - self._time) * 1000

    def query(self) -> bool:
        return True

    def wait(self, stream: object = None) -> None:
        """The CPU has finished each call by the time that it returns."""

    synchronize = wait


class Stream(torch.Stream):
    """A CPU stream, on which all work is finished at once."""

    cuda_stream = 0

    def __new__(cls, *args: object, **kwargs: object) -> "Stream":
        return super().__new__(cls, device="cpu")

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def synchronize(self, other: object = None) -> None:
        pass

    wait_stream = wait_event = synchronize  # type: ignore[assignment]


def install(recorder: Recorder) -> None:
    mode = FakeCudaMode()
    _fake_devices(mode, recorder.plan.shim_devices)
    _fake_serialisation(mode)
    _fake_version(recorder)
    legacy.install()
    distributed.install()
    replicas.install()

    # On a GPU a program may allow only the kernels that the CPU lacks.
    @patch(torch._C, "_set_sdp_use_math")
    def keep_plain_attention(original: Function, enabled: bool) -> None:
        original(True)

    in_every_thread(mode)


def _fake(owner: object, name: str, fake: Function) -> None:
    @patch(owner, name)
    def choose(original: Function, *args: Any, **kwargs: Any) -> Any:
        return (fake if caller_sees_gpu() else original)(*args, **kwargs)


def _answer(owner: object, **answers: object) -> None:
    for name, answer in answers.items():
        if hasattr(owner, name):
            _fake(owner, name, lambda *args, _answer=answer, **kwargs: _answer)


def _fake_devices(mode: FakeCudaMode, count: int) -> None:
    def set_device(device: object) -> int:
        before, index = mode.current_device, mode.index_of(device)
        if index is not None and index >= 0:
            mode.current_device = index
        return before

    def device_count() -> int:
        """transformers' Trainer multiplies its batch by the number of GPUs, but takes one NPU."""
        is_for_trainer = caller().f_globals.get("__name__") == "transformers.training_args"
        return min(visible(count), 1) if is_for_trainer else visible(count)

    stream = Stream()
    for module in (torch.cuda, torch.cuda.memory, torch.cuda.random, torch.accelerator):
        _answer(module, **dict.fromkeys(_DO_NOTHING), **dict.fromkeys(_READ_ZERO, 0))
        _answer(
            module,
            current_stream=stream,
            default_stream=stream,
            mem_get_info=(_MEMORY, _MEMORY),
            memory_stats=defaultdict(int),
            memory_summary="",
            get_rng_state=torch.zeros(16, dtype=torch.uint8),
            get_rng_state_all=[torch.zeros(16, dtype=torch.uint8)] * count,
        )
    for module in torch.cuda, torch.accelerator:
        _fake(module, "device_count", device_count)
        _fake(module, "is_available", lambda: visible(count) > 0)
    _answer(
        torch.cuda,
        is_initialized=True,
        is_bf16_supported=True,
        get_device_name=_NAME,
        get_device_capability=(8, 0),
        get_device_properties=SimpleNamespace(
            name=_NAME, major=8, minor=0, total_memory=_MEMORY, multi_processor_count=108
        ),
        graph_pool_handle=(0, 0),
        stream=nullcontext(),
    )
    _answer(torch.cuda.nvtx, range_push=0, range_pop=0, mark=None, range=_Ignored())
    _answer(torch.cuda.profiler, start=None, stop=None, profile=nullcontext())
    _answer(torch.accelerator, current_accelerator=torch.device("cuda"))
    _fake(torch.cuda, "set_device", set_device)
    _fake(torch.accelerator, "set_device_index", set_device)
    _fake(torch.cuda, "current_device", lambda: mode.current_device)
    _fake(torch.accelerator, "current_device_index", lambda: mode.current_device)
    for module in torch.cuda, torch.cuda.random:
        _fake(module, "initial_seed", torch.initial_seed)
    _fake(torch.cuda, "is_current_stream_capturing", capturing)
    _fake(torch.cuda, "device_of", lambda tensor: torch.cuda.device(device_index(tensor)))
    _fake(torch.cuda, "make_graphed_callables", lambda callables, *args, **kwargs: callables)
    # `with torch.cuda.device(...)` is made of these two.
    vars(torch.cuda).update(_exchange_device=set_device, _maybe_exchange_device=set_device)
    patch(torch.cuda.device, "__init__")(lambda _, self, device: setattr(self, "idx", device))
    vars(torch.cuda).update(
        Event=Event, Stream=Stream, CUDAGraph=graphs.CUDAGraph, graph=graphs.Capture
    )


class _Ignored(ContextDecorator, nullcontext[None]):
    """A context, or a decorator, that does nothing however often it is used."""


def _fake_serialisation(mode: FakeCudaMode) -> None:
    def tag(storage: Any) -> str | None:
        index = device_index(storage)
        return None if index is None else f"cuda:{index}"

    def restore(storage: Any, location: object) -> Any:
        index = mode.index_of(location)
        if index is None:
            return None
        mark(storage, index)
        return storage

    torch.serialization.register_package(0, tag, restore)

    @patch(torch.UntypedStorage, "cuda")
    def to_gpu(original: Function, storage: Any, device: object = None, *args: object) -> Any:
        return restore(storage.clone(), "cuda" if device is None else device)


def _fake_version(recorder: Recorder) -> None:
    """Libraries load their CUDA builds by this number, so only the project is shown one."""
    built_for = vars(torch.version).pop("cuda")

    def attribute(name: str) -> str | None:
        if name != "cuda":
            raise AttributeError(f"module 'torch.version' has no attribute '{name}'")
        return built_for or ("12.8" if recorder.project.owns(caller()) else None)

    vars(torch.version)["__getattr__"] = attribute
