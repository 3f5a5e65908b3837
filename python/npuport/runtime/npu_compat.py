"""Lets one program run on an Ascend NPU, on a CUDA GPU and on a CPU. Written by npuport.

It stands in for torch.cuda: `npu_compat.synchronize()`, `npu_compat.Stream` and the like are
torch.npu's on an NPU, torch.cuda's own on a GPU, and plain replacements on a CPU. It needs torch,
and torch_npu on an NPU. Set NPU_COMPAT_DEVICE to npu, cuda or cpu to choose the device yourself.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib.metadata
import importlib.util
import os
import platform
import runpy
import time
import types
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def _find_device() -> str:
    chosen = os.environ.get("NPU_COMPAT_DEVICE")
    if chosen and chosen not in ("npu", "cuda", "cpu"):
        raise ValueError(f"NPU_COMPAT_DEVICE must be npu, cuda or cpu, not {chosen!r}")
    # Counting devices starts no driver, so the program can still choose its devices, or fork.
    may_be_npu = chosen in (None, "", "npu") and importlib.util.find_spec("torch_npu")
    if may_be_npu and importlib.import_module("torch_npu").npu.device_count():
        return "npu"
    if chosen in (None, "", "cuda") and torch.cuda.device_count():
        return "cuda"
    if chosen in ("npu", "cuda"):
        raise RuntimeError(f"NPU_COMPAT_DEVICE is {chosen}, but torch finds no such device")
    return "cpu"


DEVICE = _find_device()
"""Where the program runs: "npu", "cuda" or "cpu"."""
ACCELERATOR = "npu" if DEVICE == "npu" else "cuda"
"""What to compare a device's type with. Unlike DEVICE, it never equals "cpu"."""
BACKEND = {"npu": "hccl", "cuda": "nccl", "cpu": "gloo"}[DEVICE]
VISIBLE_DEVICES = "ASCEND_RT_VISIBLE_DEVICES" if DEVICE == "npu" else "CUDA_VISIBLE_DEVICES"

_ON_NPU = DEVICE == "npu"


# Devices


def get_device(device: Any = "cuda") -> Any:
    """This host's counterpart of a CUDA device: "npu", "cuda" or "cpu", with its number if any.

    It takes a string, a number or a torch.device. Anything else comes back as it is.
    """
    if isinstance(device, torch.device):
        return torch.device(get_device(str(device)))
    if isinstance(device, int):
        device = "cpu" if device < 0 else f"cuda:{device}"
    if not isinstance(device, str) or device.partition(":")[0] != "cuda":
        return device
    return DEVICE + device[len("cuda") :] if _runtime.is_available() else "cpu"


def to_device(value: Any, device: Any = None, *args: Any, **kwargs: Any) -> Any:
    """`value.cuda(device)` for any device: it moves a tensor, a module or a storage."""
    own_method = getattr(getattr(type(value), "cuda", None), "__module__", None) or "torch"
    if DEVICE == "cuda" or own_method.partition(".")[0] not in ("torch", "torch_npu"):
        return value.cuda(*(() if device is None and not args else (device, *args)), **kwargs)
    if args:
        kwargs["non_blocking"] = args[0]
    target = torch.device(get_device("cuda" if device is None else device))
    if torch.is_storage(value):
        return value.npu(target.index) if _ON_NPU else value  # type: ignore[union-attr]
    return value.to(target, **kwargs)


def on_accelerator(tensor: torch.Tensor) -> bool:
    """`tensor.is_cuda`, for an NPU too."""
    return tensor.is_cuda or tensor.device.type == "npu"


def on_device(tensor: torch.Tensor) -> bool:
    """Whether the tensor is where the program runs, be that the CPU."""
    return tensor.device.type == DEVICE


def unless_cpu(value: Any) -> Any:
    return None if DEVICE == "cpu" else value


def pin_memory(tensor: Any) -> Any:
    return tensor if DEVICE == "cpu" else tensor.pin_memory()


def record_stream(tensor: Any, stream: Any) -> None:
    if DEVICE != "cpu":
        tensor.record_stream(stream)


MAP_LOCATION = {
    f"{kind}{number}": "cpu" if DEVICE == "cpu" else f"{DEVICE}{number}"
    for kind in ("cuda", "npu")
    for number in ("", *(f":{index}" for index in range(16)))
}
"""For torch.load: what was saved from an accelerator goes to this host's."""


# Dtypes


def narrow(tensor: torch.Tensor) -> torch.Tensor:
    """On an NPU, float64 becomes float32 and complex128 complex64. Elsewhere nothing changes."""
    narrower = {torch.float64: torch.float32, torch.complex128: torch.complex64}
    return tensor.to(narrower.get(tensor.dtype, tensor.dtype)) if _ON_NPU else tensor


