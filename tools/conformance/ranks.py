"""Starts a test's ranks from a process that has imported torch_npu already.

A test of a collective spawns new ranks for each dtype and format, and nearly all of a rank's time
is its imports. That process has used no device, so a rank still starts with none.
"""

import multiprocessing
import os
import time
from multiprocessing.context import BaseContext, ForkServerContext, ForkServerProcess

import torch.multiprocessing

_IMPORTS = ["torch_npu", "torch_npu.testing.testcase", "torch_npu.testing.common_distributed"]


class _Rank(ForkServerProcess):
    """It has its parent's variables, as a spawned process has, and not the server's."""

    def start(self) -> None:
        self._variables = dict(os.environ)
        super().start()

    def run(self) -> None:
        os.environ.clear()
        os.environ.update(self._variables)
        super().run()
        # A test fetches a queued tensor from the living rank, and a spawned one is slow to end.
        time.sleep(2)


class _Context(ForkServerContext):
    Process = _Rank


def fork_in_place_of_spawn() -> None:
    """From now on, this process's `get_context("spawn")` forks from a server."""
    usual, forking = multiprocessing.get_context, _Context()
    forking.set_forkserver_preload(_IMPORTS)

    def get_context(method: str | None = None) -> BaseContext:
        return forking if method == "spawn" else usual(method)

    for module in (multiprocessing, torch.multiprocessing):
        setattr(module, "get_context", get_context)  # noqa: B010  # It is typed as overloads.
