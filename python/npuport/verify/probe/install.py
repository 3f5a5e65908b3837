"""Sets the probe up in a new process."""

import os
import random
import sys
from collections.abc import Callable

from . import chance, coverage
from .editable import CopyFirst
from .patching import around_import
from .plan import VARIABLE, Plan
from .recorder import Recorder


def install() -> None:
    if VARIABLE not in os.environ:
        return
    plan = Plan.load()
    recorder = Recorder(plan)
    sys.meta_path.insert(0, CopyFirst(plan))
    chance.install(recorder)
    coverage.install(plan, recorder.project)
    if plan.shim_devices:
        from .shim import libraries

        libraries.install(recorder)

    def watch_torch(execute: Callable[[], None]) -> None:
        # Only the port loads torch_npu here, so what loading draws must not count.
        state = random.getstate()
        with coverage.paused():
            execute()
            from . import watcher

            if plan.shim_devices:
                from .shim import cuda

                cuda.install(recorder)
            watcher.install(recorder)
        random.setstate(state)

    around_import("torch", watch_torch)
