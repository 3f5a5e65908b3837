"""The compiled parts: Python modules, and the libraries of the emulator."""
