"""The modules that npu_compat.py imports. A port gets them joined into that one file."""
