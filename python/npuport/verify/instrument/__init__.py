"""The instrumentation that verification loads into the user's program.

It is loaded by path and imports nothing from the rest of npuport, so the program's Python need
not have npuport installed. It imports neither torch nor numpy until the program does.
"""
