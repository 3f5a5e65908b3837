"""torch.cuda's names, on a CPU."""

from __future__ import annotations

import collections
import contextlib
import os
import pickle
import platform
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .lookup import _provides
from .selection import DEVICE


def _constant(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


class _HostEvent:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._time = time.perf_counter()

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end_event: _HostEvent) -> float:
        return (end_event._time - self._time) * 1000

    wait = synchronize = _constant(None)
    query = _constant(True)


class _HostStream(contextlib.nullcontext):  # type: ignore[type-arg]
    device = torch.device("cpu")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(self)

    def record_event(self, event: Any = None) -> Any:
        event = event or _HostEvent()
        event.record()
        return event

    wait_event = wait_stream = synchronize = _constant(None)
    query = _constant(True)


def _host_memory(device: Any = None) -> tuple[int, int]:
    page = os.sysconf("SC_PAGE_SIZE")
    return page * os.sysconf("SC_AVPHYS_PAGES"), page * os.sysconf("SC_PHYS_PAGES")


def _host_snapshot(*args: Any, **kwargs: Any) -> dict[str, list[Any]]:
    return {"segments": [], "device_traces": []}


def _dump_host_snapshot(filename: Any = "dump_snapshot.pickle", *args: Any, **kwargs: Any) -> None:
    Path(filename).write_bytes(pickle.dumps(_host_snapshot()))


def _host_runtime() -> Any:
    constants: list[tuple[Any, str]] = [
        (False, "is_available is_initialized can_device_access_peer"),
        (True, "is_bf16_supported"),
        (0, "device_count current_device utilization get_sync_debug_mode"),
        (0, "memory_allocated memory_reserved memory_cached"),
        (0, "max_memory_allocated max_memory_reserved max_memory_cached"),
        (1.0, "get_per_process_memory_fraction"),
        ("", "memory_summary"),
        ((), "memory_snapshot get_rng_state_all"),
        (None, "init set_device synchronize set_stream set_sync_debug_mode graph_pool_handle"),
        (None, "empty_cache ipc_collect set_per_process_memory_fraction"),
        (None, "reset_peak_memory_stats reset_accumulated_memory_stats"),
        (None, "reset_max_memory_allocated reset_max_memory_cached"),
        (None, "_record_memory_history"),
        # The CPU's generator is torch.manual_seed's to set, and these must not disturb it.
        (None, "manual_seed manual_seed_all seed seed_all set_rng_state set_rng_state_all"),
        (platform.machine(), "get_device_name"),
        (_HostStream(), "current_stream default_stream"),
        (contextlib.nullcontext(), "device device_of stream StreamContext"),
    ]
    host = types.SimpleNamespace(
        Stream=_HostStream,
        Event=_HostEvent,
        _snapshot=_host_snapshot,
        _dump_snapshot=_dump_host_snapshot,
        make_graphed_callables=lambda callables, *args, **kwargs: callables,
        initial_seed=torch.initial_seed,
        default_generators=(torch.default_generator,),
        get_rng_state=lambda device=None: torch.get_rng_state(),
        mem_get_info=_host_memory,
        memory_stats=lambda device=None: collections.defaultdict(int),
        memory_stats_as_nested_dict=lambda device=None: {},
        get_device_properties=lambda device=None: types.SimpleNamespace(
            name=platform.machine(), total_memory=_host_memory()[1]
        ),
    )
    for value, names in constants:
        vars(host).update(dict.fromkeys(names.split(), _constant(value)))
    return host


_runtime: Any = _host_runtime() if DEVICE == "cpu" else getattr(torch, DEVICE)


@_provides("*")
def _from_runtime(name: str) -> Any:
    if DEVICE == "cpu" and name.endswith("Tensor"):
        return getattr(torch, name)
    for owner in (_runtime, getattr(_runtime, "memory", None)):
        if hasattr(owner, name):
            return getattr(owner, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r} on {DEVICE}")
