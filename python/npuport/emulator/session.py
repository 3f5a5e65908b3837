"""One run: the environment that gives a command its NPU, and the records that it leaves."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from npuport.chips import all_chips, find_chip
from npuport.emulator import kernels, machine, wheel
from npuport.emulator.records import Results, read_results
from npuport.emulator.startup import prepend, with_startup
from npuport.errors import UsageError
from npuport.language import tr
from npuport.runtime.sandbox.temporary import temporary_folder

# torch_npu sizes its tables for this many devices.
MOST_DEVICES = 32


@dataclass(frozen=True)
class Options:
    """The machine to emulate. On a card, only `emulate` has any effect."""

    chip: str = all_chips()[0].name
    devices: int = 8
    memory: int | None = None
    """A device's bytes; None for the chip's default."""
    keep_going: bool = False
    emulate: bool = False
    """Use the emulator even beside a card."""
    estimate: bool = False
    """Compute only small tensors, have no limit to memory, and leave a trace. It emulates too."""
    compile_kernels: bool = False
    """Have Huawei's compiler check each launch of a Triton kernel."""


class Session:
    """A context manager. Start any number of processes in `environment()`, then ask `results()`."""

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        try:
            self._chip = find_chip(self.options.chip)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if not 1 <= self.options.devices <= MOST_DEVICES:
            raise UsageError(
                tr(
                    "there can be 1 to {most_devices} devices, not {devices}",
                    most_devices=MOST_DEVICES,
                    devices=self.options.devices,
                )
            )

        on_card = machine.has_usable_card() and not (self.options.emulate or self.options.estimate)
        self.device: Literal["emulator", "npu"] = "npu" if on_card else "emulator"
        # A card needs nothing that we built for torch, unless the engine is used.
        has_libraries = not on_card or machine.torch_release() in machine.served_releases()
        self._engine = machine.engine() if has_libraries else None
        self._torch_npu = wheel.fetch()
        compiles = self.options.compile_kernels and not on_card
        self._compiler = kernels.fetch_compiler() if compiles else None
        self._cleanup = ExitStack()
        self.records = self._cleanup.enter_context(temporary_folder())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def environment(self, base: Mapping[str, str] = os.environ) -> dict[str, str]:
        """A copy of `base` in which torch has an NPU."""
        environment = with_startup(base, Path(__file__).with_name("attach.py"))
        environment.pop("NPUPORT_RUN", None)  # That of an outer `npuport run`.
        if self._torch_npu is not None:
            environment["NPUPORT_TORCH_NPU"] = str(self._torch_npu)
        # torch_npu will not load while torch can see a GPU.
        environment["CUDA_VISIBLE_DEVICES"] = ""
        environment["NPUPORT_DEVICE"] = self.device
        if self._engine is not None:
            environment["ACLTRANSFORMER_HOME_PATH"] = str(self._engine)
        if self.device == "emulator":
            environment = kernels.with_interpreter(environment, self._chip, self._compiler)
            environment |= self._emulator_variables(base)
            if self._torch_npu is not None:
                # It names the default device. torch_npu looks for it only beside torch.
                config = self._torch_npu / "torch_npu" / "acl_default.json"
                environment.setdefault("TORCH_ACL_INIT_CONFIG_PATH", str(config))
        return environment

    def results(self) -> Results:
        """What the processes have done so far."""
        if self.device == "npu":
            return Results()
        return read_results(self.records, self.options.devices)

    def _emulator_variables(self, base: Mapping[str, str]) -> dict[str, str]:
        toolkit = machine.toolkit()
        return {
            "ASCEND_HOME_PATH": str(toolkit),
            "ASCEND_OPP_PATH": str(toolkit / "opp"),
            "LD_LIBRARY_PATH": prepend(base, "LD_LIBRARY_PATH", str(toolkit / "lib64")),
            "PATH": prepend({"PATH": os.defpath, **base}, "PATH", str(toolkit / "bin")),
            # With its queue on, torch_npu launches from another thread: an error then surfaces at
            # some later line, and the operators after it are dropped.
            "TASK_QUEUE_ENABLE": "0",
            "NPUPORT_TOOLKIT": str(toolkit),
            "NPUPORT_RECORDS": str(self.records),
            "NPUPORT_CHIP": self._chip.soc,
            "NPUPORT_DEVICES": str(self.options.devices),
            "NPUPORT_MEMORY": str(self.options.memory or self._chip.memory),
            "NPUPORT_KEEP_GOING": str(int(self.options.keep_going)),
            "NPUPORT_ESTIMATE": str(int(self.options.estimate)),
        }
