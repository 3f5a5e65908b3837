"""The backport of torch's redispatch_function shows a mode the same calls as the real one."""

from types import FunctionType

import pytest
import torch
from torch.nn import functional

from npuport.verify.instrument.redispatch import call_a_copy

CALLS = {
    "dropout": lambda: functional.dropout(torch.ones(4), 0.5),
    "uniform_": lambda: torch.nn.init.kaiming_uniform_(torch.empty(2, 2)),
    "rand": lambda: functional.fractional_max_pool2d(torch.ones(1, 1, 4, 4), 2, output_size=2),
    "exponential_": lambda: functional.gumbel_softmax(torch.ones(3)),
    "backward": lambda: torch.ones(1, requires_grad=True).sum().backward(),
}


def calls_seen(call, redispatch):
    seen = []

    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append((func.__name__, isinstance(func, FunctionType)))
            if not isinstance(func, FunctionType):
                return func(*args, **kwargs or {})
            with self:
                return redispatch(func, types, args, kwargs or {})

    with Mode():
        call()
    return seen


@pytest.mark.parametrize("inner", CALLS)
def test_the_mode_sees_inside(inner):
    seen = calls_seen(CALLS[inner], call_a_copy)
    first_in_python = [in_python for _, in_python in seen].index(True)
    assert inner in [name for name, _ in seen[first_in_python + 1 :]]
    if hasattr(torch.overrides, "redispatch_function"):
        assert seen == calls_seen(CALLS[inner], torch.overrides.redispatch_function)
