"""Compares the files that two runs wrote. Nothing here imports torch, or runs a file's code."""
