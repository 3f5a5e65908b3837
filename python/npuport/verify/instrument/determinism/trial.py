"""Lets the device see the calls that the instrumentation replaces, so that it can reject them."""

import torch

from ..patching import Arguments, Function, Keywords
from ..record.recorder import Recorder
from ..record.values import can_read_back, modes_disabled
from ..shim_state import tensors_among


class Trials:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._made: set[object] = set()

    def make(self, name: str, func: Function, args: Arguments, kwargs: Keywords) -> None:
        """Make a call as the program asked, once for each line and shape, and drop its result."""
        with modes_disabled():
            tensors = list(tensors_among((*args, *kwargs.values())))
            if not tensors or tensors[0].device.type != "npu":
                return
            call = name, self._recorder.project.nearest_site(), tensors[0].dtype, tensors[0].shape
        if call not in self._made and can_read_back():
            self._made.add(call)
            with torch.no_grad():
                func(*args, **kwargs)
