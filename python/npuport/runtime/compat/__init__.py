"""The modules that npu_compat.py imports. A port gets what it uses of them in that one file."""
