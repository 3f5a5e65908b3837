"""Records the buffers that change as a model runs, such as a batch norm's running statistics.

A constant one shows in the outputs, and a port may hold it in another form, as it does a mask.
"""

import math

import numpy as np
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

from . import values
from .recorder import Recorder
from .values import Named, modes_disabled, norm_of, plain, projection_of

# A running mean may be zero on paper, so it is measured against this part of the variance.
_FLOOR = 1e-2


class Buffers:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._first = WeakIdKeyDictionary()

    def watch(self, module: nn.Module) -> None:
        """Note what a module's buffers hold before its first call."""
        if module._buffers and self._recorder.is_reference and values.can_read_back():
            self._first[module] = {key: projection_of(b).numbers for key, b in _buffers(module)}

    def record(self, moment: object, module: nn.Module, prefix: str) -> None:
        first = self._first.get(module, {})
        with modes_disabled():
            buffers = [(key, buffer, projection_of(buffer)) for key, buffer in _buffers(module)]
            changed = {
                key: norm_of(now) / math.sqrt(max(buffer.numel(), 1)) * buffer.is_floating_point()
                for key, buffer, now in buffers
                if not np.array_equal(first.get(key, now.numbers), now.numbers)
            }
            for key, buffer, now in buffers:
                name = f"{prefix}.{key}"
                place = (moment, name, tuple(buffer.shape))
                if self._recorder.is_reference and key not in changed:
                    self._recorder.pass_over(("state", *place))
                    continue
                values.record(
                    self._recorder,
                    place,
                    buffer,
                    kind="state",
                    name=name,
                    required=False,
                    projected=now if buffer.is_floating_point() else None,
                    floor=_FLOOR * max(changed.values(), default=0) * math.sqrt(buffer.numel()),
                )


def _buffers(module: nn.Module) -> Named:
    return [
        (key, buffer)
        for key, item in module._buffers.items()
        if not isinstance(item, nn.UninitializedBuffer) and (buffer := plain(item)) is not None
    ]
