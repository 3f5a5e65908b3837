"""Records the weights that change though nothing calls or optimises them, as an average's do."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

from ..patching import Function, patch
from . import values
from .recorder import Recorder
from .values import plain, projection_of

_ROUNDINGS = 8  # of the last bit, in a step


class Averages:
    """A module that is never called is named by the line that made or copied it."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._names = WeakIdKeyDictionary()
        self._made: Counter[str] = Counter()
        self._last = WeakIdKeyDictionary()
        nn.modules.module.register_module_parameter_registration_hook(
            lambda module, name, parameter: self._name(module)
        )

        @patch(nn.Module, "__setstate__")
        def copied(original: Function, module: nn.Module, state: dict[str, Any]) -> None:
            original(module, state)
            if state.get("_parameters"):
                self._name(module)

    def _name(self, module: nn.Module) -> None:
        if module not in self._names:
            site = self._recorder.project.nearest_site()
            name = f"{site.file}:{site.line} {type(module).__name__}"
            self._made[name] += 1
            self._names[module] = f"{name}#{self._made[name]}"

    def record(self, in_use: Collection[int]) -> None:
        """`in_use` has the `id` of each parameter to leave out. Call it under `modes_disabled`."""
        step = self._recorder.step
        for module, prefix in list(self._names.items()):
            for key, parameter in module._parameters.items():
                if id(parameter) in in_use or nn.parameter.is_lazy(parameter):
                    continue
                if (weight := plain(parameter)) is None or not _holds_its_numbers(weight):
                    continue
                then, before = self._last.get(parameter, (None, None))
                if then == step:
                    continue
                now = projection_of(weight)
                self._last[parameter] = step, now
                if before is None or before.numbers.size != now.numbers.size:
                    continue
                name = f"{prefix}.{key}"
                if self._recorder.is_reference and np.array_equal(before.numbers, now.numbers):
                    self._recorder.pass_over(("state", name))
                else:
                    roundings = _ROUNDINGS * math.sqrt(abs(step - then))
                    values.record_change(
                        self._recorder,
                        "state",
                        name,
                        weight,
                        before,
                        roundings=roundings,
                        after=now,
                    )


def _holds_its_numbers(weight: Any) -> bool:
    """Sharded training frees the storage of a parameter that is not in use."""
    return bool(weight.untyped_storage().nbytes())
