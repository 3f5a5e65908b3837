"""Finds the patches that were applied and then never called."""

from npuport.language import tr
from npuport.patch import slots, summary
from npuport.patch.errors import PatchError


def track_calls(enabled: bool = True) -> None:
    """Note calls of patched functions from now on. This costs each call a wrapper."""
    slots.counting_calls = enabled
    for slot in list(slots.slots):
        slot.set_layers(slot.layers)


def never_called() -> list[str]:
    """Each patched function that nothing has called since `track_calls`, with its patch."""
    if not slots.counting_calls:
        raise PatchError(tr("call track_calls() first, or set NPUPORT_TRACK_CALLS=1"))
    return sorted(
        f"{summary.describe(slot.target)}.{slot.name} ({layer.patch})"
        for slot in slots.slots
        for layer in slot.layers
        if layer.called is False
    )


def report_at_exit() -> None:
    import atexit

    def report() -> None:
        if slots.counting_calls and (names := never_called()):
            summary.warn("\n  - ".join([tr("Never called in this process:"), *names]))

    track_calls()
    atexit.register(report)
