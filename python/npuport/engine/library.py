"""The shared library that defines torch.classes.ModelTorch and torch.classes.OperationTorch."""

import functools

import torch

from npuport.emulator import machine


@functools.cache
def load_library() -> None:
    torch.classes.load_library(str(machine.engine() / "lib" / "libacltransformer_torch.so"))
