"""Runs programs with an NPU present: a card where there is one, else the emulator."""

from npuport.emulator.records import Results, is_not_emulated, is_rejection
from npuport.emulator.session import Options, Session

__all__ = ["Options", "Results", "Session", "is_not_emulated", "is_rejection"]
