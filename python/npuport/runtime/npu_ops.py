"""Replacements for the CUDA-only libraries that this project calls. Written by npuport.

Each keeps its library's interface and meaning. Only those that the port uses are here.
"""

from __future__ import annotations
