"""Compares the work of process pools task by task, since which worker gets a task is a race."""

import random
import sys
import zlib
from types import ModuleType
from typing import Any

from ..frames import caller
from ..patching import Function, after_import, patch
from ..record.recorder import Recorder

_WORKERS = {
    ("multiprocessing.pool", "worker"),
    ("concurrent.futures.process", "_process_worker"),
    ("joblib.externals.loky.process_executor", "_process_worker"),
}


def install(recorder: Recorder) -> None:
    def watch(queues: ModuleType) -> None:
        for kind in (queues.Queue, queues.SimpleQueue):

            @patch(kind, "get")
            def get(original: Function, *args: Any, **kwargs: Any) -> Any:
                item, frame = original(*args, **kwargs), caller()
                worker = frame.f_globals.get("__name__"), frame.f_code.co_name
                if item is not None and worker in _WORKERS:
                    # The parent numbers the tasks: a Pool's by job and part, an executor's in turn.
                    numbers = item[:2] if isinstance(item, tuple) else [item.work_id]
                    _begin(recorder, "task " + ".".join(map(str, numbers)))
                return item

    after_import("multiprocessing.queues", watch)


def _begin(recorder: Recorder, task: str) -> None:
    recorder.begin_task(task)
    # torch's draws are replayed. These would depend on the tasks that this worker had before.
    seed = zlib.crc32(task.encode())
    random.seed(seed)
    if (numpy_random := sys.modules.get("numpy.random")) is not None:
        numpy_random.seed(seed)
