"""Installs the instrumentation in a new process."""

import os
import random
import sys
from collections.abc import Callable

from . import endings
from .determinism import pools, seeds_and_clocks
from .editable import CopyFirst
from .patching import around_import
from .plan import VARIABLE, Plan
from .record import coverage
from .record.recorder import Recorder


def install() -> None:
    if VARIABLE not in os.environ:
        return
    plan = Plan.load()
    recorder = Recorder(plan)
    sys.meta_path.insert(0, CopyFirst(plan))
    seeds_and_clocks.install(recorder)
    pools.install(recorder)
    endings.install(plan, recorder.project)
    coverage.install(plan, recorder.project)
    if plan.shim_devices:
        from .cuda_shim import libraries

        libraries.install(recorder)

    def instrument_torch(execute: Callable[[], None]) -> None:
        # Only the port loads torch_npu here, so what loading draws must not count.
        state = random.getstate()
        with coverage.paused():
            execute()
            from . import function_mode

            if plan.shim_devices:
                from .cuda_shim import cuda

                cuda.install(recorder)
            function_mode.install(recorder)
            if plan.reference_folder:
                endings.watch_for_npu_errors(plan, recorder.project, function_mode._FunctionMode)
        random.setstate(state)

    around_import("torch", instrument_torch)
