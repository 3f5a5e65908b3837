"""Runs a command on a port without changing the user's files. See docs/isolation.md.

`review --run` imports these modules, and run_npu.py is bundled with them into one file, so their
names must not collide.
"""
