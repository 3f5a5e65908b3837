"""The process that outlives a killed review, to end its command.

Standard input gives the arguments of `Sandbox.start` and a folder for what the command writes,
pickled. Its end ends the command.
"""

import contextlib
import os
import pickle
import resource
import signal
import sys
from typing import NoReturn

from .isolation import Sandbox
from .supervisor import supervise
from .writes import Writes


def main() -> int:
    fields, (command, cwd, environment, replaced, shared), kept = pickle.load(sys.stdin.buffer)
    sandbox = Sandbox(*fields)
    writes = Writes(sandbox)

    def start() -> NoReturn:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.setpgid(0, 0)  # A launcher's `kill 0` must not reach the supervisor.
        sandbox.start(command, cwd, environment, replaced, shared, writes.begin)

    status = supervise(start, lifeline=0)
    with contextlib.suppress(OSError):  # The caller then finds no index.
        writes.keep(kept, replaced)
    if status < 0:  # Die of the same signal, which is how the caller learns of it.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status


sys.exit(main())
