"""Derives what torch_npu does for each ATen operator, from its wheel and op-plugin's source."""
