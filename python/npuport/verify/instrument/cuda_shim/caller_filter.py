"""Who is told that there is a GPU."""

from ..frames import caller

# Mixed precision asks about the device only to pick its path, and runs anywhere.
_DECEIVED = ("torch.amp", "torch.cuda.amp")


def is_deceived() -> bool:
    """Whether the present call comes from outside torch, which must know the truth to work."""
    module = str(caller().f_globals.get("__name__"))
    return module.partition(".")[0] != "torch" or module.startswith(_DECEIVED)
