"""The TorchFunctionMode that intercepts every torch call and routes it to its handler."""

from types import FunctionType, ModuleType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .determinism import compiled, eager, precision, rng_replay, seeds_and_clocks
from .determinism.empty import UnwrittenMemory
from .determinism.fused_dropout import FusedDropout
from .determinism.ties import Ties
from .patching import Arguments, Function, Keywords, after_import, in_every_thread
from .record.cuda_uses import CudaUses
from .record.dtypes import Casts
from .record.modules import Modules
from .record.readbacks import HostReadBacks
from .record.recorder import Recorder
from .record.training import Training
from .record.values import modes_disabled, on_device
from .redispatch import redispatch

# torch takes a mode off its stack while the mode handles a call. These must run with it on.
_LOOK_INSIDE = {*rng_replay.COMPOSITES, "backward", "grad"}
_TRANSFERS = {"cpu", "to", "type", "copy_"}
_NARROW = {torch.float16, torch.bfloat16}
_BATCH = 256


def install(recorder: Recorder) -> None:
    torch.default_generator.manual_seed(seeds_and_clocks.first_seed())
    seeds_and_clocks.share_device_metrics(recorder, torch.cuda)
    seeds_and_clocks.compare_seeds(recorder, torch, "torch")
    seeds_and_clocks.compare_seeds(recorder, torch.cuda, "device")

    def with_torch_npu(torch_npu: ModuleType) -> None:
        seeds_and_clocks.share_device_metrics(recorder, torch_npu.npu)
        seeds_and_clocks.compare_seeds(recorder, torch_npu.npu, "device")
        torch_npu.npu.conv.allow_hf32 = False  # as TF32 is off on a GPU

    after_import("torch_npu", with_torch_npu)
    eager.install(recorder)
    compiled.install(recorder)
    training = Training(recorder, Modules(recorder))
    if recorder.plan.float32:
        precision.upcast_defaults()
    in_every_thread(_FunctionMode(recorder, training))


class _FunctionMode(TorchFunctionMode):
    def __init__(self, recorder: Recorder, training: Training) -> None:
        super().__init__()
        self._recorder = recorder
        self._cuda_uses = CudaUses(recorder)
        self._calls = 0
        self._casts = Casts(recorder)
        self._narrow: set[torch.dtype] = set()
        self._has_float8 = False
        self._upcast = recorder.plan.float32
        self._perturb = precision.Perturber() if recorder.plan.perturb else None
        self._handlers = {
            **training.plain_averages.handlers,
            **rng_replay.RngReplay(recorder).handlers,
            **FusedDropout(recorder).handlers,
            **UnwrittenMemory(recorder).handlers,
            **Ties(recorder).handlers,
            **HostReadBacks(recorder).handlers,
        }

    def __torch_function__(
        self, func: Function, types: Any, args: Arguments = (), kwargs: Keywords | None = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "").removesuffix(".default")
        if name == "__get__":
            return func(*args)
        self._cuda_uses.notice(name, args, kwargs)
        if name in _LOOK_INSIDE and isinstance(func, FunctionType):
            with self:
                return redispatch(func, types, args, kwargs)
        if self._upcast:
            self._casts.notice(name, args, kwargs)
            func, args, kwargs = precision.upcast_call(name, func, args, kwargs)
        if self._perturb and name in precision.SUMS and args and args[0].is_floating_point():
            args = (args[0].clone(), *args[1:])
            self._perturb(args[0])
        if self._perturb and name in precision.ROUNDED_IN_STEPS:
            func, args, kwargs = precision.rounded_once, (func, args, kwargs), {}
        handler = self._handlers.get(name)
        result = handler(name, func, args, kwargs) if handler else func(*args, **kwargs)
        if self._perturb and (name in precision.INEXACT or hasattr(func, "is_kernel")):
            self._perturb(result)
        if isinstance(result, torch.Tensor):
            self._notice(result)
            if name in _TRANSFERS and not self._recorder.fetched and not on_device(result):
                sources = (item for item in args if isinstance(item, torch.Tensor))
                self._recorder.fetched = any(map(on_device, sources))
        return result

    def _notice(self, result: torch.Tensor) -> None:
        with modes_disabled():
            dtype, launched = result.dtype, not (result.is_cpu or result.is_meta)
        if dtype in _NARROW and dtype not in self._narrow:
            self._narrow.add(dtype)
            self._recorder.plan.log("dtypes", str(dtype).removeprefix("torch."))
        if dtype.is_floating_point and dtype.itemsize == 1 and not self._has_float8:
            self._has_float8 = True
            self._recorder.plan.log("float8", True)
        if dtype is torch.bfloat16:
            self._recorder.precision = "bfloat16"
        elif dtype is torch.float16 and self._recorder.precision == "float32":
            self._recorder.precision = "float16"
        if launched:
            # Logged at once while there are few, since a process may be ended at any time.
            self._calls += 1
            if self._calls <= _BATCH or self._calls % _BATCH == 0:
                self._recorder.plan.log("calls", 1 if self._calls <= _BATCH else _BATCH)
