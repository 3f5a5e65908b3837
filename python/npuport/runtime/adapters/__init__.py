"""The library adapters. A port gets those that it uses joined into npu_ops.py."""
