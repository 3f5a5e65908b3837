"""Replays the op_api unit tests of CANN's operator repositories on the emulator, as text."""
