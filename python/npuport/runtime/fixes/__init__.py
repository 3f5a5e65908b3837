"""The run-time fixes: one module each. Importing one turns it on, on an NPU alone.

A port gets those that it needs at the end of its npu_compat.py (npuport.port.fixes).
"""
