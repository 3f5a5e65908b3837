"""Lightning has no NPU accelerator, so its CUDA accelerator is made to drive the NPU."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from typing import Any

import torch

from ..compat.placement import get_device
from .switch import _fix


class _AfterImport:
    """Calls `action` with the name of a module, once that has been imported."""

    def __init__(self, name: str, action: Any) -> None:
        self._name, self._action, self._searching = name, action, False
        if name in sys.modules:
            action(name)
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), self._action(name))
        return spec


class _TorchWithNpuAsCuda:
    def __getattr__(self, name: str) -> Any:
        return getattr(torch, "npu" if name == "cuda" else name)


def _adapt_lightning(package: str) -> None:
    # Lightning 1 is laid out otherwise.
    if not getattr(sys.modules[package.partition(".")[0]], "__version__", "2").startswith("2"):
        return

    def part(name: str) -> Any:
        return importlib.import_module(f"{package}.{name}")

    cuda, ddp = part("accelerators.cuda"), part("strategies.ddp")
    npu = sys.modules["torch_npu"].npu
    cuda.torch = ddp.torch = _TorchWithNpuAsCuda()
    cuda.num_cuda_devices = npu.device_count
    cuda.CUDAAccelerator.setup_device = lambda self, device: npu.set_device(device)
    cuda.CUDAAccelerator.get_parallel_devices = staticmethod(
        lambda devices: [torch.device("npu", index) for index in devices]
    )
    ddp._get_default_process_group_backend_for_device = lambda device: (
        "hccl" if device.type == "npu" else "gloo"
    )

    is_fabric = package.endswith("fabric")
    module = part("connector" if is_fabric else "trainer.connectors.accelerator_connector")
    connector = module._Connector if is_fabric else module._AcceleratorConnector
    check = connector._check_config_and_set_final_flags

    def check_flags(self: Any, **flags: Any) -> None:
        if flags["accelerator"] == "npu":
            flags["accelerator"] = "cuda"
        check(self, **flags)

    connector._check_config_and_set_final_flags = check_flags

    amp = part("plugins.precision.amp")
    mixed = getattr(amp, "MixedPrecision", None) or amp.MixedPrecisionPlugin
    start = mixed.__init__

    @functools.wraps(start)
    def start_on_npu(self: Any, precision: Any, device: Any, scaler: Any = None) -> None:
        if scaler is None and precision == "16-mixed" and get_device(device) == "npu":
            scaler = npu.amp.GradScaler()
        start(self, precision, get_device(device), scaler)

    mixed.__init__ = start_on_npu


@_fix("lightning")
def _fix_lightning() -> None:
    for package in "lightning.fabric", "lightning.pytorch", "lightning_fabric", "pytorch_lightning":
        _AfterImport(package, _adapt_lightning)