def rotate(left: Any, right: Any) -> torch.Tensor:
    """`torch.view_as_real(left * right)`, in real arithmetic on an NPU."""
    if not (_ON_NPU and all(torch.is_tensor(z) and z.is_complex() for z in (left, right))):
        return torch.view_as_real(left * right)
    a, b = torch.view_as_real(left.resolve_conj()).unbind(-1)
    c, d = torch.view_as_real(right.resolve_conj()).unbind(-1)
    return torch.stack((a * c - b * d, a * d + b * c), -1)


def _gelu(input: torch.Tensor, approximate: str = "none") -> Any:
    """F.gelu, whose `approximate` torch_npu drops on most chips."""
    form = torch.ops.npu.npu_gelu if input.device.type == "npu" else torch.nn.functional.gelu
    return form(input, approximate=approximate)


class _GELU(torch.nn.GELU):
    def forward(self, input: torch.Tensor) -> Any:
        return _gelu(input, self.approximate)


gelu = _gelu if _ON_NPU else torch.nn.functional.gelu
GELU = _GELU if _ON_NPU else torch.nn.GELU


def indexable(table: Any) -> Any:
    """Something to index as `table`. An NPU indexes a complex tensor only by its real view."""
    is_complex = torch.is_tensor(table) and table.device.type == "npu" and table.is_complex()
    return _ComplexTable(table) if is_complex else table


class _ComplexTable:
    def __init__(self, table: torch.Tensor) -> None:
        self._pairs = torch.view_as_real(table.resolve_conj())

    def __getitem__(self, index: Any) -> torch.Tensor:
        parts = index if isinstance(index, tuple) else (index,)
        return torch.view_as_complex(self._pairs[(*parts, slice(None))].contiguous())


def get_type_name(name: str) -> str:
    """What `Tensor.type()` says here of a tensor that on a GPU is, say, torch.cuda.FloatTensor."""
    return name.replace("cuda.", "" if DEVICE == "cpu" else f"{DEVICE}.")


def _new_on_default_device(cls: Any, *args: Any, **kwargs: Any) -> Any:
    made = super(torch.Tensor, cls).__new__(cls, *args, **kwargs)
    placed = cls is not torch.Tensor or "device" in kwargs or any(map(torch.is_tensor, args))
    return made if placed else made.to(torch.get_default_device())


def set_default_tensor_type(tensor_type: Any) -> None:
    """A default type on an NPU holds until the next is set, be that by torch's own function."""
    on_npu = _ON_NPU and getattr(tensor_type, "is_npu", False)
    torch.set_default_tensor_type(torch.FloatTensor if on_npu else tensor_type)
    if not on_npu:
        return
    original = torch.set_default_tensor_type

    def set_next(t: Any, /) -> None:
        if torch.set_default_tensor_type is set_next:
            torch.set_default_tensor_type = original
            del torch.Tensor.__new__
            torch.set_default_device(None)
        original(t)

    torch.set_default_dtype(tensor_type.dtype)
    torch.set_default_device("npu")
    # `torch.Tensor(2, 3)` follows a default type, but no default device.
    torch.Tensor.__new__ = staticmethod(_new_on_default_device)  # type: ignore[method-assign]
    torch.set_default_tensor_type = set_next


# Mixed precision


