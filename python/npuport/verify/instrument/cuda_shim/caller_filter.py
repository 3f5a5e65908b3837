"""The caller filter: torch's own modules see the real CPU, and all other callers see a GPU."""

from ..frames import caller

# Mixed precision asks about the device only to pick its path, and runs anywhere.
_SEES_GPU = ("torch.amp", "torch.cuda.amp")


def caller_sees_gpu() -> bool:
    """Whether the present call comes from outside torch, which needs the real device."""
    module = str(caller().f_globals.get("__name__"))
    return module.partition(".")[0] != "torch" or module.startswith(_SEES_GPU)
