"""Sets up one run of the command: its sandbox, its environment and its instrumentation."""

import itertools
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from npuport.emulator import Session
from npuport.emulator.kernels import with_interpreter
from npuport.emulator.startup import with_startup
from npuport.fs.project import language_at
from npuport.runtime.sandbox.isolation import Sandbox
from npuport.verify import command
from npuport.verify.files.comparing import Left
from npuport.verify.instrument.plan import VARIABLE, Plan
from npuport.verify.line_maps import line_maps
from npuport.verify.result import Stage

Side = Literal["cuda", "cpu", "plain-cpu", "port-on-cpu", "port"]
"""The original on a GPU, under the shim, and on a plain CPU; the port on the CPU, and on an NPU."""

STARTUP = Path(__file__).parent / "instrument" / "startup.py"
MAX_TRACE_BYTES = 2**31
_WRITES = "writes"
_PATIENCE = 60  # seconds for the other ranks to make their last step


@dataclass(frozen=True)
class Run:
    """A finished run. What it recorded is in its plan's folder."""

    stage: Stage
    side: Side
    plan: Plan
    outcome: command.CommandResult

    @property
    def folder(self) -> Path:
        return Path(self.plan.folder)

    @property
    def left(self) -> Left | None:
        """The files that it wrote and removed."""
        return Left.load(self.folder / _WRITES, Path(self.plan.source))

    @property
    def stopped(self) -> list[str]:
        """The trace files of the processes that were ended after their steps."""
        return [name for name, _ in self.plan.logged("waiting")]


def _for_an_npu(command: str) -> str:
    """A command that chooses its GPUs chooses the same NPUs."""
    if "ASCEND_RT_VISIBLE_DEVICES" in command:
        return command
    assignment = r"""(?<![\w$])CUDA_VISIBLE_DEVICES=(['"]?)([\d,]+)\1(?=[\s;&]|$)"""
    return re.sub(assignment, r"\g<0> ASCEND_RT_VISIBLE_DEVICES=\2", command)


def _has_driver() -> bool:
    return any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))


def gpu_count() -> int:
    """How many NVIDIA GPUs torch can use here."""
    if not _has_driver():
        return 0
    question = "import torch; exit(torch.cuda.is_available() and 100 + torch.cuda.device_count())"
    environment = {**os.environ, "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
    answer = subprocess.run([sys.executable, "-c", question], env=environment, capture_output=True)
    return max(answer.returncode - 100, 0)


@dataclass
class Runner:
    """Runs one command again and again, each time on the files as the user has them."""

    sandbox: Sandbox
    port: Mapping[str, bytes]
    command: str
    scratch: Path
    devices: int
    steps: int | None
    timeout: float | None
    progress: Callable[[Stage], None] | None
    watched: Collection[str] = ()
    """The files whose line coverage is wanted, besides the ported ones."""
    tiny: bool = False

    def __post_init__(self) -> None:
        self.source = self.sandbox.project
        self.root = self.sandbox.inside(self.source)
        self.ported_files = [name for name in self.port if (self.source / name).is_file()]
        followed = {*self.ported_files, *self.watched}
        self.python_files = {
            name for name in followed if language_at(self.source, name) == "Python"
        }
        self._other_files = followed - self.python_files
        self.samples = True
        """Whether a long run's gradients may be sampled."""
        self._port_splits = any(
            b"npu_compat.DataParallel" in content for content in self.port.values()
        )
        self._turns = itertools.count()
        self._line_maps = {
            name: line_maps((self.source / name).read_bytes(), self.port[name])
            for name in self.ported_files
            if name in self.python_files
        }

    def run(
        self,
        stage: Stage,
        side: Side,
        *,
        reference: Run | None = None,
        session: Session | None = None,
        float32: bool = False,
        compiled: Collection[str] = (),
    ) -> Run:
        """Run one side. A run that replays a reference run on that run's own side is a control."""
        if self.progress:
            self.progress(stage)
        ported = side in {"port", "port-on-cpu"}
        folder = self.scratch / f"run-{next(self._turns)}"
        folder.mkdir()
        self.sandbox.clear()
        plan = Plan(
            folder=str(folder),
            root=str(self.root),
            source=str(self.source),
            reference_folder=reference.plan.folder if reference else None,
            shim_devices=self.devices if side == "cpu" else 0,
            replicas=self._replicas(side, reference),
            port_splits=self._port_splits,
            samples=self.samples,
            float32=float32,
            compiled=list(reference.plan.compiled if reference else compiled),
            perturb=reference is not None and reference.side == side,
            steps=self.steps,
            tiny=self.tiny,
            trace_bytes=min(MAX_TRACE_BYTES, shutil.disk_usage(folder).free // 4),
            lines={name: maps[ported] for name, maps in self._line_maps.items()},
            covered=sorted(self.python_files) if stage is Stage.PORT else [],
            watched=sorted(self._other_files) if stage is Stage.PORT else [],
        )
        environment = self._environment(side) | {VARIABLE: str(plan.save())}
        environment = with_startup(
            session.environment(environment) if session else environment, STARTUP
        )
        outcome = command.run(
            _for_an_npu(self.command) if side == "port" else self.command,
            self.sandbox,
            environment,
            replaced=self.port if ported else {},
            shared=[folder],
            writes=folder / _WRITES,
            timeout=self.timeout,
            has_done_enough=lambda: _has_made_its_steps(plan),
        )
        output = outcome.output.replace(f"{self.root}{os.sep}", "")
        return Run(stage, side, plan, replace(outcome, output=output))

    def _replicas(self, side: Side, reference: Run | None) -> int:
        """Each run that stands for the original on GPUs has their DataParallel."""
        is_reference = reference is None or reference.side == side
        stands_in = side == "cpu" or (side == "port-on-cpu" and is_reference)
        return self.devices if stands_in or side == "cuda" else 0

    def content(self, name: str) -> bytes:
        """A file of the project, as the port has it."""
        return self.port[name] if name in self.port else (self.source / name).read_bytes()

    def _environment(self, side: Side) -> dict[str, str]:
        environment = {
            "PYTHONHASHSEED": "0",
            "PYTHONUNBUFFERED": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            **os.environ,
        }
        environment.pop("NPU_COMPAT_DEVICE", None)
        if side == "cpu":  # The user chose among real GPUs, and these are the shim's.
            environment.pop("CUDA_VISIBLE_DEVICES", None)
        if side != "port":
            environment["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
        if side == "cpu":
            environment = with_interpreter(environment, chip=None)
        if side == "cuda":
            environment["NVIDIA_TF32_OVERRIDE"] = "0"
        elif side != "port" and _has_driver():
            environment["CUDA_VISIBLE_DEVICES"] = ""
        if side == "port-on-cpu":
            environment["NPU_COMPAT_DEVICE"] = "cpu"
        return environment


def _has_made_its_steps(plan: Plan) -> bool:
    waiting = plan.logged("waiting")
    if not waiting:
        return False
    quiet = time.time() - Path(plan.folder, "waiting.log").stat().st_mtime
    return len(waiting) >= max(ranks for _, ranks in waiting) or quiet > _PATIENCE
