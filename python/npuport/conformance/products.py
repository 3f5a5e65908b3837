"""The CPU's result as a chip with no float32 product would give it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# The positions of the factors. An addend is not rounded.
_FACTORS = {
    **dict.fromkeys(("mm", "bmm", "mv", "convolution"), (0, 1)),
    **dict.fromkeys(("addmm", "addmm_", "baddbmm", "addbmm", "addmv"), (1, 2)),
    "convolution_backward": (0, 1, 2),
}


class Float16Products(TorchDispatchMode):
    """Rounds the float32 factors of each product to float16."""

    def __torch_dispatch__(
        self,
        func: Any,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        given = list(args)
        for position in _FACTORS.get(func.overloadpacket.__name__, ()):
            if given[position].dtype == torch.float32:
                given[position] = given[position].half().float()
        return func(*given, **(kwargs or {}))