def autocast(enabled: bool = True, dtype: Any = torch.float16, cache_enabled: bool = True) -> Any:
    return torch.autocast(DEVICE, dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


def is_autocast_enabled() -> bool:
    return torch.is_autocast_enabled() if DEVICE == "cuda" else torch.is_autocast_enabled(DEVICE)


def get_autocast_gpu_dtype() -> torch.dtype:
    if DEVICE == "cuda":
        return torch.get_autocast_gpu_dtype()
    return torch.get_autocast_dtype(DEVICE)


if DEVICE == "cuda":
    GradScaler: Any = torch.cuda.amp.GradScaler
    custom_fwd: Any = torch.cuda.amp.custom_fwd
    custom_bwd: Any = torch.cuda.amp.custom_bwd
else:

    class _GradScaler(torch.amp.GradScaler):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(DEVICE, *args, **kwargs)

    GradScaler = _GradScaler
    custom_fwd = functools.partial(torch.amp.custom_fwd, device_type=DEVICE)
    custom_bwd = functools.partial(torch.amp.custom_bwd, device_type=DEVICE)

amp = types.SimpleNamespace(
    autocast=autocast, GradScaler=GradScaler, custom_fwd=custom_fwd, custom_bwd=custom_bwd
)


# Capabilities


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """Off CUDA, that of the first GPU with bfloat16, or of the last without it."""
    if DEVICE == "cuda":
        return torch.cuda.get_device_capability(device)
    return (8, 0) if _runtime.is_bf16_supported() else (7, 0)


def get_device_properties(device: Any = None) -> Any:
    if DEVICE == "cuda":
        return torch.cuda.get_device_properties(device)
    real = _runtime.get_device_properties(device)
    fields = {name: getattr(real, name) for name in dir(real) if not name.startswith("_")}
    fields["major"], fields["minor"] = get_device_capability()
    fields["multi_processor_count"] = fields.get("vector_core_num") or os.cpu_count()
    return types.SimpleNamespace(**fields)


def compile(model: Any = None, **options: Any) -> Any:
    """torch.compile. On an NPU its default backend needs triton-ascend, or nothing is compiled."""
    if _ON_NPU and options.get("backend", "inductor") == "inductor":
        try:
            importlib.metadata.version("triton-ascend")
        except importlib.metadata.PackageNotFoundError:
            warnings.warn("triton-ascend is not installed, so nothing is compiled", stacklevel=1)
            # A compiled module keeps its wrapper, on which the keys of checkpoints depend.
            if not isinstance(model, torch.nn.Module):
                return (lambda function: compile(function)) if model is None else model
            return torch.compile(model, backend="eager")
    return torch.compile(model, **options)


def fork_rng(devices: Any = None, enabled: bool = True) -> Any:
    if DEVICE == "cuda":
        return torch.random.fork_rng(devices, enabled)
    return torch.random.fork_rng(devices if _ON_NPU else [], enabled, device_type=ACCELERATOR)


# Several devices


def get_backend(backend: Any) -> Any:
    """This host's counterpart of "nccl", or of a list such as "cpu:gloo,cuda:nccl"."""
    if DEVICE == "cuda" or not isinstance(backend, str) or "nccl" not in backend.lower():
        return backend
    return backend.lower().replace("cuda:", "npu:").replace("nccl", "hccl") if _ON_NPU else "gloo"


def is_nccl_available() -> bool:
    return DEVICE != "cpu" and bool(dist.is_backend_available(BACKEND))


def all_reduce(tensor: Any, op: Any = None, group: Any = None, async_op: bool = False) -> Any:
    """dist.all_reduce, for float64 on an NPU too."""
    op = dist.ReduceOp.SUM if op is None else op
    if tensor.dtype != torch.float64 or tensor.device.type != "npu":
        return dist.all_reduce(tensor, op, group, async_op)
    return _reduce_on_host(tensor, op, group, async_op, keep=True)


def reduce(tensor: Any, dst: int, op: Any = None, group: Any = None, async_op: bool = False) -> Any:
    """dist.reduce, for float64 on an NPU too."""
    op = dist.ReduceOp.SUM if op is None else op
    if tensor.dtype != torch.float64 or tensor.device.type != "npu":
        return dist.reduce(tensor, dst, op, group, async_op)
    return _reduce_on_host(tensor, op, group, async_op, keep=dist.get_rank() == dst)


def _reduce_on_host(tensor: Any, op: Any, group: Any, async_op: bool, keep: bool) -> Any:
    """HCCL cannot add float64, but it can carry the same bits as int64."""
    names = {"SUM": "sum", "AVG": "mean", "PRODUCT": "prod", "MIN": "amin", "MAX": "amax"}
    methods = [method for name, method in names.items() if op == getattr(dist.ReduceOp, name)]
    if not methods:
        raise ValueError(f"cannot reduce float64 by {op}")
    bits = tensor.detach().cpu().reshape(-1).view(torch.int64).to(tensor.device)
    gathered = [torch.empty_like(bits) for _ in range(dist.get_world_size(group))]
    work = dist.all_gather(gathered, bits, group, async_op=True)
    work.wait()
    if keep:
        values = torch.stack([part.cpu() for part in gathered]).view(torch.float64)
        tensor.detach().copy_(getattr(values, methods[0])(0).view(tensor.shape))
    return work if async_op else None


class _SingleDevice(torch.nn.DataParallel):  # type: ignore[type-arg]
    """DataParallel on one NPU: the same attributes and keys, and inputs are moved to it."""

    def __init__(
        self, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        torch.nn.Module.__init__(self)
        first = torch.device(get_device(device_ids[0] if device_ids else 0))
        self.module, self.dim = module.to(first), dim
        self.device_ids, self.output_device, self.src_device_obj = [first.index], first.index, first

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree_map(
            lambda x: x.to(self.src_device_obj) if torch.is_tensor(x) else x, (args, kwargs)
        )
        return self.module(*args, **kwargs)


DataParallel: Any = _SingleDevice if _ON_NPU else torch.nn.DataParallel


# torch.cuda's names, on a CPU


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


class _HostGraph(TorchDispatchMode):
    """Records operators, and replays them on the same tensors. Capturing changes no input."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._steps: list[tuple[Any, Any, Any, Any]] = []
        self._overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        for position, parameter in enumerate(func._schema.arguments):
            if parameter.alias_info and parameter.alias_info.is_write:
                value = args[position] if position < len(args) else kwargs.get(parameter.name)
                self._overwritten += [(tensor, tensor.clone()) for tensor in _tensors_in(value)]
        result = func(*args, **kwargs)
        if torch.Tag.inplace_view not in func.tags:
            self._steps.append((func, args, kwargs, result))
        return result

    def capture_begin(self, *args: Any, **kwargs: Any) -> None:
        self.__enter__()  # type: ignore[no-untyped-call]

    def capture_end(self) -> None:
        self.__exit__(None, None, None)  # type: ignore[no-untyped-call]
        while self._overwritten:
            tensor, earlier = self._overwritten.pop()
            if tensor.shape == earlier.shape:
                tensor.data.copy_(earlier)

    @torch.inference_mode()
    def replay(self) -> None:
        for func, args, kwargs, result in self._steps:
            for kept, new in zip(_tensors_in(result), _tensors_in(func(*args, **kwargs))):  # noqa: B905
                if kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)

    def reset(self) -> None:
        self._steps.clear()

    pool = _constant(None)


def _tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_flatten(value)[0] if torch.is_tensor(leaf)]


@contextlib.contextmanager
def _capture_on_host(graph: _HostGraph, *args: Any, **kwargs: Any) -> Iterator[None]:
    graph.capture_begin()
    try:
        yield
    finally:
        graph.capture_end()


def _host_memory(device: Any = None) -> tuple[int, int]:
    page = os.sysconf("SC_PAGE_SIZE")
    return page * os.sysconf("SC_AVPHYS_PAGES"), page * os.sysconf("SC_PHYS_PAGES")


def _host_runtime() -> Any:
    constants: list[tuple[Any, str]] = [
        (False, "is_available is_initialized is_current_stream_capturing can_device_access_peer"),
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
        (None, "_record_memory_history _dump_snapshot _snapshot"),
        # The CPU's generator is torch.manual_seed's to set, and these must not disturb it.
        (None, "manual_seed manual_seed_all seed seed_all set_rng_state set_rng_state_all"),
        (platform.machine(), "get_device_name"),
        (_HostStream(), "current_stream default_stream"),
        (contextlib.nullcontext(), "device device_of stream StreamContext"),
    ]
    host = types.SimpleNamespace(
        Stream=_HostStream,
        Event=_HostEvent,
        CUDAGraph=_HostGraph,
        graph=_capture_on_host,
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


# Profiling


def _find_nvtx() -> Any:
    if DEVICE == "cuda":
        return torch.cuda.nvtx
    names = ("range_push", "range_pop", "range_start", "range_end", "mark")
    marks: Any = types.SimpleNamespace(
        **{name: getattr(_runtime.mstx, name) if _ON_NPU else _constant(0) for name in names}
    )

    @contextlib.contextmanager
    def mark_range(message: str, *args: Any, **kwargs: Any) -> Iterator[None]:
        marks.range_push(message.format(*args, **kwargs))
        try:
            yield
        finally:
            marks.range_pop()

    marks.range = mark_range
    return marks


nvtx = _find_nvtx()


def _from_profiler(name: str) -> Any:
    found = getattr(importlib.import_module(f"torch{'_npu' * _ON_NPU}.profiler"), name)
    if _ON_NPU and name == "ProfilerActivity":
        return types.SimpleNamespace(CPU=found.CPU, CUDA=found.NPU)
    return found


@functools.lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def _builder() -> dict[str, Any]:
    """What builds the port's C++. It lies with the headers, at the project's root."""
    for folder in Path(__file__).absolute().parents:
        if (script := folder / "npu_include" / "build.py").is_file():
            return runpy.run_path(str(script), {"DEVICE": DEVICE})
    raise ImportError(f"building this port's C++ needs its folder npu_include, above {__file__}")


def __getattr__(name: str) -> Any:
    """The rest of torch.cuda's names, and those that would start the device if made at import."""
    if name == "BFLOAT16":
        return torch.float16 if _ON_NPU and not _runtime.is_bf16_supported() else torch.bfloat16
    if name in ("CUDAExtension", "CUDA_HOME", "load_extension", "load_inline"):
        return _builder()[name]
    if name.startswith("nvtx_"):
        return getattr(nvtx, name[len("nvtx_") :])
    if name == "OutOfMemoryError":
        return torch.cuda.OutOfMemoryError
    if name in ("profile", "schedule", "tensorboard_trace_handler", "ProfilerActivity"):
        return _from_profiler(name)
    if DEVICE == "cpu" and name.endswith("Tensor"):
        return getattr(torch, name)
    own_name = "NPUGraph" if _ON_NPU and name == "CUDAGraph" else name
    for owner in (_runtime, getattr(_runtime, "memory", None)):
        if not name.startswith("__") and hasattr(owner, own_name):
            return getattr(owner, own_name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r} on {DEVICE}")
