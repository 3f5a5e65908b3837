"""The shared library that defines torch.classes.ModelTorch and torch.classes.OperationTorch."""

import functools

import torch

from npuport.emulator import machine


@functools.cache
def load_library() -> None:
    """Load it, unless it was built for another release of torch."""
    machine.check_emulator()
    torch.classes.load_library(str(machine.ENGINE / "lib" / "libacltransformer_torch.so"))
